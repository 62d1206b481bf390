"""An additive model: a smooth curve for each feature, fitted by penalised regression."""

from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.conversions import constant, joined, ridge
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.model.arrays import bounded
from dm_lib.model.families.linear import Additive, Curve
from dm_lib.model.task import Kind

_ROWS_FOR_KNOTS = 20_000
_TAIL = 0.002
_BENDS = 0.5  # a bend is penalised as a slope of twice its size would be


class Splines(Learner, frozen=True, tag="splines"):
    title = "Additive model"
    purpose = "Adds up a smooth curve for each column."
    assumes = "Each column has its own effect, of any smooth shape, whatever the other columns hold."
    suits = "Small or noisy tables, where it often beats trees, and cases where each effect must be shown."
    shortcomings = "It is blind to interactions, and stays level beyond the values that it has seen."
    group = "Readable"

    pieces: Annotated[
        int, Param("Pieces per curve", "1 gives a straight line.", 1, 30, tries=(1, 3, 6, 12))
    ] = 6
    penalty: Annotated[
        float,
        Param(
            "Penalty",
            "Higher gives flatter, straighter curves.",
            1e-6,
            1e6,
            tries=(0.3, 3.0, 10.0, 30.0, 100.0, 300.0),
        ),
    ] = 10.0

    @property
    def label(self) -> str:
        return self.title if self.pieces == type(self)().pieces else f"{self.pieces}-piece additive model"

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(500_000_000 // (features * self.pieces), rows)

    def fit(self, examples: Examples) -> Learned:
        shapes = [basis for n in range(len(examples.columns)) if (basis := self._basis(examples, n))]
        if not shapes:
            return constant(examples)
        # Single precision halves the time, and the penalty keeps the problem well conditioned.
        design = _design(shapes, examples.features, np.float32)
        weights, intercepts = ridge(design, examples, self.penalty)
        ends = np.cumsum([len(basis) for basis in shapes])[:-1].tolist()
        parts = [
            Additive(intercept, tuple(map(_summed, shapes, np.split(column, ends))))
            for intercept, column in zip(intercepts.tolist(), weights.T, strict=True)
        ]
        outputs = slice(None) if examples.many else 0
        return Learned(
            joined(parts), lambda x: (_design(shapes, x, float) @ weights + intercepts)[:, outputs]
        )

    def _basis(self, examples: Examples, feature: int) -> list[Curve]:
        """A straight line and a bend at each inner knot, all centred; and a step for gaps, if there are any."""
        column = bounded(examples.features[:_ROWS_FOR_KNOTS, feature])
        if not len(x := column[~np.isnan(column)]):
            return []
        knots = np.unique(np.quantile(x, np.linspace(_TAIL, 1 - _TAIL, self.pieces + 1), method="nearest"))
        knots = knots if len(knots) > 1 else np.unique([x.min(), x.max()])
        shapes, held = [], np.clip(x, knots[0], knots[-1])
        if (spread := held.std()) > 1e-100:
            # Two values keep their step of 1, or a rare level would escape the penalty.
            shapes.append(
                (knots - knots[0]) / (np.ptp(knots) if np.isin(held, knots[[0, -1]]).all() else spread)
            )
            shapes += [_BENDS * np.abs(knots - knot) / spread for knot in knots[1:-1]]
        centred = [values - np.interp(x, knots, values).mean() for values in shapes]
        basis = [Curve(feature, tuple(knots.tolist()), tuple(values.tolist()), 0.0) for values in centred]
        gaps = Curve(feature, tuple(knots.tolist()), (0.0,) * len(knots), 1.0)
        return basis + [gaps] * (len(x) < len(column))


def _design(shapes: list[list[Curve]], features: np.ndarray, precision: type) -> np.ndarray:
    curves = [curve for basis in shapes for curve in basis]
    design: np.ndarray = np.empty((len(curves), len(features)), precision)
    by_feature = np.ascontiguousarray(features.T)
    for row, curve in zip(design, curves, strict=True):
        row[:] = curve.of(by_feature[curve.feature])
    return design.T


def _summed(basis: list[Curve], weights: np.ndarray) -> Curve:
    values, missing = weights @ [c.values for c in basis], weights @ [c.missing for c in basis]
    return Curve(basis[0].feature, basis[0].knots, tuple(values.tolist()), float(missing))
