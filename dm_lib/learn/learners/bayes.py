"""Naive Bayes."""

from dm_lib.learn.learner import Learner


class NaiveBayes(Learner, frozen=True, tag="bayes"):
    title = "Naive Bayes"
    purpose = assumes = suits = shortcomings = ""
    group = "Readable"
    tasks = ()
