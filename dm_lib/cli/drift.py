"""`dm drift`."""

import sys
from pathlib import Path
from typing import Any

import click

from dm_lib.cli.terminal import (
    NEEDS_ACTION,
    emit,
    html_option,
    json_option,
    reading_options,
    say,
    show_progress,
)


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("current", type=click.Path(path_type=Path))
@click.option("--exclude", multiple=True, metavar="C", help="Leave this column out.")
@html_option("Also write Evidently’s report.")
@reading_options
@json_option
def drift(
    reference: Path, current: Path, exclude: tuple[str, ...], html: Path | None, as_json: bool, **reading: Any
) -> None:
    """Test each column of the file CURRENT for drift from the file REFERENCE. It needs no project.

    Identifiers, free text and dates are not tested. Options on reading apply to both files. Exits with 3 if a
    column has drifted, looks broken or is absent, or if the link between two has changed.
    """
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.project.two_files import compare_files
    from dm_lib.report.text import as_text
    from dm_lib.report.two_files import comparison_section

    found = compare_files(reference, current, ReadOptions(**reading), exclude, html, show_progress)
    for remark in found.remarks:
        say(remark)
    links = found.drift.joint.links if found.drift.joint else ()
    document = {
        "verdict": found.level,
        "reason": found.sentence,
        "reference_rows": found.reference.rows,
        "rows": found.drift.rows,
        "columns": [
            {"name": c.name, "psi": c.psi, "drifted": found.changed(c), "change": c.change}
            for c in found.drift.columns
        ],
        "joint": [
            {"columns": [k.first.column, k.second.column], "reference": k.reference, "current": k.current}
            for k in links
        ],
        "not_tested": [{"name": name, "kind": kind} for name, kind in found.untested.items()],
        "absent": found.drift.absent,
        "extra": found.extra,
    }
    emit(as_json, document, as_text(comparison_section(found)))
    if found.needs_action:
        sys.exit(NEEDS_ACTION)
