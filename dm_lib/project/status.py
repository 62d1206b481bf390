"""Where a project stands in each of the six phases, and what to do next."""

from dataclasses import dataclass
from typing import Literal

from dm_lib.core.words import count
from dm_lib.evaluate.measures import MEASURES, leading
from dm_lib.project.goals.status import goal_standings
from dm_lib.project.project import Project
from dm_lib.project.watch.health import health
from dm_lib.project.watch.renewal import waiting

Phase = Literal["business", "data", "preparation", "modeling", "evaluation", "deployment"]
State = Literal["to do", "done", "stale", "alarm", "revisit", "stopped"]

_SIGNED: dict[str, State] = {"approved": "done", "rejected": "revisit", "void": "stale"}


@dataclass(frozen=True)
class Standing:
    phase: Phase
    state: State
    summary: str
    """What there is if the phase is done; otherwise what is wrong or what to do."""


def standings(project: Project) -> list[Standing]:
    if pursuit := project.goals.current:
        return [Standing(*each) for each in goal_standings(project, pursuit)]
    found = [
        phase(project) for phase in (_business, _data, _preparation, _modeling, _evaluation, _deployment)
    ]
    decided = _decided(project)
    return [decided if decided and decided.phase == each.phase else each for each in found]


def next_step(phases: list[Standing]) -> Standing | None:
    """What is pressing, or else the first unfinished phase. The brief is optional, so it waits once data is in."""
    pressing = [each for state in ("alarm", "stopped", "revisit") for each in phases if each.state == state]
    started = any(standing.state != "to do" for standing in phases[1:])
    order = [*phases[1:4], phases[0], *phases[4:]] if started else phases
    return next(iter(pressing + [standing for standing in order if standing.state != "done"]), None)


def _decided(project: Project) -> Standing | None:
    """The standing that the review's decision imposes, unless that was to deploy."""
    if not (entry := project.review.decision) or (step := entry.body.step) == "deploy":
        return None
    if step == "stop":
        return Standing("evaluation", "stopped", f"{entry.author} stopped the project: {entry.body.reason}")
    return Standing(
        step, "revisit", f"{entry.author} sent the project back to this phase: {entry.body.reason}"
    )


def _business(project: Project) -> Standing:
    brief = project.business.brief
    if not brief.objectives.objective.strip():
        return Standing("business", "to do", "State the objective, and what a contact costs and earns.")
    if not brief.economics:
        return Standing("business", "to do", "State what a contact costs and a response earns.")
    criteria = count(len(brief.all_criteria), "success criterion", "success criteria")
    return Standing("business", "done", f"The objective and the economics are stated, with {criteria}.")


def _data(project: Project) -> Standing:
    design = project.data.design
    if not design:
        return Standing("data", "to do", "Choose the target." if project.tables.sources else "Load a file.")
    if stale := project.data.stale:
        return Standing("data", "stale", f"{stale} Confirm the target again.")
    rows, task = count(design.body.table.rows, "row"), design.body.task
    return Standing("data", "done", f"{rows}, to predict {task.describe()}.")


def _preparation(project: Project) -> Standing:
    recipe = project.preparation.recipe
    if not recipe:
        return Standing("preparation", "to do", "Accept the suggested recipe, or edit it.")
    if stale := project.preparation.stale:
        return Standing("preparation", "stale", stale)
    steps = sum(step.enabled for step in recipe.body.steps)
    return Standing("preparation", "done", f"A recipe of {count(steps, 'step')}.")


def _modeling(project: Project) -> Standing:
    selected = project.modeling.selected
    if not selected:
        return Standing("modeling", "to do", "Train the models and compare them.")
    if stale := project.modeling.stale(selected):
        return Standing("modeling", "stale", f"Train the model again. {stale}")
    code = leading(selected.design.task)
    figure = f"{MEASURES[code].noun} of {MEASURES[code].spell(selected.result.validation[code])}"
    return Standing("modeling", "done", f"{selected.label} is selected, with a validation {figure}.")


def _evaluation(project: Project) -> Standing:
    unread = Standing("evaluation", "to do", "Read the recommendation, then confirm it on the holdout.")
    if not (selected := project.modeling.selected):
        return unread
    approval, decision = project.signoffs.approval(selected), project.review.decision
    if approval.state != "unsigned":
        return Standing("evaluation", _SIGNED[approval.state], approval.sentence)
    decided = decision and (decision.body.step, decision.body.model) == ("deploy", selected.name)
    if selected.design.counts.holdout and not (decided or project.evaluation.is_open(selected)):
        return unread
    if project.modeling.stale(selected):
        return Standing("evaluation", "stale", "It describes a model that is out of date.")
    if project.signoffs.required:
        return Standing("evaluation", "to do", "The selected model is waiting for sign-off.")
    if decided:
        return Standing("evaluation", "done", "The decision is to deploy the selected model.")
    rows = "the holdout" if selected.design.counts.holdout else "validation rows, with no holdout"
    return Standing("evaluation", "done", f"The selected model has been judged on {rows}.")


def _deployment(project: Project) -> Standing:
    live = project.deployments.live
    if not live:
        return Standing("deployment", "to do", "Deploy the model, then score a new batch.")
    found, challenger = health(project), waiting(project)
    if challenger and not (found.verdict and found.verdict.broken) and not found.overdue:
        label = project.modeling.candidate(challenger.body.model).label
        state: State = "alarm" if found.needs_action else "to do"
        return Standing(
            "deployment", state, f"{label} is a challenger. Review it, then promote or retire it."
        )
    if found.verdict and found.verdict.needs_action:
        return Standing(
            "deployment", "alarm", f"{found.verdict.level.capitalize()}, as “{found.batch}” shows."
        )
    if found.overdue:
        return Standing("deployment", "alarm", found.lateness)
    if stale := project.deployments.stale:
        return Standing("deployment", "stale", stale)
    checked = count(len(project.monitoring.history), "batch", "batches")
    return Standing(
        "deployment", "done", f"{project.deployments.scorer.label} is live, with {checked} checked."
    )
