"""Every learner, by name."""

from typing import get_args

from dm_lib.core.errors import unknown
from dm_lib.learn.combinations import AnyLearner, Logged
from dm_lib.learn.techniques import Single

__all__ = ["LEARNERS", "TECHNIQUES", "AnyLearner", "intricacy", "learner_named"]

LEARNERS: dict[str, type[AnyLearner]] = {learner.name(): learner for learner in get_args(AnyLearner)}
TECHNIQUES: dict[str, type[Single]] = {
    kind.name(): kind for kind in get_args(Single) if kind.group != "References"
}
"""Those that a user picks and sets up. The others build on these, or come with every run."""


def learner_named(name: str) -> type[Single]:
    if name not in TECHNIQUES:
        raise unknown("learner", name, ["auto", *TECHNIQUES])
    return TECHNIQUES[name]


def intricacy(learner: AnyLearner) -> int:
    """How hard its model is to read. The flexible techniques are all as hard as each other."""
    if isinstance(learner, Logged):
        return intricacy(learner.members[0])
    groups = {"Flexible": len(LEARNERS), "Combinations": len(LEARNERS) + 1}
    return groups.get(learner.group, list(LEARNERS).index(learner.name()))
