"""Columns that are no leak by the rules, yet tell so much that they may be recorded afterwards."""

from collections.abc import Iterator, Sequence

import numpy as np

from dm_lib.core.words import percent
from dm_lib.profile.outcome import Outcome
from dm_lib.profile.sample import Variable

BINS = 20
DOMINANT_AUC = 0.8
DOMINANT_R2 = 0.75
MOST_DOMINANT = 3


def find_doubts(ranked: Sequence[Variable], outcome: Outcome) -> dict[str, str]:
    """Each such column, with the evidence as a sentence. The most informative come first in `ranked`."""
    dominant = dict(_dominant(ranked, outcome))
    if not outcome.names:
        return dominant
    return dominant | dict(_one_sided([v for v in ranked if v.name not in dominant], outcome))


def _dominant(ranked: Sequence[Variable], outcome: Outcome) -> Iterator[tuple[str, str]]:
    strengths = {v.name: outcome.strength(v.binned(BINS).codes) for v in ranked[: 2 * MOST_DOMINANT]}
    for name in sorted(strengths, key=lambda name: -strengths[name])[:MOST_DOMINANT]:
        strength = strengths[name]
        if strength < (DOMINANT_AUC if outcome.names else DOMINANT_R2):
            return
        if outcome.binary:
            yield name, f"“{name}” alone ranks the rows with an AUC of {strength:.2f}."
        elif outcome.many:
            yield name, f"“{name}” alone tells each class from the rest with a mean AUC of {strength:.2f}."
        else:
            yield name, f"“{name}” alone explains {percent(strength, 0)} of how the rows rank."


def _one_sided(variables: Sequence[Variable], outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Columns that are filled in for one class only, unless that is the commonest."""
    commonest = np.bincount(outcome.classes, outcome.weights).argmax()
    for v in variables:
        filled = np.nan_to_num(v.values) != 0 if v.column.numeric else ~np.isnan(v.values)
        rows = np.bincount(outcome.classes[filled], minlength=1)
        if rows.sum() >= 30 and rows.argmax() != commonest and rows.max() >= 0.999 * rows.sum():
            state = "filled in and not zero" if v.column.numeric else "filled in"
            side = "in its rarer class" if outcome.binary else f"“{outcome.names[int(rows.argmax())]}”"
            yield v.name, f"Wherever “{v.name}” is {state}, the target is {side}."
