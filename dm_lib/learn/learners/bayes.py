"""Naive Bayes, fitted by scikit-learn on levels and bands."""

from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.characteristics import CONTRADICTORY, Number, characteristics, summed
from dm_lib.learn.conversions import joined
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.model.task import Kind


class NaiveBayes(Learner, frozen=True, tag="bayes"):
    title = "Naive Bayes"
    purpose = "Multiplies together what each column says alone about the class."
    assumes = "Within a class, the columns are independent of one another."
    suits = "A quick first model, few rows, and many columns that each say a little."
    shortcomings = "Columns that repeat one another are counted twice, and it is blind to interactions."
    group = "Readable"
    tasks = ("two classes", "many classes")

    bands: Annotated[
        int, Param("Bands per number", "Each holds about as many rows.", 2, 100, tries=(4, 10, 25))
    ] = 10
    smoothing: Annotated[
        float, Param("Smoothing", "Rows added to every count.", 0.001, 1000, tries=(0.1, 1.0, 5.0))
    ] = 1.0

    @property
    def label(self) -> str:
        return self.title + f", {self.bands} bands" * (self.bands != NaiveBayes().bands)

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(100_000_000 // features, rows)

    def fit(self, examples: Examples) -> Learned:
        from sklearn.naive_bayes import CategoricalNB

        parts = [
            part.banded(examples, self.bands) if isinstance(part, Number) else part
            for part in characteristics(examples)
        ]

        def bins(features: np.ndarray) -> np.ndarray:
            return np.array([part.bins(features) for part in parts]).T

        examples.tick()
        bayes = CategoricalNB(alpha=self.smoothing, min_categories=[part.size for part in parts])
        bayes.fit(bins(examples.features), examples.outcome, examples.weight)
        for logs, counts in zip(bayes.feature_log_prob_, bayes.category_count_, strict=True):
            # Smoothing alone would make a new level, or a first gap, evidence for the rarest class.
            logs[:, counts.sum(axis=0) == 0] = 0
        contrasts = np.eye(len(examples.classes)) if examples.many else np.array([[-1.0, 1.0]])
        plain = joined(
            [
                summed(
                    each @ bayes.class_log_prior_, parts, [each @ logs for logs in bayes.feature_log_prob_]
                )
                for each in contrasts
            ]
        )

        def original(features: np.ndarray) -> np.ndarray:
            """For every row that scikit-learn has an answer to."""
            found, margin = bins(features), plain.margin(features)
            sound = (found != CONTRADICTORY).all(axis=1)
            if sound.any():
                answers = bayes.predict_joint_log_proba(found[sound]) @ contrasts.T
                margin[sound] = answers if examples.many else answers[:, 0]
            return margin

        return Learned(plain, original)
