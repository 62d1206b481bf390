"""A single decision tree: binary, fitted by scikit-learn, or multiway by CHAID."""

from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.learn.chaid import Chaid
from dm_lib.learn.conversions import in_single_precision, plain_tree
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.learn.tallies import fewest_rows, smoothed
from dm_lib.model.families.rules import Multiway
from dm_lib.model.families.trees import Trees
from dm_lib.model.task import Kind

_MOST_CHAID_FEATURES = 2000
_LABELS = {"Gini or variance": "Decision tree", "entropy": "Entropy tree", "CHAID": "CHAID tree"}


class DecisionTree(Learner, frozen=True, tag="tree"):
    title = "Decision tree"
    purpose = "Splits the rows again and again by simple questions, and scores each by the group it ends in."
    assumes = "A few questions sort the rows into groups that are alike. It needs no scaling."
    suits = "Segments that people can follow by hand, and interactions. CHAID suits tables of categories."
    shortcomings = "It ranks in coarse steps, and slightly different rows can give a quite different tree."
    group = "Readable"

    depth: Annotated[int, Param("Depth", "The longest chain of questions.", 1, 20, tries=(3, 4, 6, 9))] = 6
    leaf_share: Annotated[
        float,
        Param(
            "Smallest leaf",
            "As a share of the training rows; never under five rows.",
            0,
            0.5,
            share=True,
            advanced=True,
            tries=(0.002, 0.01, 0.03),
        ),
    ] = 0.01
    method: Annotated[
        Literal["Gini or variance", "entropy", "CHAID"],
        Param(
            "Split by",
            "Gini and entropy split classes in two, and variance amounts. "
            "CHAID splits many ways, by a chi-square test for classes and an F-test for amounts.",
        ),
    ] = "Gini or variance"
    pruning: Annotated[
        float,
        Param(
            "Pruning",
            "Cuts off branches that remove less than this share of the starting impurity for each leaf they add.",
            0,
            0.5,
            when=("method", "Gini or variance", "entropy"),
            share=True,
            advanced=True,
            tries=(0.0, 0.0005, 0.002, 0.01),
        ),
    ] = 0.0
    significance: Annotated[
        float,
        Param(
            "Significance level",
            "Groups are kept apart, and a split is made, only at this p-value or less.",
            0.0001,
            0.5,
            when=("method", "CHAID"),
            share=True,
            advanced=True,
            tries=(0.01, 0.05, 0.2),
        ),
    ] = 0.05

    @property
    def label(self) -> str:
        return _LABELS[self.method] + ", pruned" * (self.pruning > 0 and self.method != "CHAID")

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        if self.method == "entropy" and kind == "regression":
            raise UserError("Entropy is a measure of classes. Split amounts by variance or by CHAID.")
        if self.method == "CHAID":
            self.refuse_beyond(_MOST_CHAID_FEATURES, features, "features")

    def fit(self, examples: Examples) -> Learned:
        fewest = fewest_rows(self.leaf_share, examples)
        if self.method != "CHAID":
            return self._binary(examples, fewest)
        chaid = Chaid.of(examples, fewest, self.significance)
        return Learned(Multiway(chaid.grown(np.arange(len(examples)), self.depth)))

    def _binary(self, examples: Examples, fewest: int) -> Learned:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        criterion = "entropy" if self.method == "entropy" else "gini"
        tree = DecisionTreeClassifier(criterion=criterion) if examples.classes else DecisionTreeRegressor()
        tree.set_params(max_depth=1, min_samples_leaf=fewest, random_state=examples.seed)
        centre = examples.standard[0]  # far from zero, scikit-learn's sums of squares lose their digits
        rows = in_single_precision(examples.features), examples.outcome - centre, examples.weight
        # A stump shows the starting impurity, which frees the setting from the target's units.
        cost = self.pruning and self.pruning * max(0, tree.fit(*rows).tree_.impurity[0])
        nodes = tree.set_params(max_depth=self.depth, ccp_alpha=cost).fit(*rows).tree_
        means = nodes.value[:, 0, slice(None) if examples.many else -1] + centre
        margin = smoothed(means, nodes.n_node_samples, examples)
        return Learned(
            Trees.of([plain_tree(nodes, margin)]), lambda x: margin[tree.apply(in_single_precision(x))]
        )
