"""The history's sentences for the records of goals other than prediction."""

from collections.abc import Callable
from typing import Any

import msgspec

from dm_lib.core.words import count
from dm_lib.project.goals.models import JOINT, label
from dm_lib.project.goals.registry import PREDICT, goal_of
from dm_lib.project.project import Project
from dm_lib.store import goals
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Source


def _goal(key: str) -> str:
    return f"“{'Predict' if key == PREDICT else goal_of(key).title}”"


def _model(project: Project, name: str) -> str:
    model = next(entry.body for entry in project.catalog.all(goals.GoalModel) if entry.body.name == name)
    return f"{name.rpartition(JOINT)[0]} {label(model)}"


def _set_up(project: Project, entry: Entry[goals.GoalSetup]) -> str:
    table = project.catalog.get(Source, entry.body.source).body.name
    return f"set up {_goal(entry.body.goal)} on {count(entry.body.rows, 'row')} of “{table}”"


def _sign_off(project: Project, entry: Entry[goals.GoalSignOff]) -> str:
    body = entry.body
    text = f"{'approved' if body.approved else 'rejected'} {_model(project, body.model)}"
    return f"{text}: {body.reason}" if body.reason else text


def _deployment(project: Project, entry: Entry[goals.GoalDeployment]) -> str:
    text, approval = f"deployed {_model(project, entry.body.model)}", entry.body.approval
    return (
        f"{text}, as approved by {project.catalog.get(goals.GoalSignOff, approval).author}"
        if approval
        else text
    )


TELLERS: dict[type[msgspec.Struct], Callable[[Project, Entry[Any]], str]] = {
    goals.GoalChoice: lambda p, e: f"turned the project to the goal {_goal(e.body.goal)}",
    goals.GoalCriteria: lambda p, e: f"changed the success criteria of {_goal(e.body.goal)}",
    goals.GoalSetup: _set_up,
    goals.GoalModel: lambda p, e: f"fitted {_model(p, e.body.name)}",
    goals.GoalSelection: lambda p, e: f"selected {_model(p, e.body.model)}",
    goals.GoalNames: lambda p, e: f"changed the names in {_model(p, e.body.model)}",
    goals.GoalComment: lambda p, e: f"commented on {_model(p, e.body.model)}: {e.body.text}",
    goals.GoalSignOff: _sign_off,
    goals.GoalDeployment: _deployment,
    goals.GoalBatch: lambda p, e: (
        f"checked the batch “{e.body.name}”, with the verdict “{e.body.verdict.level}”"
    ),
    goals.GoalRepeat: lambda p, e: (
        f"loaded the batch “{p.catalog.get(goals.GoalBatch, e.body.batch).body.name}” again"
    ),
}
