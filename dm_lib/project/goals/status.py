"""Where a project stands in each phase, when its goal is not prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dm_lib.core.words import count
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.goals.watching import health
from dm_lib.project.project import Project

if TYPE_CHECKING:
    from dm_lib.project.status import Phase, State

    Found = tuple[State, str]

_SIGNED: dict[str, State] = {"approved": "done", "rejected": "revisit", "void": "stale"}


def goal_standings(project: Project, pursuit: Pursuit) -> list[tuple[Phase, State, str]]:
    return [
        ("business", *_business(project, pursuit)),
        ("data", *_data(project, pursuit)),
        ("preparation", *_preparation(pursuit)),
        ("modeling", *_modeling(pursuit)),
        ("evaluation", *_evaluation(project, pursuit)),
        ("deployment", *_deployment(project, pursuit)),
    ]


def _business(project: Project, pursuit: Pursuit) -> Found:
    if not project.business.brief.objectives.objective.strip():
        return "to do", "State the objective, and what would count as success."
    criteria = count(len(pursuit.release.bars), "success criterion", "success criteria")
    return "done", f"The objective is stated, with {criteria}."


def _data(project: Project, pursuit: Pursuit) -> Found:
    if not (setup := pursuit.setups.current):
        return "to do", "Say which columns to use." if project.tables.sources else "Load a file."
    if stale := pursuit.setups.stale(setup):
        return "stale", f"{stale} Confirm the set-up again."
    rows, columns = count(setup.source.table.rows, "row"), count(len(setup.roles), "column")
    return "done", f"“{setup.table}” has {rows}, with {columns} in use."


def _preparation(pursuit: Pursuit) -> Found:
    if not (setup := pursuit.setups.current):
        return "to do", "The rows are prepared once the goal is set up."
    if stale := pursuit.setups.stale(setup):
        return "stale", stale
    return "done", f"{count(setup.body.rows, 'row')} prepared" + ", after the filter" * bool(
        setup.where
    ) + "."


def _modeling(pursuit: Pursuit) -> Found:
    if not (model := pursuit.models.selected):
        return "to do", "Fit a model."
    if stale := pursuit.models.stale(model):
        return "stale", f"Fit the model again. {stale}"
    main = pursuit.goal.measures[0]
    value = model.body.measures.get(main.name)
    return "done", f"{model.heading} is selected." + (
        "" if value is None else f" {main.name}: {main.spell(value)}."
    )


def _evaluation(project: Project, pursuit: Pursuit) -> Found:
    unread: Found = "to do", "Read the assessment, then sign the model off."
    if not (model := pursuit.models.selected):
        return unread
    approval = pursuit.release.approval(model)
    if approval.state != "unsigned":
        return _SIGNED[approval.state], approval.sentence
    if pursuit.models.stale(model):
        return "stale", "It describes a model that is out of date."
    if project.signoffs.required:
        return "to do", "The selected model is waiting for sign-off."
    return ("done", "The model was deployed without a sign-off.") if model == pursuit.release.live else unread


def _deployment(project: Project, pursuit: Pursuit) -> Found:
    if not (live := pursuit.release.live):
        return "to do", "Deploy the model, then check a new batch."
    found = health(project, pursuit)
    if found.verdict and found.verdict.needs_action:
        return "alarm", f"{found.verdict.level.capitalize()}, as “{found.batch}” shows."
    if found.overdue:
        return "alarm", found.lateness
    if live != pursuit.models.selected:
        return "stale", f"{live.heading} is live, but another is selected."
    if stale := pursuit.models.stale(live):
        return "stale", f"The live model is out of date. {stale}"
    return (
        "done",
        f"{live.heading} is live, with {count(len(pursuit.batches.all), 'batch', 'batches')} checked.",
    )
