"""The four tasks of business understanding, as one record."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Struct

from dm_lib.core.params import Param, Settings
from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.measures import Yardstick
from dm_lib.plan.schedule import PlanStep, schedule

CHECKLIST = {
    "decision": "The decision that the scores will drive is named, and so is whoever makes it.",
    "unit": "One row of the data is one thing that can be contacted.",
    "outcome": "The outcome has one definition and a time window.",
    "timing": "Every predictor is known before the decision is made.",
    "history": "Past outcomes come from people like those who will be scored.",
    "baseline": "What is done today, and what it earns, is known.",
    "permission": "The data may lawfully be used for this purpose.",
    "owner": "Somebody will watch the model once it is in use.",
}


class Objectives(Settings, frozen=True):
    objective: Annotated[str, Param("Objective", "What should be different when this works?", long=True)] = ""
    background: Annotated[
        str, Param("Background", "What is done today, and why it falls short.", long=True)
    ] = ""


class Situation(Settings, frozen=True):
    resources: Annotated[str, Param("Resources", "People, data and systems at hand.", long=True)] = ""
    constraints: Annotated[str, Param("Constraints", "Deadlines, laws and limits.", long=True)] = ""
    assumptions: Annotated[str, Param("Assumptions", "What is taken on trust.", long=True)] = ""


class Risk(Settings, frozen=True):
    risk: Annotated[str, Param("Risk")]
    likelihood: Annotated[Literal["low", "medium", "high"], Param("Likelihood")] = "medium"
    response: Annotated[str, Param("What we would do")] = ""


class Term(Settings, frozen=True):
    term: Annotated[str, Param("Term")]
    meaning: Annotated[str, Param("Meaning")] = ""


class Goal(Settings, frozen=True):
    """The data-mining goal. The Data page binds it to a column."""

    goal: Annotated[str, Param("Data-mining goal", "What the model should estimate.", long=True)] = ""
    unit: Annotated[str, Param("One row is", "Such as a customer, an account or an application.")] = ""
    outcome: Annotated[
        str, Param("The target is defined as", "The event, class or amount, and its time window.")
    ] = ""


class Brief(Struct, frozen=True, kw_only=True, tag="brief"):
    template: str | None = None
    objectives: Objectives = Objectives()
    criteria: tuple[Criterion, ...] = ()
    economics: Economics | None = None
    situation: Situation = Situation()
    risks: tuple[Risk, ...] = ()
    glossary: tuple[Term, ...] = ()
    goal: Goal = Goal()
    technical_criteria: tuple[Criterion, ...] = ()
    checked: tuple[str, ...] = ()
    start: date | None = None
    steps: tuple[PlanStep, ...] = ()
    yardstick: Yardstick = Yardstick()
    current_rule: str = ""
    """The formula or score column that the business goes by today."""

    def __post_init__(self) -> None:
        schedule(self.steps)  # refuses steps that cannot be put in order

    @property
    def all_criteria(self) -> tuple[Criterion, ...]:
        return self.criteria + self.technical_criteria

    @property
    def currency(self) -> str:
        return self.economics.currency if self.economics else ""
