"""k nearest neighbours, on scaled features."""

from typing import Annotated

import numpy as np
from msgspec.structs import replace

from dm_lib.core import boosting
from dm_lib.core.params import Param
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.conversions import common_scale
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Fold, Folds, Learned, Learner, Validated
from dm_lib.learn.loss import loss, loss_name
from dm_lib.model.arrays import Array
from dm_lib.model.families.scaled import Neighbours
from dm_lib.model.links import log_odds
from dm_lib.model.predictor import Mapped
from dm_lib.model.task import Kind

_CHOICES = (2, 4, 8, 16, 32, 64, 128)
_FLOOR = 0.01
_ROWS_FOR_RELEVANCE = 10_000


class NearestNeighbours(Learner, frozen=True, tag="knn"):
    title = "Nearest neighbours"
    purpose = "Looks up the most similar training rows, and averages their outcomes, the nearer the more."
    assumes = "Rows that are close on the scaled columns have like outcomes."
    suits = "Few columns that all matter, such as places on a map, and tables that hold near-copies of rows."
    shortcomings = "It fades as columns grow, scores slowly, and its model holds the training rows."
    group = "Flexible"

    k: Annotated[int | None, Param("Neighbours", "Leave empty to choose on validation rows.", 1, 1000)] = None
    weigh: Annotated[
        bool,
        Param(
            "Weigh the columns",
            "Those that tell more about the target count for more in the distance.",
            tries=(False, True),
        ),
    ] = True

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(min(100_000, 10_000_000 // features), rows)

    def fit(self, examples: Examples) -> Learned:
        found = self._store(examples, self.k or _CHOICES[3])
        return Learned(Mapped(found, "log odds", _FLOOR) if examples.classes else found)

    def validate(self, folds: Folds) -> Validated:
        """One search for the largest k serves every smaller one."""
        choices, truth = [self.k] if self.k else _CHOICES, folds.truth

        def predict(fold: Fold) -> list[np.ndarray]:
            stored = self._store(fold.fitted, choices[-1])
            nearest = stored.nearest(fold.tested.features)
            means = [replace(stored, k=k).mean(*nearest) for k in choices]
            return [log_odds(mean, _FLOOR) for mean in means] if truth.classes else means

        margins = [np.concatenate(parts) for parts in zip(*folds.each(predict), strict=True)]
        best = int(np.argmin([loss(calibrate(m, truth).of(m), truth) for m in margins]))
        why = f"{choices[best]} neighbours gave the lowest {loss_name(truth)} on validation rows."
        return Validated(replace(self, k=choices[best]), margins[best], "" if self.k else why)

    def _store(self, examples: Examples, k: int) -> Neighbours:
        examples.tick()
        scale = common_scale(examples, (lambda scaled: _relevance(scaled, examples)) if self.weigh else None)
        points, which = np.unique(scale.of(examples.features), axis=0, return_inverse=True)
        mass = np.bincount(which, examples.weight)
        sums = np.zeros((len(points), *examples.targets.shape[1:]))
        np.add.at(sums, which, (examples.targets.T * examples.weight).T)
        return Neighbours(scale, Array.of(points), Array.of(mass), Array.of((sums.T / mass).T), k)


def _relevance(scaled: np.ndarray, examples: Examples) -> np.ndarray:
    """From how often a few boosted trees split on each feature."""
    lightgbm, some = boosting.lightgbm(), slice(_ROWS_FOR_RELEVANCE)
    params = {"learning_rate": 0.3, "num_leaves": 12, "max_bin": 63, "num_threads": 1, "verbosity": -1}
    params |= {"min_data_in_leaf": min(20, 1 + len(scaled) // 25), "force_row_wise": True}
    splits = np.zeros(scaled.shape[1])
    for target in np.atleast_2d(examples.targets[some].T):
        data = lightgbm.Dataset(scaled[some], (target - target.mean()) / (target.std() or 1))
        splits += lightgbm.train(params, data, 30).feature_importance()
    return splits / splits.max() if splits.any() else splits + 1
