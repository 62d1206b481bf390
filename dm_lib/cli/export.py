"""`dm export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dm_lib.cli.terminal import deployment_option, emit, json_option, project_option, show_progress

if TYPE_CHECKING:
    from dm_lib.project.exporting import Format


@click.command()
@project_option
@deployment_option
@click.option("--format", required=True, type=click.Choice(["sql", "pmml", "model"], case_sensitive=False))
@click.option(
    "--dialect",
    metavar="D",
    help="duckdb (the default), postgres, sqlite or spark; or, not tested, snowflake, bigquery or sqlserver.",
)
@click.option(
    "--table", metavar="T", help="The table that the query reads. Default: the training table’s name."
)
@click.option(
    "--keep",
    multiple=True,
    metavar="C",
    help="A column to return beside the score. Default: the key, or the inputs.",
)
@click.option("--model", metavar="M", help="Default: the deployed model, or else the selected one.")
@click.option("--compact", is_flag=True, help="Export a small model in its place, and show what that costs.")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), metavar="OUT", help="The file to write."
)
@json_option
def export(
    project: str,
    deployment: str | None,
    format: "Format",
    dialect: str | None,
    table: str | None,
    keep: tuple[str, ...],
    model: str | None,
    compact: bool,
    out: Path,
    as_json: bool,
) -> None:
    """Write a model, with its preparation, as SQL, PMML or a portable file."""
    if format != "sql" and (dialect or table or keep):
        raise click.UsageError("--dialect, --table and --keep are only for --format sql.")
    import msgspec

    from dm_lib.project.exporting import Request, export_model
    from dm_lib.project.project import Project
    from dm_lib.report.exports import export_section
    from dm_lib.report.text import as_text

    opened = Project.open(project, deployment=deployment)
    name = model or opened.deployments.scorer.name
    request = Request(name, format, dialect or "duckdb", table, keep or None, compact)
    made = export_model(opened, request, out, show_progress)
    shown = ("measure", "full", "compact", "change_interval", "verdict")
    document = {
        "model": made.model,
        "format": format,
        "out": out,
        "bytes": made.size,
        "check": msgspec.to_builtins(made.check),
        "costs": [{field: getattr(cost, field) for field in shown} for cost in made.costs],
        "notes": (*made.warnings, *made.notes),
    }
    emit(as_json, document, f"{as_text(export_section(made))}\n\nWrote {out}.")
