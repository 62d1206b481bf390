"""`dm monitor`: a file, a folder of new files, a query, or nothing but the state of things."""

import sys
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli import goals
from dm_lib.cli.deployment import delivery_options, resolved
from dm_lib.cli.terminal import (
    NEEDS_ACTION,
    day_option,
    deployment_option,
    emit,
    goal_option,
    html_option,
    json_option,
    project_option,
    say,
    show_progress,
)
from dm_lib.core.errors import UserError, explain

if TYPE_CHECKING:
    from collections.abc import Callable

    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project
    from dm_lib.project.watch.cutting import Cut
    from dm_lib.project.watch.health import Health
    from dm_lib.store.records import Batch

    Check = Callable[[Delivery], list[dict[str, Any]]]

_QUIET = ("fine", "watch")


@click.command()
@partial(delivery_options, required=False)
@project_option
@deployment_option
@goal_option
@click.option("--name", help="What to call the batch. Default: the file’s name.")
@day_option("--date", "day", help="The day on which the batch is acted on. Its response window starts then.")
@click.option("--every", metavar="day|week|month|ROWS", help="Cut the rows into a batch for each period.")
@click.option(
    "--by", metavar="COLUMN", help="The date to cut by. Default: the time column, or the only date."
)
@click.option("--out", type=click.Path(path_type=Path), help="Also write the scored rows.")
@html_option("Also write Evidently’s report.")
@json_option
def monitor(
    delivery: "Delivery", project: str, deployment: str | None, goal: str | None, as_json: bool, **asked: Any
) -> None:
    """Score FILE as a batch, record it, give a verdict, and send any alerts.

    FILE may be a folder, whose new files are taken, or a database address. With no FILE, it gives the health
    of what is deployed. If nothing is deployed yet, the selected model is. Exits with 3 if action is needed.
    """
    from dm_lib.core.output import check_destination, check_place
    from dm_lib.project.project import Project
    from dm_lib.project.watch.health import healths
    from dm_lib.project.watch.work import announce

    folder = Path(delivery.path) if delivery.path and Path(delivery.path).is_dir() else None
    given, cut = (
        bool(delivery.path or delivery.query or delivery.as_of),
        _cut(asked.pop("every"), asked.pop("by")),
    )
    single = given and not (folder or cut)
    if not single and (asked["out"] or asked["html"] or asked["day"]):
        raise click.UsageError("--out, --html and --date are for one batch. Give one file, and no --every.")
    for path, refuse_misplaced in ((asked["out"], check_destination), (asked["html"], check_place)):
        if path:
            refuse_misplaced(path, *delivery.files)
    opened, batches = Project.open(project, deployment=deployment), []
    line = deployment and opened.deployments.line.name
    if given:
        line, check = _checker(opened, goal, cut, **asked)
        batches = (
            _take_folder(opened, line, folder, delivery, check)
            if folder
            else _take_one(opened, line, resolved(opened, delivery), check)
        )
    for sentence in announce(opened, show_progress):
        say(sentence)
    if not (standing := [each for each in healths(opened) if (line or goal) in (None, each.deployment)]):
        opened.deployments.require_live()
    if single:
        _tell_one(batches[0], standing[0], as_json)
    else:
        _tell_all(batches, standing, as_json, history=bool(cut))


def _cut(every: str | None, by: str | None) -> "Cut | None":
    from dm_lib.project.watch.cutting import Cut

    if every == "day" or every == "week" or every == "month":
        return Cut(every, by)  # type: ignore[arg-type]
    if by or (every and not every.isdecimal()):
        raise click.UsageError(
            "Give --every as day, week or month, with or without --by; or as a number of rows."
        )
    return Cut("number of rows", rows=int(every)) if every else None


def _checker(
    opened: "Project",
    goal: str | None,
    cut: "Cut | None",
    name: str | None,
    day: date | None,
    out: Path | None,
    html: Path | None,
) -> tuple[str, "Check"]:
    """The name of the deployment that is meant, and what checks rows for it."""
    from dm_lib.project.goals import watching
    from dm_lib.project.sections.monitoring import challengers
    from dm_lib.project.watch.drift_reports import build_report
    from dm_lib.report.section import Section
    from dm_lib.report.text import as_text

    if pursuit := goals.served(opened, goal):
        goals.refuse_options({"--every": cut, "--date": day, "--html": html}, pursuit)

        def for_goal(delivery: "Delivery") -> list[dict[str, Any]]:
            watched = watching.check(pursuit, delivery, name, out, show_progress)
            for remark in watched.remarks:
                say(remark)
            return [watched.document]

        return pursuit.goal.key, for_goal

    def for_model(delivery: "Delivery") -> list[dict[str, Any]]:
        if cut:
            entries = monitoring.check_cut(delivery, cut, name, show_progress)
        else:
            entries = [monitoring.check(delivery, name, show_progress, day)]
        for remark in dict.fromkeys(remark for entry in entries for remark in entry.body.remarks):
            say(remark)
        for section in challengers(opened):
            say(as_text(Section("", section.blocks[:1])).strip())
        if out and entries[0].body.scored:
            monitoring.export(entries[0].body, out)
        elif out:
            out.unlink(missing_ok=True)  # or a script could take an earlier batch's scores for this one's
        if html:
            html.write_bytes(build_report(opened, entries[0], show_progress).read_bytes())
        return [described(opened, entry.body) for entry in entries]

    deployments, monitoring = opened.deployments, opened.monitoring
    if not (deployments.live or deployments.wanted):
        deployments.deploy(opened.modeling.require_selected(), show_progress)
        say(f"Nothing was deployed, so {deployments.scorer.name} now is.")
    return deployments.require_live().body.name, for_model


