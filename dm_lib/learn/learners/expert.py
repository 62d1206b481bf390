"""Expert rules."""

from dm_lib.learn.learner import Learner


class ExpertRules(Learner, frozen=True, tag="expert"):
    title = "Expert rules"
    purpose = assumes = suits = shortcomings = ""
    group = "Readable"
    tasks = ()
