"""Random forests, bagging and extremely randomised trees, fitted by scikit-learn."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.conversions import in_single_precision, plain_tree
from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learner import Fold, Folds, Learned, Learner, Validated
from dm_lib.model.families.trees import Trees
from dm_lib.model.links import log_odds
from dm_lib.model.predictor import Mapped

_MOST_ROWS_A_TREE = 50_000
_LEAVES_A_TREE = 5000  # leaves grow with the table, so that the stored model does not
_TREES_AT_ONCE = 20
_FLOOR = 0.005  # no class is ruled out because no tree happened to vote for it


class Forest(Learner, frozen=True, tag="forest"):
    title = "Random forest and bagging"
    purpose = "Averages many deep trees, each grown with some randomness."
    assumes = "Rows that are alike have like outcomes. It needs no scaling."
    suits = "A sturdy result with little tuning. Extra trees excel where the table holds near-copies of rows."
    shortcomings = "The model is large, cannot be read, and stays level beyond the values that it has seen."
    group = "Flexible"

    method: Annotated[
        Literal["random forest", "bagging", "extra trees"],
        Param("Method", "Bagging resamples rows; a forest also columns; extra trees cut at random values."),
    ] = "random forest"
    trees: Annotated[int, Param("Trees", "More are steadier, and never overfit.", 1, 2000)] = 100
    leaf_rows: Annotated[
        int, Param("Smallest leaf", "In rows; more on large tables.", 1, 100_000, tries=(1, 3, 8, 20, 50))
    ] = 5
    column_share: Annotated[
        float,
        Param(
            "Columns per split",
            "",
            0.01,
            1,
            when=("method", "random forest", "extra trees"),
            share=True,
            tries=(0.1, 0.3, 0.6),
        ),
    ] = 0.25

    gap_marks: Annotated[
        bool,
        Param(
            "Split on columns that mark gaps",
            "Without them, rows that differ only in their gaps stay together.",
            advanced=True,
        ),
    ] = True

    def reads(self, columns: Sequence[Feature]) -> list[int]:
        return [n for n in super().reads(columns) if self.gap_marks or not columns[n].marks_gaps] or [0]

    @property
    def label(self) -> str:
        return "Fully grown " + self.method if self.leaf_rows == 1 else self.method.capitalize()

    def fit(self, examples: Examples) -> Learned:
        forest, centre = self._grow(examples), examples.standard[0]
        shares = slice(None) if examples.many else -1
        trees = Trees.of(
            [plain_tree(t.tree_, (t.tree_.value[:, 0, shares] + centre) / self.trees) for t in forest]
        )
        predictor = Mapped(trees, "log odds", _FLOOR) if examples.classes else trees
        return Learned(predictor, lambda features: _margin(forest, features) + centre)

    def validate(self, folds: Folds) -> Validated:
        def predict(fold: Fold) -> np.ndarray:
            return np.asarray(
                _margin(self._grow(fold.fitted), fold.tested.features) + fold.fitted.standard[0]
            )

        return Validated(self, np.concatenate(folds.each(predict)))

    def _grow(self, examples: Examples) -> Any:
        from sklearn import ensemble

        rows = min(len(examples), _MOST_ROWS_A_TREE)
        resampled = self.method != "extra trees" or rows < len(examples)
        kind = "ExtraTrees" if self.method == "extra trees" else "RandomForest"
        forest = getattr(ensemble, kind + ("Classifier" if examples.classes else "Regressor"))(
            min_samples_leaf=max(self.leaf_rows, rows // _LEAVES_A_TREE),
            max_features=1.0 if self.method == "bagging" else self.column_share,
            bootstrap=resampled,
            max_samples=rows if resampled else None,
            random_state=examples.seed,
            warm_start=True,
        )
        features = np.asfortranarray(in_single_precision(examples.features))
        # Far from zero, scikit-learn's sums of squares lose their digits.
        centred = examples.outcome - examples.standard[0]
        for trees in (*range(_TREES_AT_ONCE, self.trees, _TREES_AT_ONCE), self.trees):
            examples.tick()
            forest.set_params(n_estimators=trees).fit(features, centred, examples.weight)
        return forest


def _margin(forest: Any, features: np.ndarray) -> np.ndarray:
    if not hasattr(forest, "classes_"):
        return np.asarray(forest.predict(in_single_precision(features)))
    shares = forest.predict_proba(in_single_precision(features))
    return log_odds(shares if shares.shape[1] > 2 else shares[:, 1], _FLOOR)
