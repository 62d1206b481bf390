"""`dm retrain`, `dm recalibrate` and `dm reference`: acting on a verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli.deployment import resolved
from dm_lib.cli.terminal import (
    deployment_option,
    emit,
    json_option,
    project_option,
    reading_options,
    show_progress,
    source_option,
)

if TYPE_CHECKING:
    from dm_lib.project.lines import Version
    from dm_lib.project.project import Project


@click.command()
@click.argument("file", required=False)
@project_option
@deployment_option
@click.option("--recent", type=click.IntRange(1), metavar="N", help="Learn from the last N batches alone.")
@source_option
@reading_options
@json_option
def retrain(
    file: str | None,
    project: str,
    deployment: str | None,
    recent: int | None,
    fresh: dict[str, str],
    as_json: bool,
    **reading: Any,
) -> None:
    """Refit the champion’s recipe and settings on newer data, as a challenger.

    It learns from its old table and the batches that have outcomes; or from FILE, which may name a table.
    """
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project
    from dm_lib.project.watch import renewal

    if (file and recent) or (fresh and not file):
        raise click.UsageError("--recent is for batches, and --source for FILE.")
    opened = Project.open(project, deployment=deployment)
    delivery = resolved(opened, Delivery(str(Path(file)), ReadOptions(**reading), fresh)) if file else None
    _report(opened, renewal.retrain(opened, delivery, recent, show_progress), as_json)


@click.command()
@project_option
@deployment_option
@click.option(
    "--recent",
    type=click.IntRange(1),
    metavar="N",
    help="Use the last N batches. Default: as few as will do.",
)
@json_option
def recalibrate(project: str, deployment: str | None, recent: int | None, as_json: bool) -> None:
    """Fit the champion’s scores to recent outcomes, keeping its ranking, as a challenger."""
    from dm_lib.project.project import Project
    from dm_lib.project.watch import renewal

    opened = Project.open(project, deployment=deployment)
    _report(opened, renewal.recalibrate(opened, recent, show_progress), as_json)


@click.group()
def reference() -> None:
    """Show or reset what batches are held against."""


@reference.command()
@project_option
@deployment_option
@json_option
def show(project: str, deployment: str | None, as_json: bool) -> None:
    """What the champion’s batches are held against."""
    from dm_lib.project.project import Project

    _describe(Project.open(project, deployment=deployment), as_json)


@reference.command()
@project_option
@deployment_option
@click.option(
    "--batch",
    "names",
    multiple=True,
    metavar="B",
    help="A batch’s name or number. Default: the latest sound one.",
)
@click.option("--training", is_flag=True, help="Go back to the training rows.")
@click.option("--reason", required=True, help="Why, for the history.")
@json_option
def reset(
    project: str, deployment: str | None, names: tuple[str, ...], training: bool, reason: str, as_json: bool
) -> None:
    """Hold later batches against these batches. Scores and promises stay as they are."""
    from dm_lib.core.errors import UserError
    from dm_lib.project.project import Project
    from dm_lib.project.watch.resetting import latest_sound, reset_reference

    if training and names:
        raise click.UsageError("Give --batch or --training, not both.")
    opened = Project.open(project, deployment=deployment)
    opened.deployments.require_live()
    batches = [*map(opened.monitoring.named, names)]
    if not (batches or training or (batches := [*filter(None, [latest_sound(opened)])])):
        raise UserError("No batch is sound and large enough to be the reference. Check one, or name some.")
    reset_reference(opened, batches, reason, show_progress)
    _describe(opened, as_json)


def _describe(project: "Project", as_json: bool) -> None:
    from dm_lib.project.sections.renewal import reference_text
    from dm_lib.project.watch.resetting import reference_batches

    text, latest = reference_text(project), project.monitoring.latest
    document = {
        "batches": [batch.name for batch in reference_batches(project)],
        "verdict": latest and latest.verdict.level,
    }
    if latest:
        text += f"\n{latest.name}: {latest.verdict.level}. {latest.verdict.sentence}"
    emit(as_json, document, text)


def _report(project: "Project", version: "Version", as_json: bool) -> None:
    from dm_lib.evaluate.measures import skill
    from dm_lib.project.sections.renewal import against_parent
    from dm_lib.report.text import as_text

    model, line = project.modeling.candidate(version.body.model), project.deployments.line
    number, (own, parent) = line.number(version), project.evaluation.beside_parent(model)
    document = {
        "model": model.name,
        "deployment": line.name,
        "version": number,
        "cutoff": version.body.policy.cutoff,
        "promised": version.body.promised,
        "rows": len(own),
        "challenger": skill(own),
        "champion": skill(parent),
        "account": model.renewal and model.renewal.account,
    }
    signing = "Sign it off with “dm review approve”, then promote" if project.signoffs.required else "Promote"
    named = " and --deployment" * (len(project.deployments.lines) > 1)
    parts = [
        f"{model.label} is version {number} of “{line.name}”, a challenger.",
        as_text(against_parent(project, model)),
        f"{signing} it with “dm registry promote {number}”{named}.",
    ]
    emit(as_json, document, "\n\n".join(parts))
