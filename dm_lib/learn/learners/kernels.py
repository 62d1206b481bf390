"""Support vector machines and radial-basis networks: sums of bumps around chosen points."""

from typing import Annotated, Any

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.conversions import common_scale, constant, joined, ridge
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.model.arrays import Array
from dm_lib.model.families.scaled import Kernel, Layer, bumps
from dm_lib.model.task import Kind

_ROWS_FOR_CENTRES = 10_000

Sharpness = Annotated[
    float, Param("Sharpness", "Higher makes each bump narrower.", 0.001, 100, tries=(0.1, 0.3, 1.0, 3.0))
]


class SupportVectors(Learner, frozen=True, tag="svm"):
    title = "Support vector machine"
    purpose = "Draws a smooth boundary or surface, which rests on the hardest training rows."
    assumes = "The outcome changes smoothly with the scaled columns."
    suits = "Up to some thousands of rows with many columns, and smooth amounts."
    shortcomings = "Time grows with the square of the rows, and its model holds some of the training rows."
    group = "Flexible"

    cost: Annotated[
        float,
        Param(
            "Cost of errors (C)",
            "Higher follows the training rows closer.",
            0.001,
            1000,
            tries=(0.3, 1.0, 3.0, 10.0),
        ),
    ] = 1.0
    sharpness: Sharpness = 0.5

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(20_000, rows)

    def fit(self, examples: Examples) -> Learned:
        from sklearn.svm import SVC, SVR

        scale = common_scale(examples)
        points, gamma = scale.of(examples.features), 0.0
        if spread := points.var(axis=0).sum():
            gamma = float(self.sharpness / spread)
        centre, unit = examples.standard

        def machine(target: np.ndarray) -> Any:
            examples.tick()
            # Left unbalanced, a rare class is all but ignored. Calibration restores its rate.
            model = SVC(class_weight="balanced") if examples.classes else SVR(epsilon=0.05)
            return model.set_params(C=self.cost, gamma=gamma).fit(
                points, (target - centre) / unit, examples.weight
            )

        if not gamma:
            return constant(examples)
        machines = [machine(target) for target in np.atleast_2d(examples.targets.T)]
        layers = [
            Layer(Array.of(m.dual_coef_[0] * unit), Array.of(m.intercept_[0] * unit + centre))
            for m in machines
        ]
        parts = [
            Kernel(scale, Array.of(m.support_vectors_), gamma, o)
            for m, o in zip(machines, layers, strict=True)
        ]

        def original(features: np.ndarray) -> np.ndarray:
            margins = [getattr(m, "decision_function", m.predict)(scale.of(features)) for m in machines]
            return np.column_stack(margins) if examples.many else margins[0] * unit + centre

        return Learned(joined(parts), original)


class RadialBasis(Learner, frozen=True, tag="rbf"):
    title = "Radial-basis network"
    purpose = "Places bumps on clusters of rows, and learns how much each one adds."
    assumes = "The outcome changes smoothly with the scaled columns."
    suits = "A smooth fit like a support vector machine’s, on tables that are too long for one."
    shortcomings = "Clusters ignore the target, so useless columns blur it."
    group = "Flexible"

    centres: Annotated[
        int, Param("Centres", "The number of bumps, found by k-means.", 1, 2000, tries=(30, 100, 300))
    ] = 100
    sharpness: Sharpness = 0.3
    penalty: Annotated[
        float,
        Param(
            "Penalty",
            "Pulls the weights towards zero.",
            1e-6,
            1e6,
            advanced=True,
            tries=(0.01, 0.1, 1.0, 10.0),
        ),
    ] = 0.1

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(100_000_000 // self.centres, rows)

    def fit(self, examples: Examples) -> Learned:
        from sklearn.cluster import KMeans

        scale = common_scale(examples)
        points = scale.of(examples.features)
        distinct = np.unique(points[:_ROWS_FOR_CENTRES], axis=0)
        if len(distinct) < 2:
            return constant(examples)
        clusters = KMeans(min(self.centres, len(distinct)), n_init=1, max_iter=20, random_state=examples.seed)
        centres, gamma = (
            clusters.fit(distinct).cluster_centers_,
            float(self.sharpness / points.var(axis=0).sum()),
        )
        hidden = bumps(points, centres, gamma)
        mean = hidden.mean(axis=0)
        weights, bias = ridge(hidden - mean, examples, self.penalty)
        outputs = slice(None) if examples.many else 0
        output = Layer(Array.of(weights[:, outputs]), Array.of((bias - mean @ weights)[outputs]))
        return Learned(Kernel(scale, Array.of(centres), gamma, output))
