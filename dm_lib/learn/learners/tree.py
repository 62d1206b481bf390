"""A single decision tree, fitted by scikit-learn."""

from typing import Annotated

from dm_lib.core.params import Param
from dm_lib.learn.conversions import in_single_precision, plain_tree
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.model.families.trees import Trees
from dm_lib.model.links import log_odds

_PRIOR_ROWS = 10  # pull each leaf towards the overall rate, so that none claims certainty


class DecisionTree(Learner, frozen=True, tag="tree"):
    title = "Decision tree"
    assumes = "A few questions sort the rows."
    suits = "Rules that people follow."
    shortcomings = "It ranks in coarse steps."
    group = "Readable"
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

    def fit(self, examples: Examples) -> Learned:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        fitted = (DecisionTreeClassifier if examples.classes else DecisionTreeRegressor)(
            max_depth=self.depth,
            min_samples_leaf=max(5, round(self.leaf_share * len(examples))),
            random_state=examples.seed,
        ).fit(in_single_precision(examples.features), examples.outcome, examples.weight)
        nodes = fitted.tree_
        means, rows = nodes.value[:, 0, slice(None) if examples.many else -1], nodes.n_node_samples
        value = ((means.T * rows + _PRIOR_ROWS * examples.mean.T) / (rows + _PRIOR_ROWS)).T
        margin = log_odds(value) if examples.classes else value
        return Learned(
            Trees.of([plain_tree(nodes, margin)]), lambda x: margin[fitted.apply(in_single_precision(x))]
        )
