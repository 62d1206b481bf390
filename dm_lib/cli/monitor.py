"""`dm monitor`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dm_lib.cli.deployment import delivery_options, resolved
from dm_lib.cli.terminal import (
    NEEDS_ACTION,
    deployment_option,
    emit,
    html_option,
    json_option,
    project_option,
    say,
    show_progress,
)

if TYPE_CHECKING:
    from dm_lib.project.intake import Delivery


@click.command()
@delivery_options
@project_option
@deployment_option
@click.option("--name", help="What to call the batch. Default: the file’s name.")
@click.option("--out", type=click.Path(path_type=Path), help="Also write the scored rows.")
@html_option("Also write Evidently’s report.")
@json_option
def monitor(
    delivery: "Delivery",
    project: str,
    deployment: str | None,
    name: str | None,
    out: Path | None,
    html: Path | None,
    as_json: bool,
) -> None:
    """Score FILE as a batch, record it, and give a verdict on its drift.

    If nothing is deployed yet, the selected model is. Exits with 3 if the verdict calls for action.
    """
    from msgspec import to_builtins

    from dm_lib.core.output import check_destination, check_place
    from dm_lib.project.drift_reports import build_report
    from dm_lib.project.project import Project

    opened = Project.open(project, deployment=deployment)
    if out:
        check_destination(out, *delivery.files)
    if html:
        check_place(html, *delivery.files)
    if not (opened.deployments.live or deployment):
        opened.deployments.deploy(opened.modeling.require_selected(), show_progress)
        say(f"Nothing was deployed, so {opened.deployments.scorer.name} now is.")
    entry = opened.monitoring.check(resolved(opened, delivery), name, show_progress)
    batch = entry.body
    for remark in batch.remarks:
        say(remark)
    if out and batch.scored:
        opened.monitoring.export(batch, out)
    elif out:
        out.unlink(missing_ok=True)  # or a script could take an earlier batch's scores for this one's
    if html:
        html.write_bytes(build_report(opened, entry, show_progress).read_bytes())

    columns = opened.monitoring.drift(batch).columns
    document = {
        "verdict": batch.verdict.level,
        "reason": batch.verdict.sentence,
        "batch": batch.name,
        "rows": batch.rows,
        "columns": [
            {"name": c.name, "psi": c.psi, "drifted": c.changed, "change": c.change} for c in columns
        ],
        "delivered": to_builtins(batch.delivered),
    }
    emit(as_json, document, f"{batch.verdict.level.capitalize()}. {batch.verdict.sentence}")
    if batch.verdict.needs_action:
        sys.exit(NEEDS_ACTION)


COMMANDS = (monitor,)
