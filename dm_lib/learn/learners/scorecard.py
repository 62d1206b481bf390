"""Scorecard."""

from dm_lib.learn.learner import Learner


class Scorecard(Learner, frozen=True, tag="scorecard"):
    title = "Scorecard"
    purpose = assumes = suits = shortcomings = ""
    group = "Readable"
    tasks = ()
