"""The records of reviewing a project. Like those in `records`, they are the stored format."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Struct

from dm_lib.access.actor import Role
from dm_lib.core.params import Param, Settings
from dm_lib.evaluate.measures import Skill
from dm_lib.evaluate.policy import Policy
from dm_lib.store.catalog import Opinion

Step = Literal["deploy", "stop", "business", "data", "preparation", "modeling"]
"""What follows a review. A phase's name means going back to it."""


class Comment(Opinion, frozen=True, tag="comment"):
    model: str
    text: str


class Promise(Struct, frozen=True):
    """What acting on a cut-off gave on rows that the model had not seen, scaled to the population."""

    depth: float
    contacts: int
    gain: float
    profit: float | None


class Case(Struct, frozen=True, kw_only=True):
    """All that is put before whoever signs off. A model never changes, so it stands for its data and recipe."""

    model: str
    policy: Policy
    on_holdout: bool
    promise: Promise
    lasting: bool
    """False if the promise mixes periods, and the model is known to do worse in a later one."""
    skill: Skill
    """The measures that monitoring holds each batch against."""
    questions: tuple[str, ...]
    """The dominant columns of which nobody had said whether they are known before the decision."""


class SignOff(Opinion, frozen=True, kw_only=True, tag="sign-off"):
    case: Case
    approved: bool
    reason: str
    role: Role


class ApprovalRule(Struct, frozen=True, tag="approval rule"):
    required: bool


class Decision(Struct, frozen=True, tag="decision"):
    model: str
    step: Step
    reason: str


class DeploymentPlan(Settings, frozen=True, tag="deployment plan"):
    use: Annotated[
        str, Param("How the scores are used", "Who acts on them, and in which system.", long=True)
    ] = ""
    steps: Annotated[str, Param("Steps to go live", "In order, with dates.", long=True)] = ""
    fallback: Annotated[str, Param("Fallback", "What is done if the scores cannot be had.", long=True)] = ""
    owner: Annotated[str, Param("Responsible for going live")] = ""


class MonitoringPlan(Settings, frozen=True, tag="monitoring plan"):
    owner: Annotated[str, Param("Owner", "Who reads each batch’s verdict.")] = ""
    days: Annotated[int, Param("Days between batches", "A later batch is overdue.", 1, 3660)] = 31
    psi: Annotated[
        float,
        Param(
            "Severe drift (PSI)",
            "From here, an input’s importance counts in full towards retraining.",
            0.1,
            10,
        ),
    ] = 0.25
    shortfall: Annotated[
        float,
        Param(
            "Shortfall allowed",
            "How far top-decile lift, or for amounts MAE, may trail the promise.",
            0,
            1,
            share=True,
        ),
    ] = 0.2
    response: Annotated[str, Param("Response", "What the owner does past a threshold.", long=True)] = ""
    window: Annotated[
        int | None, Param("Response window (days)", "How long a batch’s outcomes take to come in.", 1, 3660)
    ] = None

    def days_overdue(self, last: datetime, now: datetime | None = None) -> int:
        """How late the next batch is, given when the last one came."""
        return max(0, ((now or datetime.now(UTC)) - last).days - self.days)


class Retrospective(Settings, frozen=True, tag="retrospective"):
    right: Annotated[str, Param("What went right", long=True)] = ""
    wrong: Annotated[str, Param("What went wrong", long=True)] = ""
    next_time: Annotated[str, Param("What to do differently", long=True)] = ""


Plan = DeploymentPlan | MonitoringPlan | Retrospective
