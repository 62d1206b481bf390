"""A project as chapters, with a section for each CRISP-DM task, and the documents that are made of them.

A chapter holds summaries only, since reviewers read it who may not see customer rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from dm_lib.core.errors import UserError
from dm_lib.project.phases import business, data, deployment, goals, modeling, preparation
from dm_lib.project.project import Project, aggregating
from dm_lib.project.sections import evaluation, review
from dm_lib.project.status import Phase, standings
from dm_lib.report.document import Chapter, Document
from dm_lib.report.section import Answer, Block, Grid, Heading, Section, Text

TITLES: dict[Phase, str] = {
    "business": "Business understanding",
    "data": "Data understanding",
    "preparation": "Data preparation",
    "modeling": "Modeling",
    "evaluation": "Evaluation",
    "deployment": "Deployment",
}

Part = Callable[[Project], list[Section]]


def _tasks(titles: Sequence[str], part: Part) -> Part:
    """A part that says under its titles why it cannot be built, so that the rest of a report stands."""

    def built(project: Project) -> list[Section]:
        try:
            return part(project)
        except UserError as refusal:
            return [Section(title, [Answer(str(refusal), "warning")]) for title in titles]

    return built


def _task(title: str, blocks: Callable[[Project], list[Block]]) -> Part:
    return _tasks([title], lambda project: [Section(title, blocks(project))])


_PARTS: dict[Phase, tuple[Part, ...]] = {
    "business": (
        _task("Determine business objectives", business.objectives),
        _task("Assess situation", business.situation),
        _task("Determine data mining goals", business.goals),
        _task("Produce project plan", business.plan),
    ),
    "data": (
        _task("Collect initial data", data.collect),
        _task("Describe data", data.describe),
        _task("Verify data quality", data.verify),
        _task("Explore data", data.explore),
    ),
    "preparation": (
        _task("Select data", preparation.select),
        _task("Clean data", preparation.clean),
        _task("Construct data", preparation.construct),
        _task("Integrate data", preparation.integrate),
        _task("Format data", preparation.format_data),
    ),
    "modeling": (_tasks(modeling.TASKS, modeling.chapter),),
    "evaluation": (
        _tasks(["Evaluate results"], evaluation.chapter),
        _tasks(["Review process", "Sign-off"], review.process),
    ),
    "deployment": (_tasks(deployment.TASKS, deployment.chapter),),
}


_GOAL_PARTS: dict[Phase, tuple[Part, ...]] = {
    "business": (
        _task("Determine business objectives", goals.objectives),
        _task("Assess situation", goals.situation),
        _task("Determine data mining goals", goals.goal),
        _task("Produce project plan", business.plan),
    ),
    "data": _PARTS["data"],
    "preparation": (
        _tasks(["Select data"], goals.preparation),
        _task("Integrate data", preparation.integrate),
    ),
    "modeling": (_tasks(["Build model"], goals.modeling),),
    "evaluation": (_tasks(["Evaluate results"], goals.evaluation),),
    "deployment": (_tasks(["Plan deployment"], goals.deployment),),
}


@aggregating
def chapter(project: Project, phase: Phase) -> list[Section]:
    parts = _GOAL_PARTS if project.goals.current else _PARTS
    return [section for part in parts[phase] for section in part(project)]


@aggregating
def full_report(project: Project) -> Document:
    opening = Chapter("Summary", [*_decision(project), _standing(project)])
    chapters = [Chapter(title, chapter(project, phase)) for phase, title in TITLES.items()]
    return _document(project, "Project report", [opening, *chapters])


@aggregating
def summary(project: Project) -> Document:
    """The decision, under any alarm that the live model has raised since."""
    alarms = [
        Answer(f"The live model needs action. {s.summary}", "bad")
        for s in standings(project)
        if s.state == "alarm"
    ]
    sections = [Section("Monitoring", alarms)] * bool(alarms) + _decision(project)
    return replace(_document(project, "Summary", [Chapter("Summary", sections)]), one_page=True)


@aggregating
def tables(project: Project) -> Document:
    """The selected model's lift and profit tables."""
    if project.goals.current:
        raise UserError("Lift and profit tables belong to prediction. End the name in .html, .pdf or .pptx.")
    project.modeling.require_selected()
    title = "Lift and profit tables"
    return _document(project, title, [Chapter(title, evaluation.tables(project))])


def _decision(project: Project) -> list[Section]:
    if project.goals.current:
        return _tasks(["Result"], goals.summary)(project)
    sections = _tasks(["Decision"], evaluation.summary)(project)
    if selected := project.modeling.selected:
        sections += _task("Sign-off", lambda _: [_plain(review.verdict(project, selected))])(project)
    return sections


def _plain(answer: Answer) -> Block:
    """So that only news competes with the decision for attention."""
    return Text(answer.text) if answer.tone == "neutral" else answer


def _standing(project: Project) -> Section:
    rows = [(TITLES[each.phase], each.state.capitalize(), each.summary) for each in standings(project)]
    return Section(
        "Where the project stands", [Grid([Heading("Phase"), Heading("State"), Heading("Note")], rows)]
    )


def _document(project: Project, kind: str, chapters: list[Chapter]) -> Document:
    today = date.today()
    subtitle = f"{kind}, {today.day} {today:%B %Y}" + " (generated data)" * project.is_demo
    return Document(project.name, subtitle, chapters, project.business.brief.objectives.objective.strip())
