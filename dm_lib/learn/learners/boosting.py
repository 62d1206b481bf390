"""Gradient-boosted trees, fitted by LightGBM."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from msgspec.structs import replace

from dm_lib.core import boosting
from dm_lib.core.params import Param
from dm_lib.core.words import count
from dm_lib.learn.conversions import joined
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Fold, Folds, Learned, Learner, Validated
from dm_lib.learn.loss import loss, loss_name
from dm_lib.model.arrays import bounded
from dm_lib.model.families.trees import Tree, Trees
from dm_lib.model.links import log_odds
from dm_lib.model.predictor import Weighted

_ZERO = 1.0000000180025095e-35  # LightGBM reads anything this small, of either sign, as zero
_NULL_GOES_LEFT, _SAW_NULLS = 2, 8  # bits of LightGBM's decision type
_STRIDE = 1.0  # trees × learning rate between two looks at the validation loss
_MOST_TREES = 10_000
_PATIENCE = 2  # looks without a gain, at least
_GAIN = 2e-4  # a smaller share of the loss is no gain


class Boosting(Learner, frozen=True, tag="boosting"):
    title = "LightGBM boosting"
    purpose = "Adds many small trees, each mending the last."
    assumes = "New rows are like the training rows. It needs no scaling, and finds interactions by itself."
    suits = (
        "Most tables of a few thousand rows or more, when accuracy counts for more than reading the model."
    )
    shortcomings = "It cannot be read as a whole, and stays level beyond the values that it has seen."
    group = "Flexible"

    trees: Annotated[
        int, Param("Most trees", "Validation settles on fewer if more do not help.", 1, _MOST_TREES)
    ] = 3000
    learning_rate: Annotated[float, Param("Learning rate", "Lower is slower and steadier.", 0.001, 1)] = 0.06
    leaves: Annotated[
        int, Param("Leaves per tree", "More capture finer interactions.", 2, 256, tries=(4, 8, 20, 48, 128))
    ] = 20
    leaf_rows: Annotated[
        int, Param("Smallest leaf", "In rows.", 1, 100_000, advanced=True, tries=(5, 20, 60))
    ] = 20
    column_share: Annotated[
        float, Param("Columns per tree", "", 0.01, 1, share=True, advanced=True, tries=(0.25, 0.5, 0.8))
    ] = 0.5
    row_share: Annotated[float, Param("Rows per tree", "", 0.1, 1, share=True, advanced=True)] = 1.0
    penalty: Annotated[float, Param("Penalty", "Pulls leaves towards zero.", 0, 1e6, advanced=True)] = 5.0
    random_cuts: Annotated[bool, Param("Cut at random values", "Smoother, on noisy data.", advanced=True)] = (
        False
    )

    @property
    def label(self) -> str:
        return f"{self.leaves}-leaf boosting" + " with random cuts" * self.random_cuts

    @property
    def _stride(self) -> int:
        return max(5, round(_STRIDE / self.learning_rate))

    def reopened(self) -> Self:
        """Or each retraining could only lower the trees. Validation stops after a stride; any other end is a limit."""
        room = min(_MOST_TREES, max(2 * self.trees, 10 * self._stride))
        return self if self.trees % self._stride else replace(self, trees=room)

    def fit(self, examples: Examples) -> Learned:
        growing = _Growing(self, examples)
        growing.add(self.trees)
        return growing.learned(self.trees)

    def validate(self, folds: Folds) -> Validated:
        """The folds grow in step, so that one number of trees is chosen for all of them."""
        growing = folds.each(lambda fold: _Growing(self, fold.fitted, fold))
        stride, trees = self._stride, 0
        best, lowest, enough, last_gain = Validated(self, np.empty(0)), np.inf, np.inf, 0
        while trees < self.trees:
            more = min(stride, self.trees - trees)
            margins = folds.side_by_side(lambda each, more=more: each.add(more).tested_margin(), growing)  # type: ignore[misc]
            margin, trees = np.concatenate(list(margins)), trees + more
            if (now := loss(margin, folds.truth)) < enough:
                enough, last_gain = now * (1 - _GAIN), trees
            if now < lowest:
                why = f"{count(trees, 'tree')} gave the lowest {loss_name(folds.truth)} on validation rows."
                best, lowest, kept = Validated(replace(self, trees=trees), margin, why), now, trees
            if trees - last_gain >= max(_PATIENCE * stride, trees // 8):
                break
            if folds.hurried():
                best = Validated(
                    best.learner, best.margin, f"{best.why} Time ran out before more were tried."
                )
                break
        if len(growing) == 1:  # the only fold's model is the final one
            folds.parts[0].fitted.fits[best.learner] = growing[0].learned(kept)
        return best


class _Growing:
    """One booster. Amounts are standardised, since LightGBM holds them in single precision."""

    def __init__(self, settings: Boosting, examples: Examples, fold: Fold | None = None) -> None:
        lightgbm, classes = boosting.lightgbm(), len(examples.classes)
        self._tick, self._classes = examples.tick, classes
        self._centre, self._unit = examples.standard
        params = {
            "objective": "multiclass" if examples.many else "binary" if classes else "regression",
            "num_class": classes if examples.many else 1,
            "learning_rate": settings.learning_rate,
            "num_leaves": settings.leaves,
            "max_depth": 8 if settings.leaves <= 32 else 12,
            "min_data_in_leaf": max(1, min(settings.leaf_rows, len(examples) // 25)),
            "feature_fraction": settings.column_share,
            "bagging_fraction": settings.row_share,
            "bagging_freq": int(settings.row_share < 1),
            "lambda_l2": settings.penalty,
            "extra_trees": settings.random_cuts,
            "bin_construct_sample_cnt": 50_000,
            "feature_pre_filter": False,
            "metric": "none",
            "seed": examples.seed,
            "num_threads": 1,  # spread over cores, one small fit is ten times slower whenever anything else runs
            "deterministic": True,
            "force_row_wise": True,
            "verbosity": -1,
        }

        def dataset(rows: Examples, **like: Any) -> Any:
            label = (rows.outcome - self._centre) / self._unit
            return lightgbm.Dataset(bounded(rows.features), label, weight=rows.weight, params=params, **like)

        data = dataset(examples)
        self._booster = lightgbm.Booster(params, data)
        if fold:
            self._booster.add_valid(dataset(fold.tested, reference=data), "tested")

    def add(self, trees: int) -> "_Growing":
        boosting.lightgbm()  # this may be another thread than the last time
        for _ in range(trees):
            self._tick()
            self._booster.update()
        return self

    def tested_margin(self) -> np.ndarray:
        """LightGBM keeps these up to date as it grows, but shows them only to a metric."""
        seen: list[np.ndarray] = []
        self._booster.eval_valid(lambda scores, _: seen.append(scores.copy()) or ("", 0, True))  # type: ignore[func-returns-value]
        return log_odds(seen[0]) if self._classes else seen[0] * self._unit + self._centre

    def learned(self, rounds: int) -> Learned:
        booster, outputs = self._booster.free_dataset(), self._booster.num_model_per_iteration()
        trees = list(_plain(booster.model_to_string(num_iteration=rounds)))
        predictor = joined([Trees.of(trees[n::outputs]) for n in range(outputs)])
        if not self._classes:
            predictor = Weighted((predictor,), (self._unit,), (self._centre,))
        original = partial(booster.predict, num_iteration=rounds, raw_score=True, num_threads=1)
        return Learned(predictor, lambda features: original(features) * self._unit + self._centre)


def _plain(text: str) -> Iterator[Tree]:
    """From LightGBM's own file format, which is far quicker to get than its JSON."""
    for block in text.partition("end of trees")[0].split("\nTree=")[1:]:
        lines = dict(line.split("=") for line in block.split("\n") if "=" in line)
        feature, threshold, decision, left, right, value = (
            np.array(lines[key].split(), float)
            for key in (
                "split_feature",
                "threshold",
                "decision_type",
                "left_child",
                "right_child",
                "leaf_value",
            )
        )
        threshold[threshold == -_ZERO] = np.nextafter(-_ZERO, -np.inf)
        # Where training had no nulls, LightGBM reads one as zero.
        bits = decision.astype(int)
        null_left = np.where(bits & _SAW_NULLS, bits & _NULL_GOES_LEFT, threshold >= 0)
        splits, blank = len(feature), np.zeros(len(value))
        leaves = splits + np.arange(len(value))
        left, right = (
            np.append(np.where(side < 0, splits - 1 - side, side), leaves) for side in (left, right)
        )
        yield Tree(
            *(np.append(column, blank) for column in (feature, threshold, null_left)),  # type: ignore[call-arg]
            left,
            right,
            np.append(np.zeros(splits), value),
        )
