"""Changing the share of the rarer class."""

from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.words import count, percent
from dm_lib.prepare.sampling.base import ROWS, Sampling, share_of
from dm_lib.prepare.sampling.pool import keeping, shuffle
from dm_lib.prepare.step import Fit, Stage, Training


class Balance(Sampling, frozen=True, tag="balance"):
    title = "Balance classes"
    purpose = (
        "Give the rarer class a larger share of the training rows. Scores are then calibrated back to the "
        "true rate, on validation rows that were never sampled."
    )
    stage = Stage.REDUCE  # late, so that other steps learn from the rows as they really are

    method: Annotated[
        Literal["under-sample", "over-sample"],
        Param("Method", "Under-sampling drops rows of the common class. Over-sampling repeats the rare."),
    ] = "under-sample"
    share: Annotated[
        float,
        Param(
            "Share of the rarer class",
            "Of many classes: the rarest’s, beside the commonest alone.",
            0.001,
            0.5,
            share=True,
        ),
    ] = 0.5

    def describe(self) -> str:
        return f"{self.method.capitalize()} until the rarer class is {percent(self.share)} of the rows"

    def fit(self, training: Training) -> Fit:
        training.need_target()
        pool = shuffle(training, self.seed)
        if not pool.names:
            raise UserError("The target is an amount, which has no classes to balance. Remove this step.")
        classes = [np.flatnonzero(pool.outcome == place) for place in np.unique(pool.outcome)[::-1]]
        if len(classes) < 2:
            raise UserError("The training rows do not hold two classes to balance. Remove this step.")
        classes.sort(key=len)
        fewest, most = len(classes[0]), len(classes[-1])
        rarer, before = "rarest" if pool.many else "rarer", percent(fewest / pool.total)
        if fewest / (fewest + most) >= self.share:
            return Fit(learned={ROWS: f"The {rarer} class is already {before}, so every row stays"})
        odds = self.share / (1 - self.share)
        if self.method == "under-sample":
            classes = [rows[: share_of(fewest, 1 / odds)] for rows in classes]
        else:
            classes = [np.resize(rows, max(len(rows), share_of(most, odds))) for rows in classes]
        chosen = np.concatenate(classes)
        said = (
            f"The {rarer} class went from {before} of {count(pool.total, 'row')} "
            f"to {percent(len(classes[0]) / len(chosen))} of {len(chosen):,}"
        )
        return Fit(learned={ROWS: said}, keep=keeping(training, pool, chosen))
