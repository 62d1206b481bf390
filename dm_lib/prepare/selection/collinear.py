"""Dropping columns that the others already explain."""

from itertools import pairwise
from typing import Annotated

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.words import count, number
from dm_lib.prepare.selection.study import Selection, standardised, verdict
from dm_lib.prepare.step import Fit, Training
from dm_lib.profile.describe import LARGEST_VIF
from dm_lib.profile.sample import Variable

CELLS = 600_000
MOST_LEVELS = 20
MOST_TERMS = 1000  # a number or a date is one; text is one for each level but the commonest
RIDGE = 1e-9  # lets exact dependences be inverted


class DropCollinear(Selection, frozen=True, tag="drop collinear"):
    title = "Drop collinear columns"
    purpose = "Drop the column with the highest variance inflation factor (VIF), until all are under a limit."

    limit: Annotated[
        float, Param("VIF limit", "At 10, the other columns explain 90% of this one.", 1.01, 10_000)
    ] = 10.0

    def describe(self) -> str:
        return f"Drop columns until every VIF is under {number(self.limit)}"

    def fit(self, training: Training) -> Fit:
        pool = self.study(training, CELLS)
        terms = {n: _terms(variable) for n, variable in enumerate(pool.variables)}
        notes = {n: why for n, why in terms.items() if isinstance(why, str)}
        judged = {n: block for n, block in terms.items() if not isinstance(block, str)}
        _check_size(sum(map(len, judged.values())), len(pool))
        dropped, left = self._eliminate(judged) if judged else ({}, {})
        notes |= {n: "the others reproduce it" for n, vif in dropped.items() if vif == LARGEST_VIF}
        figures: dict[int, float | None] = {
            **dropped,
            **dict(sorted(left.items(), key=lambda pair: -pair[1])),
        }
        figures |= {n: None for n in terms if n not in judged}
        return verdict(pool, "Variance inflation", figures, terms.keys() - dropped.keys(), notes)

    def _eliminate(self, blocks: dict[int, np.ndarray]) -> tuple[dict[int, float], dict[int, float]]:
        """Each dropped column's VIF when it went, and each other's at the end."""
        terms = np.concatenate(list(blocks.values()), dtype=float)
        correlations = np.atleast_2d(np.corrcoef(terms)) + RIDGE * np.eye(len(terms))
        ends = pairwise(np.cumsum([0, *map(len, blocks.values())]))
        spans = {n: slice(*pair) for n, pair in zip(blocks, ends, strict=True)}
        inverse, dropped = np.linalg.inv(correlations), dict[int, float]()
        while True:
            factors = {n: _inflation(correlations[s, s], inverse[s, s]) for n, s in spans.items()}
            worst = max(factors, key=lambda n: (float(f"{factors[n]:.6g}"), n))  # of equals, the later goes
            if factors[worst] < self.limit:
                return dropped, factors
            dropped[worst], gone = factors[worst], spans.pop(worst)
            # What is left of the inverse is the inverse of what is left.
            inverse -= inverse[:, gone] @ np.linalg.solve(inverse[gone, gone], inverse[gone])


def _terms(variable: Variable) -> np.ndarray | str:
    """The column as rows of numbers, or else why it is not judged."""
    if variable.levels is None:
        terms = standardised(variable.values)[None]
    elif len(variable.levels) > MOST_LEVELS:
        return f"not judged, with over {MOST_LEVELS} levels"
    else:
        codes = variable.commonest(MOST_LEVELS + 1)
        terms = codes == np.arange(1, codes.max() + 1)[:, None]
    return terms if terms.any() else "not judged, since it never varies"


def _inflation(own: np.ndarray, inverse: np.ndarray) -> float:
    """1 ÷ (1 − R²). For text, R² is the mean of its levels' squared canonical correlations."""
    vif = inverse[0, 0] if len(own) == 1 else len(own) / np.trace(np.linalg.inv(inverse @ own))
    return float(min(vif, LARGEST_VIF))


def _check_size(terms: int, rows: int) -> None:
    if terms > MOST_TERMS:
        raise UserError(
            f"The candidates make {terms:,} numbers and levels, and VIF takes at most {MOST_TERMS:,}. "
            "Name fewer, or filter the columns first."
        )
    if rows < 2 * terms:
        raise UserError(
            f"With {count(rows, 'row')} for {terms:,} numbers and levels, every column would seem collinear. "
            "Name fewer candidates, or filter the columns first."
        )
