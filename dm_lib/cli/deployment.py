"""`dm deploy`, `dm score` and `dm monitor`."""

import sys
from datetime import date
from pathlib import Path
from typing import Any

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
    source_option,
)
from dm_lib.core.words import count

NEEDS_ACTION = 3

as_of_option = click.option(
    "--as-of",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    callback=lambda _, __, moment: moment and moment.date(),
    help="The cut-off date for features from transactions.",
)


@click.command()
@project_option
@click.option("--model", metavar="M", help="Such as boosting-1. Default: the selected model.")
@json_option
def deploy(project: str, model: str | None, as_json: bool) -> None:
    """Make a model the live one, with today’s cut-off."""
    from dm_lib.project.project import Project

    opened = Project.open(project)
    candidate = opened.modeling.candidate(model) if model else opened.modeling.require_selected()
    policy = opened.deployments.deploy(candidate, show_progress).body.policy
    emit(as_json, {"model": candidate.name, "cutoff": policy.cutoff}, f"Deployed {candidate.name}.")


@click.command()
@file_argument
@project_option
@click.option("--model", metavar="M", help="Default: the deployed model, or else the selected one.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Its suffix sets the format.")
@source_option
@as_of_option
@reading_options
@json_option
def score(
    file: Path,
    project: str,
    model: str | None,
    out: Path,
    fresh: dict[str, str],
    as_of: date | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Write FILE’s rows, in order, plus their scores."""
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project

    opened, delivery = Project.open(project), Delivery(str(file), ReadOptions(**reading), fresh, as_of)
    candidate = opened.modeling.candidate(model) if model else opened.deployments.scorer
    scored = opened.scoring.score_file(candidate, delivery, out, show_progress)
    for remark in scored.remarks:
        say(remark)
    document = {"model": candidate.name, "rows": scored.rows, "out": out, "remarks": scored.remarks}
    emit(as_json, document, f"Scored {count(scored.rows, 'row')} with {candidate.name} into {out}.")


@click.command()
@file_argument
@project_option
@click.option("--name", help="What to call the batch. Default: the file’s name.")
@click.option("--out", type=click.Path(path_type=Path), help="Also write the scored rows.")
@html_option("Also write Evidently’s report.")
@source_option
@as_of_option
@reading_options
@json_option
def monitor(
    file: Path,
    project: str,
    name: str | None,
    out: Path | None,
    html: Path | None,
    fresh: dict[str, str],
    as_of: date | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score FILE as a batch, record it, and give a verdict on its drift.

    If nothing is deployed yet, the selected model is. Exits with 3 if the verdict calls for action.
    """
    from msgspec import to_builtins

    from dm_lib.core.output import check_destination
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project

    opened, delivery = Project.open(project), Delivery(str(file), ReadOptions(**reading), fresh, as_of)
    if out:
        check_destination(out, file)
    if not opened.deployments.live:
        opened.deployments.deploy(opened.modeling.require_selected(), show_progress)
        say(f"Nothing was deployed, so {opened.deployments.scorer.name} now is.")
    entry = opened.monitoring.check(delivery, name, show_progress)
    batch = entry.body
    for remark in batch.remarks:
        say(remark)
    if out and batch.scored:
        opened.monitoring.export(batch, out)
    elif out:
        out.unlink(missing_ok=True)  # or a script could take an earlier batch's scores for this one's
    if html:
        html.write_bytes(opened.monitoring.build_report(entry, show_progress).read_bytes())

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
