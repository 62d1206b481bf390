"""`dm report`."""

from pathlib import Path

import click

from dm_lib.cli.terminal import emit, json_option, project_option
from dm_lib.core.words import listing


@click.command()
@project_option
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="End it in .html, .pdf, .pptx or .xlsx."
)
@click.option("--summary", is_flag=True, help="Write the one-page summary.")
@json_option
def report(project: str, out: Path, summary: bool, as_json: bool) -> None:
    """Write the project report, or as Excel its lift and profit tables."""
    from dm_lib.project import chapters
    from dm_lib.project.project import Project
    from dm_lib.report.formats import checked_suffix, write_report

    excel = checked_suffix(out) == ".xlsx"
    if excel and summary:
        raise click.UsageError(
            "The summary has no Excel form. Leave out --summary, or choose another suffix."
        )
    build = chapters.tables if excel else chapters.summary if summary else chapters.full_report
    document = build(Project.open(project))
    write_report(document, out)
    sections = [section.title for section in document.sections]
    emit(
        as_json,
        {"out": out, "sections": sections, "missing": document.incomplete},
        _said(out, document.incomplete),
    )


def _said(out: Path, incomplete: list[str]) -> str:
    return f"Wrote {out}." + f" Parts are shown as missing in {listing(incomplete)}." * bool(incomplete)
