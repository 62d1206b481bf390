"""The words in which each kind of decision is told."""

from dataclasses import dataclass, replace
from typing import Literal

from dm_lib.core.words import count
from dm_lib.model.task import ManyClasses, Task

Kind = Literal["response", "churn", "credit risk", "cost matrix"]


@dataclass(frozen=True)
class Terms:
    act: str
    """What is done to the top of the list: “Contact”."""
    acting: str
    acted: str
    left: str
    hits: str
    """What the top of the list should hold, as it follows “71% of”."""
    reach: str
    reached: str
    rate: str
    others: str
    nobody: str
    everyone: str
    decisions: tuple[str, str]
    """What a scored file says of a row that is acted on, and of one that is left."""

    @property
    def gain(self) -> str:
        return f"{self.hits[0].upper()}{self.hits[1:]} {self.reached}"

    def counted(self, hits: float) -> str:
        """`1 responder`, `57 responders`."""
        return count(hits, self.hits.removesuffix("s"))

    def blindly(self, deepest: float) -> str:
        """Acting without a model, as far as the limits allow."""
        return self.everyone if deepest == 1 else f"{self.act} some at random, up to the limit"


RESPONSE = Terms(
    act="Contact",
    acting="contacting",
    acted="Contacted",
    left="Not contacted",
    hits="responders",
    reach="reach",
    reached="reached",
    rate="Response rate",
    others="non-responders",
    nobody="Contact nobody",
    everyone="Contact everyone",
    decisions=("contact", "do not contact"),
)
TERMS: dict[Kind, Terms] = {
    "response": RESPONSE,
    "churn": replace(
        RESPONSE,
        act="Make the offer to",
        acting="an offer to",
        acted="Offered",
        left="Not offered",
        hits="leavers",
        rate="Churn rate",
        others="stayers",
        nobody="Make no offer",
        everyone="Make the offer to everyone",
        decisions=("offer", "no offer"),
    ),
    "credit risk": Terms(
        act="Decline",
        acting="declining",
        acted="Declined",
        left="Approved",
        hits="bad accounts",
        reach="avoid",
        reached="avoided",
        rate="Bad rate",
        others="good accounts",
        nobody="Approve everyone",
        everyone="Approve nobody",
        decisions=("decline", "approve"),
    ),
    "cost matrix": Terms(
        act="Act on",
        acting="acting on",
        acted="Acted on",
        left="Left",
        hits="positives",
        reach="catch",
        reached="caught",
        rate="Positive rate",
        others="negatives",
        nobody="Act on nobody",
        everyone="Act on everyone",
        decisions=("act", "leave"),
    ),
}


def about(terms: Terms, task: Task) -> Terms:
    """The terms, naming the class or the amount where “responders” would not say which."""
    if isinstance(task, ManyClasses):
        return replace(terms, hits=f"“{task.positive}” rows", rate="Rate", others="other rows")
    return terms if task.classes else replace(terms, hits=f"total “{task.target}”", rate="Average")
