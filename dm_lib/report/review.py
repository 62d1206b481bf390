"""The process review, sign-off, the plans and the history, as sections."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dm_lib.core.params import declared
from dm_lib.core.words import count, money, number, percent, series
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.evaluate.terms import about
from dm_lib.model.task import Kind, Task
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Text
from dm_lib.store.reviews import Case, Plan, Step

Result = Literal["passed", "open", "could not check"]

STEPS: dict[Step, str] = {
    "deploy": "deploy the model",
    "business": "go back to business understanding",
    "data": "go back to data understanding",
    "preparation": "go back to data preparation",
    "modeling": "go back to modeling",
    "stop": "stop the project",
}
_WATCHED: dict[Kind, tuple[Code, ...]] = {
    "two classes": ("auc", "lift"),
    "many classes": ("log_loss", "auc"),
    "regression": ("mae", "rmse"),
}
_MARKS: dict[Result, str] = {"open": "✗ Open", "could not check": "? Could not check", "passed": "✓ Passed"}


@dataclass(frozen=True)
class Check:
    title: str
    result: Result
    note: str


@dataclass(frozen=True)
class Event:
    at: datetime
    author: str
    kind: str
    text: str
    """What the author did, such as “imported …”."""


def when(moment: datetime) -> str:
    """In the server's time zone, which is named since a reader may be in another."""
    local = moment.astimezone()
    return f"{local.day} {local:%b %Y, %H:%M %Z}"


def tally(checks: Sequence[Check]) -> Answer:
    n = Counter(check.result for check in checks)
    parts = [f"{n['passed']} passed"]
    parts += [f"{n['open']} {'is' if n['open'] == 1 else 'are'} open"] * bool(n["open"])
    parts += [f"{n['could not check']} could not be made"] * bool(n["could not check"])
    return Answer(
        f"Of {count(len(checks), 'check')} on the process, {series(parts)}.",
        "warning" if n["open"] else "neutral" if n["could not check"] else "good",
    )


def checklist_grid(checks: Sequence[Check]) -> Grid:
    """The open checks first."""
    rows = [(mark, c.title, c.note) for result, mark in _MARKS.items() for c in checks if c.result == result]
    return Grid([Heading("Result"), Heading("Check"), Heading("What the project shows")], rows)


def promise_blocks(case: Case, task: Task) -> list[Block]:
    """The figures that a sign-off freezes."""
    watched = {MEASURES[code]: case.skill[code] for code in _WATCHED[task.kind]}
    skill = series(f"{measure.noun} {measure.spell(value)}" for measure, value in watched.items())
    monitoring = f"Monitoring will hold each batch to {skill}."
    if not (task.classes or case.policy.economics):  # amounts that no decision hangs on
        return [Text(monitoring)]
    rows = "the holdout" if case.on_holdout else "validation rows"
    proviso = "" if case.lasting else ", in the period that the data covers: expect less in a new one"
    return [_promised(case, task), Text(f"Measured on {rows}{proviso}. {monitoring}", quiet=True)]


def _promised(case: Case, task: Task) -> Figures:
    promise, policy, terms = case.promise, case.policy, about(case.policy.terms, task)
    cutoff = "none" if policy.cutoff is None else number(policy.cutoff)
    figures = [
        Figure(terms.acted, percent(promise.depth), f"{promise.contacts:,} of {policy.population:,}."),
        Figure(terms.gain, percent(promise.gain, 0)),
        Figure("Cut-off", cutoff if policy.fixed_depth is None else "fixed depth"),
    ]
    if policy.economics and promise.profit is not None:
        label = "Promised profit" if case.lasting else "Profit in the past period"
        figures.insert(0, Figure(label, money(promise.profit, policy.economics.currency)))
    return Figures(figures)


def plan_blocks(plan: Plan) -> list[Block]:
    """Each field that has been filled in."""
    rows = []
    for field in declared(type(plan)):
        if (value := getattr(plan, field.name)) is None:
            continue
        text = (
            value.strip()
            if isinstance(value, str)
            else percent(value)
            if field.param.share
            else number(value)
        )
        rows += [(field.param.label, text)] * bool(text)
    return [Text(f"{label}: {text}") for label, text in rows]


def history_grid(events: Sequence[Event]) -> Grid:
    rows = [(when(event.at), event.author, event.text[:1].upper() + event.text[1:]) for event in events]
    return Grid([Heading("When"), Heading("Who"), Heading("What")], rows)
