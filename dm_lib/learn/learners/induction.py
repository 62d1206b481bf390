"""An ordered list of rules by sequential covering: find the best rule, set its rows aside, and repeat."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.characteristics import Number
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.learn.tallies import ROWS, WEIGHT, Tallies, fewest_rows
from dm_lib.model.families.rules import Condition, Rule, RuleList
from dm_lib.model.task import Kind

_BANDS = 20
_MOST_FEATURES = 2000


class RuleInduction(Learner, frozen=True, tag="rules"):
    title = "Rule induction"
    purpose = "Finds a short list of if-then rules, the strongest first. The first rule that holds decides."
    assumes = "The rows of interest lie in a few pockets, each of which a few conditions describe."
    suits = "Selections that people apply or audit by hand, also when the positive class is rare."
    shortcomings = "It ranks in a few steps, and each rule must be read in the light of those above it."
    group = "Readable"

    rules: Annotated[int, Param("Most rules", "It stops sooner if no more are significant.", 1, 100)] = 20
    conditions: Annotated[int, Param("Most conditions in a rule", "", 1, 8, tries=(2, 3, 4))] = 3
    rule_share: Annotated[
        float,
        Param(
            "Smallest rule",
            "As a share of the training rows; never under five rows.",
            0,
            0.5,
            share=True,
            advanced=True,
            tries=(0.003, 0.01, 0.03),
        ),
    ] = 0.01
    significance: Annotated[
        float,
        Param(
            "Significance level",
            "Each condition must pass a test at this level, divided by the number of cuts tried.",
            0.0001,
            0.5,
            share=True,
            advanced=True,
            tries=(0.005, 0.05, 0.3),
        ),
    ] = 0.05

    @property
    def label(self) -> str:
        return self.title + ", one condition each" * (self.conditions == 1)

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(_MOST_FEATURES, features, "features")

    def fit(self, examples: Examples) -> Learned:
        search = _Search.of(examples, fewest_rows(self.rule_share, examples), self.significance)
        left, rules = np.arange(len(examples)), list[Rule]()
        while len(rules) < self.rules:
            conditions, covered = search.rule(left, self.conditions)
            if not conditions:
                break
            rules.append(Rule(conditions, search.tallies.value(covered)))
            left = np.setdiff1d(left, covered, assume_unique=True)
        return Learned(RuleList(tuple(rules), search.tallies.value(left)))


# A rule's worth is its excess over the rows that are left, times its weight to this power. At 0.5 that is a
# z-score; less favours purer rules, which leave more steps to rank by.
_BREADTH = 0.25


@dataclass(frozen=True)
class _Search:
    tallies: Tallies
    bins: np.ndarray
    options: list[Condition]
    admitted: list[np.ndarray]
    """For each feature, which of its bins each of its options admits."""
    fewest: int
    log_level: float

    @classmethod
    def of(cls, examples: Examples, fewest: int, significance: float) -> "_Search":
        bins, options, admitted = np.empty(examples.features.T.shape, np.uint8), [], []
        for n, column in enumerate(examples.columns):
            banded = Number(column.name, n).banded(examples, _BANDS)
            bins[n] = banded.bins(examples.features)
            own = _options(banded, bool((bins[n] == banded.size - 1).any()))
            typical = np.array([*banded.edges, np.inf, *[np.nan] * (_BANDS - len(banded.edges))])
            admitted.append(np.array([each.admits(typical) for each in own], float).reshape(-1, _BANDS + 1))
            options += own
        cuts = max(1, len(options) // 2)  # the two sides of a cut are one test
        return cls(Tallies.of(examples), bins, options, admitted, fewest, math.log(significance / cuts))

    def rule(self, left: np.ndarray, most: int) -> tuple[tuple[Condition, ...], np.ndarray]:
        """Conditions and the rows that meet them. Each is significant, and makes the rule worth more."""
        rows, conditions, worth = left, list[Condition](), 0.0
        start = self.tallies.each[:, left].sum(axis=1)
        while len(conditions) < most and len(rows) >= 2 * self.fewest:
            self.tallies.examples.tick()
            tables = self.tallies.by(self.bins, _BANDS + 1, rows)
            met = np.concatenate([own @ table for own, table in zip(self.admitted, tables, strict=True)])
            sides = np.stack([met, tables[0].sum(axis=0) - met], axis=1)
            able = np.flatnonzero((sides[..., ROWS] >= self.fewest).all(axis=1))
            able = able[self.tallies.log_p(sides[able]) <= self.log_level]
            worths = self._worth(met[able], start)
            if worths.max(initial=0) <= worth:
                break
            worth, best = worths.max(), self.options[able[worths.argmax()]]
            conditions.append(best)
            rows = rows[best.admits(self.tallies.examples.features[rows, best.feature])]
        return tuple(conditions), rows

    def _worth(self, met: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Rules seek the positive class or large amounts; of many classes, whichever stands out most."""
        examples = self.tallies.examples
        sought = slice(2, None) if examples.many else slice(3, 4) if examples.classes else slice(2, 3)
        usual = start[sought] / start[WEIGHT]
        spread = np.sqrt(np.maximum(usual * (1 - usual), 1e-12)) if examples.many else 1
        excess = (met[:, sought] / met[:, [WEIGHT]] - usual) / spread
        return np.asarray(excess.max(axis=1) * met[:, WEIGHT] ** _BREADTH)


def _options(banded: Number, has_gaps: bool) -> list[Condition]:
    """Either side of each edge. Gaps may join either side, or stand alone."""
    bounds: list[tuple[float | None, float | None]] = [(None, edge) for edge in banded.edges]
    bounds += [(edge, None) for edge in banded.edges]
    options = [Condition(banded.feature, *each, gap) for gap in {False, has_gaps} for each in bounds]
    return options + [Condition(banded.feature), *Condition(banded.feature).opposite] * has_gaps
