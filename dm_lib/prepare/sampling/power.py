"""How many rows a question needs. Every test is two-sided."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated, ClassVar, get_args

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.words import count, number, percent

MOST_ROWS = 10**10
_z = NormalDist().inv_cdf


@dataclass(frozen=True)
class SampleSize:
    groups: tuple[int, ...]
    sentence: str

    @property
    def rows(self) -> int:
        return sum(self.groups)


class _Comparison(Settings, frozen=True, kw_only=True):
    title: ClassVar[str]

    power: Annotated[
        float, Param("Power", "The chance of finding the difference if it is there.", 0.5, 0.999, share=True)
    ] = 0.8
    significance: Annotated[
        float,
        Param("Significance level", "The chance of finding one that is not.", 0.0001, 0.2, share=True),
    ] = 0.05
    ratio: Annotated[
        float, Param("Second group’s size ÷ the first’s", "1 for equal groups.", 0.01, 100, advanced=True)
    ] = 1.0

    def _answer(self, first: float, aim: str) -> SampleSize:
        if first > MOST_ROWS:
            raise UserError(f"So small a difference needs over {MOST_ROWS:,} rows. Look for a larger one.")
        a, b = (max(2, math.ceil(round(rows, 6))) for rows in (first, first * self.ratio))
        groups = (
            f"{a:,} rows in each group"
            if a == b
            else f"{a:,} rows in the first group and {b:,} in the second"
        )
        return SampleSize(
            (a, b),
            f"To {aim} with {percent(self.power)} power at the {percent(self.significance, 2)} significance "
            f"level, you need {groups}, {a + b:,} in all.",
        )


class TwoRates(_Comparison, frozen=True, tag="two rates"):
    title = "Detect a difference between two rates"

    first: Annotated[float, Param("First group’s rate", "", 0.00001, 0.99999, share=True)] = 0.05
    second: Annotated[float, Param("Second group’s rate", "", 0.00001, 0.99999, share=True)] = 0.06

    def size(self) -> SampleSize:
        """By the z test with a pooled variance and no continuity correction."""
        p, q = self.first, self.second
        if p == q:
            raise UserError("The two rates are equal. Give the smallest difference that would matter.")
        pooled = (p + q * self.ratio) / (1 + self.ratio)
        if_same = math.sqrt(pooled * (1 - pooled) * (1 + 1 / self.ratio))
        if_different = math.sqrt(p * (1 - p) + q * (1 - q) / self.ratio)
        rows = ((_z(1 - self.significance / 2) * if_same + _z(self.power) * if_different) / (p - q)) ** 2
        return self._answer(rows, f"tell a rate of {percent(p, 3)} from one of {percent(q, 3)}")


class TwoMeans(_Comparison, frozen=True, tag="two means"):
    title = "Detect a difference between two means"

    difference: Annotated[float, Param("Difference", "The smallest that would matter.")] = 5.0
    deviation: Annotated[float, Param("Standard deviation", "Within each group.", 0)] = 20.0

    def size(self) -> SampleSize:
        """By Student's t test."""
        from scipy.stats import nct, t

        if not (self.difference and self.deviation):
            raise UserError("The difference and the standard deviation cannot be 0. Give a value for each.")
        effect = min(abs(self.difference) / self.deviation, 1000)

        def enough(first: int) -> bool:
            freedom = first * (1 + self.ratio) - 2
            critical = t.isf(self.significance / 2, freedom)
            shift = effect * math.sqrt(first * self.ratio / (1 + self.ratio))
            # SciPy's lower tail can be NaN far out, where it is nothing.
            tails = (nct.sf(critical, freedom, shift), nct.sf(critical, freedom, -shift))
            return not sum(tail for tail in tails if not math.isnan(tail)) < self.power

        fewest = most = math.ceil(max(2, 2 / self.ratio))
        while most <= MOST_ROWS and not enough(most):
            most *= 2
        aim = f"find a difference of {number(abs(self.difference))} (standard deviation {number(self.deviation)})"
        return self._answer(bisect_left(range(most), True, fewest, key=enough), aim)


class OneRate(Settings, frozen=True, tag="one rate"):
    title: ClassVar[str] = "Estimate a rate within a margin"

    rate: Annotated[
        float,
        Param("Expected rate", "If you cannot guess, 50% is the safe choice.", 0.00001, 0.99999, share=True),
    ] = 0.5
    margin: Annotated[
        float, Param("Margin", "In percentage points, either way.", 0.00001, 0.5, share=True)
    ] = 0.03
    confidence: Annotated[float, Param("Confidence", "", 0.5, 0.9999, share=True)] = 0.95
    population: Annotated[
        int | None, Param("Population", "Leave empty if it is very large or unknown.", 1, MOST_ROWS)
    ] = None

    def size(self) -> SampleSize:
        """By the normal approximation, with the finite population correction."""
        needed = _z((1 + self.confidence) / 2) ** 2 * self.rate * (1 - self.rate) / self.margin**2
        if self.population:
            needed /= 1 + (needed - 1) / self.population
        rows = max(1, math.ceil(round(needed, 6)))
        return SampleSize(
            (rows,),
            f"To estimate a rate near {percent(self.rate, 3)} within ±{number(100 * self.margin)} percentage "
            f"points with {percent(self.confidence, 2)} confidence, you need {count(rows, 'row')}"
            f"{f' of the {self.population:,}' if self.population else ''}.",
        )


AnyQuestion = TwoRates | TwoMeans | OneRate
QUESTIONS: tuple[type[AnyQuestion], ...] = get_args(AnyQuestion)
