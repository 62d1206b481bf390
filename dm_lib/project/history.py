"""Who did what: a sentence for each record in the catalog. None of them quotes a row of data."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from dm_lib.core.errors import UserError
from dm_lib.core.words import count, listing, percent, series
from dm_lib.plan.brief import Brief
from dm_lib.project.goals import history as goals
from dm_lib.project.lines import Line, Version
from dm_lib.project.project import Project
from dm_lib.project.watch import history as watch
from dm_lib.report.review import STEPS, Event
from dm_lib.store import assessments, campaigns, evaluations, records, reviews
from dm_lib.store.catalog import Entry
from dm_lib.store.registry import Move

R = TypeVar("R", bound=msgspec.Struct)
Teller = Callable[[Project, Entry[Any]], str]

_BRIEF_PARTS = {
    "criteria": "success criteria",
    "technical_criteria": "technical criteria",
    "goal": "data-mining goal",
    "checked": "readiness checklist",
    "start": "start date",
    "steps": "project plan",
    "yardstick": "measure that ranks models",
}


def events(project: Project) -> list[Event]:
    """Oldest first. A record with no sentence of its own, such as a later release's, is named by its kind."""
    known = {kind.__struct_config__.tag: (kind, tell) for kind, tell in _TELLERS.items()}
    told = []
    for id, tag, at, author in project.catalog.outline():
        text = f"added a record of the kind “{tag}”"
        if tag in known:
            kind, tell = known[tag]
            with suppress(UserError, msgspec.ValidationError):
                text = tell(project, project.catalog.get(kind, id))
        told.append(Event(at, author or "Somebody", tag, text if text[-1] in ".!?" else f"{text}."))
    return told


def registry_events(project: Project, line: Line) -> list[Event]:
    everything = events(project)
    return [everything[entry.id - 1] for entry in line.history]


def _model(project: Project, name: str) -> str:
    return project.modeling.candidate(name).label


def _because(text: str, reason: str) -> str:
    return f"{text}: {reason}" if reason else text


def _changes(earlier: R, later: R) -> list[str]:
    return [name for name in later.__struct_fields__ if getattr(earlier, name) != getattr(later, name)]


def _before(project: Project, entry: Entry[R]) -> list[R]:
    return [other.body for other in project.catalog.all(type(entry.body)) if other.id < entry.id]


def _brief(project: Project, entry: Entry[Brief]) -> str:
    changed = _changes([Brief(), *_before(project, entry)][-1], entry.body)
    if "template" in changed:
        return f"started the brief from the template “{entry.body.template}”"
    parts = series(_BRIEF_PARTS.get(name, name.replace("_", " ")) for name in changed)
    return f"changed the {parts}" if parts else "saved the brief unchanged"


def _source(project: Project, entry: Entry[records.Source]) -> str:
    source = entry.body
    version = "a new version of " * any(other.name == source.name for other in _before(project, entry))
    made = f"built {version}“{source.name}” from {listing(source.build.inputs)}" if source.build else ""
    if source.report.format == campaigns.CAMPAIGN:
        made = f"kept {version}“{source.name}” from the campaign “{source.report.source}”"
    return f"{made or f'imported {version}“{source.name}”'}, with {count(source.table.rows, 'row')}"


def _annotations(project: Project, entry: Entry[records.Annotations]) -> str:
    table = entry.body.table
    earlier = [records.Annotations(table), *(each for each in _before(project, entry) if each.table == table)]
    return f"changed the {series(_changes(earlier[-1], entry.body)) or 'notes'} of “{table}”"


def _recipe(project: Project, entry: Entry[records.Recipe]) -> str:
    steps = count(sum(step.enabled for step in entry.body.steps), "step")
    return f"saved a recipe of {steps}" if entry.body.edited else f"accepted the suggested recipe, of {steps}"


def _run_number(project: Project, id: int) -> int:
    return sum(run.id <= id for run in project.catalog.all(records.Run))


def _result(project: Project, entry: Entry[records.Result]) -> str:
    result = entry.body
    return f"{result.renewed or 'trained'} {result.learner.label} (run {_run_number(project, result.run)})"


def _depth(project: Project, entry: Entry[evaluations.FixedDepth]) -> str:
    depth = entry.body.depth
    return "went back to the best cut-off" if depth is None else f"fixed the depth at {percent(depth)}"


