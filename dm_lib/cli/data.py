"""`dm import`, `dm query` and `dm profile`."""

import csv
import os
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

import click

from dm_lib.cli.terminal import (
    emit,
    file_argument,
    html_option,
    json_option,
    project_option,
    reading_options,
    say,
    show_progress,
)


@click.command("import")
@click.argument("file")
@project_option
@click.option("--name", help="The table’s name. An existing table gets a new version.")
@click.option("--table", help="With a database address as FILE: the table to read.")
@click.option("--sql", help="With a database address as FILE: the query to read.")
@reading_options
@json_option
def import_(
    file: str,
    project: str,
    name: str | None,
    table: str | None,
    sql: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Import FILE as a table, creating the project if need be.

    FILE may be a database address such as postgresql://user@host/db, whose password is read from
    DM_DB_PASSWORD.
    """
    from msgspec import to_builtins

    from dm_lib.ingest.options import ReadOptions
    from dm_lib.project.project import Project
    from dm_lib.report.collection import collection_section
    from dm_lib.report.text import as_text

    options, tables = ReadOptions(**reading), Project.open(project, create=True).tables
    if "://" in file:
        password = os.environ.get("DM_DB_PASSWORD")
        source = tables.import_database(file, name, table, sql, password, options, show_progress).body
    else:
        source = tables.import_file(Path(file), name, options, show_progress).body
    say(as_text(collection_section(source.report)))
    rows, columns = source.table.rows, source.table.columns
    document = {
        "table": source.name,
        "rows": rows,
        "columns": len(columns),
        "report": to_builtins(source.report),
    }
    emit(as_json, document, f"Imported the table “{source.name}”.")


@click.command()
@click.argument("sql")
@project_option
@json_option
def query(sql: str, project: str, as_json: bool) -> None:
    """Run a SELECT over the project’s tables, and print CSV."""
    from dm_lib.core.sandbox import text_rows
    from dm_lib.project.project import Project

    rows = text_rows(sql, Project.open(project).tables.all())
    if as_json:
        emit(True, {"columns": next(rows), "rows": list(rows)}, "")
    else:
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)


@click.command()
@file_argument
@html_option("Also write one HTML file.")
@click.option(
    "--target", metavar="C", help="Also look for leaks, dominant columns and trends in this column."
)
@click.option("--positive", metavar="V", help="The target’s value that counts as a response.")
@click.option(
    "--task",
    "aim",
    type=click.Choice(["classification", "regression"]),
    help="Default: as the target suggests.",
)
@reading_options
@json_option
def profile(
    file: Path,
    html: Path | None,
    target: str | None,
    positive: str | None,
    aim: Literal["classification", "regression"] | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Describe FILE’s columns and list its quality findings. It needs no project."""
    from msgspec import to_builtins

    from dm_lib.core.db import connect
    from dm_lib.core.progress import part
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.ingest.read import read_file
    from dm_lib.profile.describe import profile as describe
    from dm_lib.report.describe import describe_section, quality_section
    from dm_lib.report.html import profile_html
    from dm_lib.report.text import as_text

    with tempfile.TemporaryDirectory() as folder, connect() as db:
        imported = read_file(file, Path(folder), ReadOptions(**reading), part(show_progress, 0, 0.5))
        described = describe(db, imported.table, part(show_progress, 0.5, 1))
        extra = imported.report.findings
        if target:
            from dm_lib.learn.survey import survey_target
            from dm_lib.model.targets import task_of

            task = task_of(db, imported.table, target, positive, aim)
            extra += survey_target(db, imported.table, described, task).findings
    if html:
        html.write_text(profile_html(file.name, described, extra), encoding="utf-8")
    findings = (*extra, *described.findings)
    text = "\n\n".join(map(as_text, [describe_section(described), quality_section(findings)]))
    emit(as_json, to_builtins(described) | {"findings": to_builtins(findings)}, text)
