"""Searching for the set of columns with which a quick model does best."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.params import Param
from dm_lib.core.words import count
from dm_lib.prepare.selection import quick
from dm_lib.prepare.selection.study import Selection, coded, standardised, verdict
from dm_lib.prepare.step import Fit, Plot, Training

CELLS = 1_000_000
PATIENCE = 5  # a search ends after this many steps that find nothing better
MOST_STEPS = 300

Subset = frozenset[int]
Merit = Callable[[Subset], float]


class SearchColumns(Selection, frozen=True, tag="search columns"):
    title = "Search for columns"
    purpose = "Add or remove columns one at a time, and keep the set on which a quick model validates best."

    method: Annotated[
        Literal["forward", "backward", "best-first"],
        Param("Search", "Forward adds, backward removes, and best-first can also go back on a choice."),
    ] = "forward"
    most: Annotated[int | None, Param("Most columns to keep", "Leave empty to let the search decide.", 1)] = (
        None
    )
    gain: Annotated[
        float,
        Param(
            "Least gain",
            "The cross-validated R² that a column must add to be worth it.",
            0,
            0.1,
            advanced=True,
        ),
    ] = 0.0005
    shortlist: Annotated[
        int,
        Param(
            "Shortlist",
            "Of more candidates, only this many, the best alone, are searched.",
            2,
            150,
            advanced=True,
        ),
    ] = 60

    def describe(self) -> str:
        columns = f"up to {count(self.most, 'column')}" if self.most else "columns"
        return f"Choose {columns} by {self.method} search"

    def fit(self, training: Training) -> Fit:
        pool = self.study_target(training, CELLS, even=True)
        if not pool.variables:
            return Fit()
        codes, parts = coded(pool), quick.parts(pool)
        targets = np.array([standardised(target) for target in pool.targets])
        listed = self._shortlisted(codes, targets, parts)
        validation = quick.CrossValidation(codes[listed], targets, parts)
        score = cache(lambda subset: validation.score(sorted(subset)))

        def merit(subset: Subset) -> float:
            return score(subset) - self.gain * len(subset)

        everything, most = frozenset(range(len(listed))), self.most or len(listed)
        path = _SEARCHES[self.method](everything, merit, most)
        best = max((subset for subset in path if len(subset) <= most), key=lambda s: (merit(s), -len(s)))

        worth = {n: round(score(best | {n}) - score(best - {n}), 6) + 0 for n in everything}
        figures: dict[int, float | None] = {
            listed[n]: worth[n] for n in sorted(everything, key=lambda n: (n not in best, -worth[n]))
        }
        notes = {n: f"not on the shortlist of {len(listed)}" for n in range(len(codes)) if n not in figures}
        curve = {len(subset): score(subset) for subset in sorted(path, key=score)}
        plot = Plot("The search’s path", "Columns", "Cross-validated R²", sorted(curve.items()), len(best))
        chosen = [listed[n] for n in best]
        return verdict(
            pool, "Gain in cross-validated R²", figures | dict.fromkeys(notes), chosen, notes, [plot]
        )

    def _shortlisted(self, codes: np.ndarray, targets: np.ndarray, parts: np.ndarray) -> list[int]:
        if len(codes) <= self.shortlist:
            return list(range(len(codes)))
        explained = np.zeros(len(codes))
        for target in targets:
            effects = quick.effects(codes, target, parts)
            explained += 2 * effects @ target - np.einsum("ij,ij->i", effects, effects)
        return sorted(np.argsort(-explained, kind="stable")[: self.shortlist].tolist())


def _stale(path: list[Subset], merit: Merit) -> bool:
    return len(path) - 1 - path.index(max(path, key=merit)) >= PATIENCE


def forward(everything: Subset, merit: Merit, most: int) -> list[Subset]:
    path: list[Subset] = []
    chosen: Subset = frozenset()
    while len(chosen) < most and chosen != everything and not (path and _stale(path, merit)):
        path.append(chosen := max((chosen | {n} for n in sorted(everything - chosen)), key=merit))
    return path


def backward(everything: Subset, merit: Merit, most: int) -> list[Subset]:
    path = [everything]
    while len(chosen := path[-1]) > 1 and not (len(chosen) <= most and _stale(path, merit)):
        path.append(max((chosen - {n} for n in sorted(chosen, reverse=True)), key=merit))
    return path


def best_first(everything: Subset, merit: Merit, most: int) -> list[Subset]:
    """Always go on from the best set seen and not yet tried, by adding or removing one column."""
    path: list[Subset] = []
    waiting = {frozenset([n]): merit(frozenset([n])) for n in sorted(everything)}
    while waiting and len(path) < MOST_STEPS and not (path and _stale(path, merit)):
        path.append(chosen := max(waiting, key=waiting.__getitem__))
        del waiting[chosen]
        neighbours = (chosen ^ {n} for n in sorted(everything))
        waiting |= {each: merit(each) for each in neighbours if 0 < len(each) <= most and each not in path}
    return path


_SEARCHES = {"forward": forward, "backward": backward, "best-first": best_first}
