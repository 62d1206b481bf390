"""The process review, sign-off, the plans and the history, as sections."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dm_lib.core.params import declared
from dm_lib.core.words import count, money, number, percent, series
from dm_lib.evaluate.measures import MEASURES, Code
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
_WATCHED: tuple[Code, ...] = ("auc", "lift", "rmse", "mae")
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


def promise_blocks(case: Case) -> list[Block]:
    """The figures that a sign-off freezes."""
    promise, policy, economics = case.promise, case.policy, case.policy.economics
    figures = [
        Figure("Cut-off score", "none" if policy.cutoff is None else number(policy.cutoff)),
        Figure("Depth", percent(promise.depth), f"{promise.contacts:,} of {policy.population:,}."),
        Figure("Reached", percent(promise.gain, 0), "The share of all responders, or of the total amount."),
    ]
    if economics and promise.profit is not None:
        label = "Promised profit" if case.lasting else "Profit in the past period"
        figures.insert(0, Figure(label, money(promise.profit, economics.currency)))
    rows = "the holdout" if case.on_holdout else "validation rows"
    skill = series(
        f"{MEASURES[code].noun} {MEASURES[code].spell(case.skill[code])}"
        for code in _WATCHED
        if code in case.skill
    )
    proviso = "" if case.lasting else ", in the period that the data covers: expect less in a new one"
    note = f"Measured on {rows}{proviso}. Monitoring will hold each batch to {skill}."
    return [Figures(figures), Text(note, quiet=True)]


def plan_blocks(plan: Plan) -> list[Block]:
    """Each field that has been filled in."""
    rows = []
    for field in declared(type(plan)):
        value = getattr(plan, field.name)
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
