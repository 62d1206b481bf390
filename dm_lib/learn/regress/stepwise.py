"""Choosing inputs one at a time by AIC or SBC. An input's features enter and leave together.

Refitting for every possible move is what makes selection slow. So the curvature of the present fit estimates
each move, as score and Wald tests do, and only those that might be the best are refitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.learn.characteristics import by_input
from dm_lib.learn.regress.design import Design
from dm_lib.learn.regress.likelihood import Criterion, Likelihood

_DOUBT = 0.25  # how far off an estimated change of deviance may be, as a share of itself
_CLOSE_ENOUGH = 1e-3


@dataclass(frozen=True)
class Stage:
    """A model on the way, and the move that led to it."""

    move: str
    inputs: frozenset[str]
    places: list[int]
    coefficients: np.ndarray
    value: float


def select(design: Design, method: str, criterion: Criterion) -> list[Stage]:
    """Every stage from the start. The last one is chosen, since no move improves on it."""
    search = _Search(design, criterion)
    stages = [search.fitted("Start", frozenset(search.groups if method == "backward" else ()), None)]
    while better := search.best_move(stages[-1], method):
        stages.append(better)
    return stages


class _Search:
    def __init__(self, design: Design, criterion: Criterion) -> None:
        self.groups, self._design, self._criterion = by_input(design.examples), design, criterion
        self._whole = Likelihood.of(design, range(len(design.centre)))
        self._constant = self._whole.information(self._whole.zeros) if self._whole.linear else None

    def fitted(self, move: str, inputs: frozenset[str], last: Stage | None) -> Stage:
        self._design.examples.tick()
        places = self._places(inputs)
        columns = _columns(places)
        likelihood = self._whole.only(columns)
        if self._constant is None:
            start = self._spread(last)[columns] if last else likelihood.zeros
            best = likelihood.maximum(min(start, likelihood.zeros, key=likelihood.misfit), _CLOSE_ENOUGH)
        else:
            curvature = self._constant[np.ix_(columns, columns)]
            best = np.linalg.solve(curvature, likelihood.slope(likelihood.zeros))[:, None]
        return Stage(move, inputs, places, best, likelihood.criterion(self._criterion, best))

    def best_move(self, stage: Stage, method: str) -> Stage | None:
        best = stage
        for hope, name in sorted(self._hopes(stage, method)):
            if stage.value + hope >= best.value:
                break
            move = f"{'Remove' if name in stage.inputs else 'Add'} {name}"
            tried = self.fitted(move, stage.inputs ^ {name}, stage)
            best = tried if tried.value < best.value - 1e-6 else best
        return None if best is stage else best

    def _hopes(self, stage: Stage, method: str) -> list[tuple[float, str]]:
        """For each input that may move, a hopeful estimate of the change in the criterion."""
        whole, now, held = self._whole, self._spread(stage), self._cells(_columns(stage.places))
        curvature = whole.information(now) if self._constant is None else self._constant
        inverse, slope = np.linalg.inv(curvature[np.ix_(held, held)]), whole.slope(now)
        dispersion, hopes = whole.dispersion(now), []
        for name in self.groups:
            leaving = name in stage.inputs
            if method == ("forward" if leaving else "backward"):
                continue
            places = self._places(stage.inputs - {name}) if leaving else self._extended(stage, name)
            more = len(places) - len(stage.places)
            if leaving:
                gone = np.flatnonzero(np.isin(held, self._cells(_columns(places)), invert=True))
                change = _quadratic(inverse[np.ix_(gone, gone)], now.ravel()[held[gone]])
                # Where another input can stand in for features that leave, only a refit tells.
                change *= set(places) <= set(stage.places)
            elif more > 0 and len(places) < len(whole.x) // 2:
                new = self._cells(_columns(places)[-more:])
                shared = curvature[np.ix_(new, held)]
                change = -_quadratic(curvature[np.ix_(new, new)] - shared @ inverse @ shared.T, slope[new])
            else:
                continue
            charged = whole.charge(self._criterion) * more * now.shape[1]
            hopes.append((self._hopeful(change / dispersion) + charged, name))
        return hopes

    def _hopeful(self, change: float) -> float:
        if not self._whole.linear:
            return change - _DOUBT * abs(change) - 1
        rows = len(self._whole.x)  # for least squares the estimate is exact
        return float(rows * np.log(max(1 + change / rows, 1e-30)))

    def _places(self, inputs: frozenset[str]) -> list[int]:
        return self._design.estimable(n for name in inputs for n in self.groups[name])

    def _extended(self, stage: Stage, name: str) -> list[int]:
        return self._design.estimable(self.groups[name], stage.places)

    def _spread(self, stage: Stage) -> np.ndarray:
        """The stage's coefficients, with zeros for the features that it lacks."""
        coefficients = self._whole.zeros
        coefficients[_columns(stage.places)] = stage.coefficients
        return coefficients

    def _cells(self, columns: Sequence[int]) -> np.ndarray:
        """Where these columns' coefficients are, in row order."""
        outputs = self._whole.y.shape[1]
        return np.ravel(np.add.outer(np.multiply(columns, outputs), np.arange(outputs)))


def _columns(places: Sequence[int]) -> list[int]:
    return [0, *(place + 1 for place in places)]


def _quadratic(matrix: np.ndarray, vector: np.ndarray) -> float:
    return float(vector @ np.linalg.lstsq(matrix, vector)[0])
