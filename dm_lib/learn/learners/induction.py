"""Rule induction."""

from dm_lib.learn.learner import Learner


class RuleInduction(Learner, frozen=True, tag="rules"):
    title = "Rule induction"
    purpose = assumes = suits = shortcomings = ""
    group = "Readable"
    tasks = ()
