"""Every learner, simplest first."""

from typing import get_args

from dm_lib.core.errors import unknown
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.logistic import Logistic
from dm_lib.learn.learners.tree import DecisionTree

AnyLearner = Logistic | DecisionTree | Boosting
LEARNERS: dict[str, type[AnyLearner]] = {learner.name(): learner for learner in get_args(AnyLearner)}


def learners_named(name: str) -> tuple[AnyLearner, ...]:
    """The learner of this name with its default settings, or all of them for `auto`."""
    if name == "auto":
        return tuple(learner() for learner in LEARNERS.values())
    if name not in LEARNERS:
        raise unknown("learner", name, ["auto", *LEARNERS])
    return (LEARNERS[name](),)