def _take_one(opened: "Project", line: str, delivery: "Delivery", check: "Check") -> list[dict[str, Any]]:
    """Where alerts are set up, nobody may be there to read a refusal."""
    from dm_lib.project.watch.alerts import notify
    from dm_lib.project.watch.channels import channels
    from dm_lib.project.watch.inbox import note_refusal

    try:
        return check(delivery)
    except (UserError, FileNotFoundError) as refusal:
        if channels(opened):
            note_refusal(opened, line, delivery.name, explain(refusal) or "")
            for sentence in notify(opened):
                say(sentence)
        raise


def _take_folder(
    opened: "Project", line: str, folder: Path, delivery: "Delivery", check: "Check"
) -> list[dict[str, Any]]:
    """A file that is refused is a broken feed, and does not hold up the others."""
    from msgspec.structs import replace

    from dm_lib.project.watch.alerts import notify
    from dm_lib.project.watch.inbox import new_files, taking

    batches: list[dict[str, Any]] = []
    for path in new_files(opened, line, folder):
        # The file before may have opened an incident, which this one could close unseen.
        for sentence in notify(opened) if batches else ():
            say(sentence)
        try:
            with taking(opened, line, path):
                batches += check(replace(delivery, path=str(path)))
        except UserError as refusal:
            batches.append({"batch": path.name, "verdict": "fix the feed", "reason": str(refusal), "rows": 0})
    return batches


def described(project: "Project", batch: "Batch") -> dict[str, Any]:
    from msgspec import to_builtins

    drift, line = project.monitoring.drift(batch), project.deployments.line
    numbers = {version.id: n for n, version in enumerate(line.versions, 1)}
    return {
        "verdict": batch.verdict.level,
        "reason": batch.verdict.sentence,
        "batch": batch.name,
        "rows": batch.rows,
        "columns": [column.document | {"test": to_builtins(column.tested)} for column in drift.columns],
        "delivered": to_builtins(batch.delivered),
        "estimated": batch.estimate,
        "promised_profit": batch.promised_profit,
        "challengers": [
            {"version": numbers[s.version], "comparison": to_builtins(s.comparison)} for s in batch.shadows
        ],
    }


def _tell_one(batch: dict[str, Any], standing: "Health", as_json: bool) -> None:
    from dm_lib.project.sections.monitoring import standing as told

    if standing.needs_action and standing.verdict and standing.verdict.sentence != batch["reason"]:
        say(f"The model still needs action. {told(standing).text}")
    emit(
        as_json,
        batch | {"health": [_health(standing)]},
        f"{batch['verdict'].capitalize()}. {batch['reason']}",
    )
    if batch["verdict"] not in _QUIET:
        sys.exit(NEEDS_ACTION)


def _tell_all(batches: list[dict[str, Any]], standing: list["Health"], as_json: bool, history: bool) -> None:
    """The earlier periods of a table that was cut are `history`, and call for no action now."""
    from dm_lib.project.sections.monitoring import standing as told

    lines = [f"{each['batch']}: {each['verdict'].capitalize()}. {each['reason']}" for each in batches]
    lines += [f"“{each.deployment}”: {told(each).text}" for each in standing]
    worst = _health(max(standing, key=lambda each: each.needs_action))
    document = {"verdict": worst["verdict"], "batches": batches, "health": [*map(_health, standing)]}
    emit(as_json, document, "\n".join(lines))
    if worst["needs_action"] or (not history and any(each["verdict"] not in _QUIET for each in batches)):
        sys.exit(NEEDS_ACTION)


def _health(found: "Health") -> dict[str, Any]:
    return {
        "deployment": found.deployment,
        "batch": found.batch,
        "verdict": found.verdict and found.verdict.level,
        "reason": found.verdict and found.verdict.sentence,
        "overdue": found.overdue,
        "needs_action": found.needs_action,
    }


@click.command("batches")
@project_option
@deployment_option
@click.option(
    "--discard", metavar="BATCH", help="Take out one that was loaded by mistake, by name or number."
)
@json_option
def list_batches(project: str, deployment: str | None, discard: str | None, as_json: bool) -> None:
    """List the batches that have been checked, with their verdicts."""
    from dm_lib.project.project import Project
    from dm_lib.project.watch.work import announce

    opened = Project.open(project, deployment=deployment)
    opened.deployments.require_live()
    monitoring = opened.monitoring
    if discard:
        monitoring.discard(monitoring.named(discard))
        for sentence in announce(opened, show_progress):
            say(sentence)
    found = [
        described(opened, monitoring.batch(id).body) | {"batch": label}
        for id, label in monitoring.labels.items()
    ]
    lines = (f"{n}. {each['batch']}: {each['verdict']}" for n, each in enumerate(found, 1))
    emit(as_json, {"batches": found}, "\n".join(lines) or "There are no batches.")
