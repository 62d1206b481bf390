"""A single decision tree, fitted by scikit-learn."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.learner import Examples, Learned, Learner
from dm_lib.model.predictor import Tree, Trees, bounded

_PRIOR_ROWS = 10  # pull each leaf towards the overall rate, so that none claims certainty


class DecisionTree(Learner, frozen=True, tag="tree"):
    title = "Decision tree"
    purpose = (
        "Splits the rows by a few yes/no questions. Finds interactions by itself, but ranks in coarse steps."
    )

    depth: Annotated[int, Param("Depth", "The longest chain of questions.", 1, 20, advanced=True)] = 6
    leaf_share: Annotated[
        float,
        Param(
            "Smallest leaf",
            "As a share of the training rows; never under five rows.",
            0,
            0.5,
            share=True,
            advanced=True,
        ),
    ] = 0.01

    def fit(self, examples: Examples, tick: Callable[[], None]) -> Learned:
        from sklearn.tree import DecisionTreeClassifier

        fitted = DecisionTreeClassifier(
            max_depth=self.depth,
            min_samples_leaf=max(5, round(self.leaf_share * len(examples.outcome))),
            random_state=examples.seed,
        ).fit(_single(examples.features), examples.outcome)

        nodes = fitted.tree_
        rows = nodes.n_node_samples
        rate = (nodes.value[:, 0, 1] * rows + _PRIOR_ROWS * examples.outcome.mean()) / (rows + _PRIOR_ROWS)
        margin = np.log(rate / (1 - rate))
        leaf, own = nodes.children_left < 0, np.arange(nodes.node_count)
        tree = Tree(
            feature=tuple(np.maximum(nodes.feature, 0).tolist()),
            threshold=tuple(map(in_double_precision, nodes.threshold.tolist())),
            null_left=tuple(map(bool, nodes.missing_go_to_left)),
            left=tuple(np.where(leaf, own, nodes.children_left).tolist()),
            right=tuple(np.where(leaf, own, nodes.children_right).tolist()),
            value=tuple(margin.tolist()),
        )
        return Learned(Trees((tree,)), lambda x: margin[fitted.apply(_single(x))])


def in_double_precision(threshold: float) -> float:
    """The threshold that splits doubles as scikit-learn does, which rounds them to single precision first."""
    if threshold >= float(np.finfo(np.float32).max):
        return float(np.finfo(np.float64).max)
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    halfway = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return halfway if np.float32(halfway) == below else float(np.nextafter(halfway, -np.inf))


def _single(features: np.ndarray) -> np.ndarray:
    return bounded(features).astype(np.float32)
