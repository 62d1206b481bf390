"""Gradient-boosted trees, fitted by LightGBM."""

import math
from collections.abc import Callable
from typing import Annotated, Any

from dm_lib.core import boosting
from dm_lib.core.params import Param
from dm_lib.learn.learner import Examples, Learned, Learner
from dm_lib.model.predictor import Tree, Trees, bounded

_ZERO = 1.0000000180025095e-35  # LightGBM reads anything this small, of either sign, as zero
_PATIENCE = 30
_FEW_TREES = 50  # used when too few rows are at hand to tell when to stop
_ENOUGH_ROWS = 200_000  # from here on, refitting with the stopping rows gains too little to pay for


class Boosting(Learner, frozen=True, tag="boosting"):
    title = "LightGBM boosting"
    purpose = "Adds many small trees, each mending the last. Usually the most accurate, and hardest to read."

    trees: Annotated[
        int, Param("Most trees", "Training stops sooner when more no longer help.", 1, 5000, advanced=True)
    ] = 500
    learning_rate: Annotated[
        float, Param("Learning rate", "Lower is slower and steadier.", 0.001, 1, advanced=True)
    ] = 0.06
    leaves: Annotated[
        int, Param("Leaves per tree", "More capture finer interactions.", 2, 256, advanced=True)
    ] = 20

    def fit(self, examples: Examples, tick: Callable[[], None]) -> Learned:
        lightgbm = boosting.lightgbm()
        rows = len(examples.outcome)
        settings = {
            "objective": "binary",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "max_depth": 8,
            "min_data_in_leaf": max(5, min(40, rows // 25)),
            "feature_fraction": 0.6,
            "lambda_l2": 5.0,
            "seed": examples.seed,
            "num_threads": examples.threads,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        data = lightgbm.Dataset(
            bounded(examples.features), examples.outcome, params=settings, free_raw_data=False
        )
        callbacks = [lambda _: tick()]

        # When to stop is learned inside the training rows, so that validation stays honest.
        stopping = examples.draw % 7 == 0
        booster, trees = None, min(self.trees, _FEW_TREES)
        if 10 <= examples.outcome[stopping].sum() <= stopping.sum() - 10 and not stopping.all():
            fitting, watched = (data.subset(side.nonzero()[0].tolist()) for side in (~stopping, stopping))
            stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
            booster = lightgbm.train(settings, fitting, self.trees, [watched], callbacks=[*callbacks, stop])
            trees = booster.best_iteration
        if booster is None or rows < _ENOUGH_ROWS:
            booster = lightgbm.train(settings, data, trees, callbacks=callbacks)

        booster.free_dataset()
        plain = Trees(tuple(_plain(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]))
        return Learned(plain, lambda x: booster.predict(x, raw_score=True, num_threads=1))


def _plain(root: dict[str, Any]) -> Tree:
    nodes = [root]
    rows = []
    for position, node in enumerate(nodes):
        if "leaf_value" in node:
            rows.append((0, 0.0, False, position, position, float(node["leaf_value"])))
            continue
        threshold = float(node["threshold"])
        if threshold == -_ZERO:
            threshold = math.nextafter(threshold, -math.inf)
        # Where training had no nulls, LightGBM reads one as zero.
        null_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
        rows.append((node["split_feature"], threshold, null_left, len(nodes), len(nodes) + 1, 0.0))
        nodes += [node["left_child"], node["right_child"]]
    return Tree(*zip(*rows, strict=True))