def _version(project: Project, version: Version) -> str:
    return f"version {project.deployments.lines[version.body.name].number(version)} of “{version.body.name}”"


def _move(project: Project, entry: Entry[Move]) -> str:
    did = {"promote": "promoted", "roll back": "rolled back to", "retire": "retired"}[entry.body.action]
    version = project.catalog.get(records.Deployment, entry.body.version)
    return _because(f"{did} {_version(project, version)}", entry.body.reason)


def _deployment(project: Project, entry: Entry[records.Deployment]) -> str:
    text = f"deployed {_model(project, entry.body.model)} as {_version(project, entry)}"
    text += " to challenge the champion" * entry.body.challenger
    if entry.body.approval is None:
        return text
    return f"{text}, as approved by {project.catalog.get(reviews.SignOff, entry.body.approval).author}"


def _sign_off(project: Project, entry: Entry[reviews.SignOff]) -> str:
    body = entry.body
    return _because(
        f"{'approved' if body.approved else 'rejected'} {_model(project, body.case.model)}", body.reason
    )


def _campaign(project: Project, id: int) -> str:
    return f"the campaign “{project.catalog.get(campaigns.Campaign, id).body.name}”"


def _written(project: Project, entry: Entry[campaigns.Written]) -> str:
    table = project.catalog.get(records.Source, entry.body.source).body.name
    how = {"append": ", adding to any rows there", "replace": ", in place of any table there"}
    return f"wrote “{table}” to a database as “{entry.body.target}”{how.get(entry.body.existing, '')}"


_TELLERS: dict[type[msgspec.Struct], Teller] = {
    Brief: _brief,
    records.Demo: lambda p, e: "started the demo, with generated data",
    records.Source: _source,
    records.Profiled: lambda p, e: f"profiled “{p.catalog.get(records.Source, e.body.source).body.name}”",
    records.Annotations: _annotations,
    records.Design: lambda p, e: (
        f"chose “{e.body.task.target}” as the target in “{e.body.name}”, and split the rows"
    ),
    records.Recipe: _recipe,
    records.Answer: lambda p, e: (
        f"said that “{e.body.column}” is {'not ' * (not e.body.known)}known before the decision"
    ),
    records.Run: lambda p, e: f"started training run {_run_number(p, e.id)}",
    records.Result: _result,
    records.Remarks: lambda p, e: f"finished training run {_run_number(p, e.body.run)}",
    records.Selection: lambda p, e: f"selected {_model(p, e.body.model)}",
    records.Opening: lambda p, e: f"opened the holdout for {_model(p, e.body.model)}",
    records.Deployment: _deployment,
    Move: _move,
    campaigns.Campaign: lambda p, e: (
        f"made {_campaign(p, e.id)}, with {count(e.body.contacts.rows, 'contact')}"
    ),
    campaigns.Outcomes: lambda p, e: (
        f"loaded outcomes for {count(e.body.matched, 'key')} of {_campaign(p, e.body.campaign)}"
    ),
    campaigns.Withdrawal: lambda p, e: f"withdrew {_campaign(p, e.body.campaign)}",
    campaigns.Written: _written,
    assessments.LearningCurve: lambda p, e: f"worked out the learning curve of {_model(p, e.body.model)}",
    evaluations.FixedDepth: _depth,
    evaluations.RuleScored: lambda p, e: "scored the holdout with the current rule",
    evaluations.OutsideScores: lambda p, e: (
        f"{'added' if e.body.scores_file else 'withdrew'} the outside scores “{e.body.name}”"
    ),
    reviews.Comment: lambda p, e: _because(f"commented on {_model(p, e.body.model)}", e.body.text),
    reviews.SignOff: _sign_off,
    reviews.ApprovalRule: lambda p, e: (
        f"{'set' if e.body.required else 'lifted'} the rule that deployment needs approval"
    ),
    reviews.Decision: lambda p, e: _because(f"decided to {STEPS[e.body.step]}", e.body.reason),
    reviews.DeploymentPlan: lambda p, e: "saved the deployment plan",
    reviews.MonitoringPlan: lambda p, e: "saved the monitoring and maintenance plan",
    reviews.Retrospective: lambda p, e: "saved the closing review",
    **watch.TELLERS,
    **goals.TELLERS,
}
