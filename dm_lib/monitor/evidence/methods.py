"""Evidently's own drift tests, one of which can take the place of our rule for a column."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from msgspec import structs

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import ROW, Relation
from dm_lib.core.words import listing, number
from dm_lib.monitor.drift import MIN_ROWS, SEVERE_PSI, ColumnDrift, Tested
from dm_lib.monitor.evidence import engine
from dm_lib.monitor.reference import ColumnReference

if TYPE_CHECKING:
    import pandas as pd

RULE = "rule"  # stands for our own, where a method is asked for
MAX_VALUES = 1_000_000

_EAGER = "A p-value flags harmless changes in a large batch, and at 0.05 one unchanged batch in 20 alarms."
_NOISY = "A distance ignores the batch’s size, so a batch of a few hundred rows often alarms by chance."
_BINNED = "Its bins are of equal width and span both sides, so one outlier can hide any drift."


@dataclass(frozen=True)
class Method:
    """`name`, `threshold` and `fires` are Evidently's. A method that fires under its threshold gives a p-value."""

    name: str
    title: str
    suits: Literal["numbers", "levels", "two levels", "any"]
    threshold: float
    fires: Literal["under", "at most", "over", "at least"]
    quirk: str = ""
    highest: float = math.inf

    @property
    def is_p_value(self) -> bool:
        return self.fires in ("under", "at most")

    def rule(self, threshold: float) -> str:
        return f"{self.fires} {number(threshold)}"

    def condition(self, threshold: float) -> str:
        return f"the {self.title} is {self.rule(threshold)}"

    def direction(self, threshold: float) -> str:
        way = "higher" if self.is_p_value else "lower"
        return f"Drift is detected when {self.condition(threshold)}, so a {way} threshold alarms more often."

    def cautions(self, column: ColumnReference) -> list[str]:
        binned = column.numeric and self.suits == "any"
        kind = _EAGER if self.is_p_value else _NOISY
        return [kind, *[_BINNED] * binned, *filter(None, [self.quirk]), "Missing values are left out."]

    def check(self, threshold: float) -> None:
        highest = min(self.highest, 1 if self.is_p_value else math.inf)
        if not 0 < threshold < highest:
            bounds = "above 0" + f" and under {number(highest)}" * math.isfinite(highest)
            raise UserError(f"The {self.title} cannot have a threshold of {threshold:g}. Give one {bounds}.")


METHODS = {
    method.name: method
    for method in (
        Method("ks", "Kolmogorov–Smirnov p-value", "numbers", 0.05, "at most"),
        Method("anderson", "Anderson–Darling p-value", "numbers", 0.1, "under",
               "Its p-value is never below 0.001 or above 0.25.", 0.25),
        Method("t_test", "t-test p-value", "numbers", 0.05, "under", "It sees only a change in the mean."),
        Method("mannw", "Mann–Whitney p-value", "numbers", 0.05, "under",
               "Evidently runs it one-sided: it sees values rise, and never fall."),
        Method("wasserstein", "normed Wasserstein distance", "numbers", 0.1, "at least"),
        Method("ed", "energy distance", "numbers", 0.1, "over",
               "It grows with the column’s units, so the default threshold may be far too low or high."),
        Method("chisquare", "chi-square p-value", "levels", 0.05, "under",
               "It takes the reference’s shares as exact, and one row with a new level makes it 0."),
        Method("z", "Z-test p-value", "two levels", 0.05, "under"),
        Method("psi", "PSI on Evidently’s bins", "any", 0.1, "at least"),
        Method("jensenshannon", "Jensen–Shannon distance", "any", 0.1, "at least", highest=math.sqrt(math.log(2))),
        Method("kl_div", "Kullback–Leibler divergence", "any", 0.1, "at least"),
        Method("hellinger", "Hellinger distance", "any", 0.1, "at least", highest=1),
    )
}  # fmt: skip


def suitable(column: ColumnReference) -> list[Method]:
    """None for a column that the reference has no values in, since Evidently drops those that are missing."""
    if not any(column.counts[:-1]):
        return []
    two = len(column.levels + column.rare_levels) == 2
    kinds = {"any", "numbers"} if column.numeric else {"any", "levels", *["two levels"] * two}
    return [method for method in METHODS.values() if method.suits in kinds]


def method_for(column: ColumnReference, name: str) -> Method:
    offered = {method.name: method for method in suitable(column)}
    if not offered:
        raise UserError(f"“{column.name}” is empty in the reference, so only our rule can test it.")
    if not (method := offered.get(name.strip().lower())):
        choices = listing([RULE, *offered], "or", len(METHODS))
        raise UserError(f"“{name}” is not a test for “{column.name}”. Choose {choices}.")
    return method


def retest(
    db: Db, column: ColumnDrift, method: Method, threshold: float, reference: Relation, batch: Relation
) -> ColumnDrift:
    """The column as Evidently's test judges it. Our rule stands if there is too little to test.

    Both relations carry ROW. The checks for a broken feed are left as they are.
    """
    (before, had), (after, has) = (_values(db, rows, column.name) for rows in (reference, batch))
    enough = had and has and sum(column.counts) >= MIN_ROWS
    value, drifted = _run(method, threshold, before, after) if enough else (None, False)
    tested = Tested(
        method=method.name,
        threshold=threshold,
        value=value,
        by_rule=column.drifted,
        sample=MAX_VALUES if max(had, has) > MAX_VALUES else None,
    )
    if value is None:
        return structs.replace(column, tested=tested)
    change = column.change if structs.replace(column, drifted=drifted and column.drifted).changed else ""
    if drifted and not change:
        change = f"its {method.title} is {number(value)}, which is {method.rule(threshold)}"
    severe = drifted and column.psi >= SEVERE_PSI
    return structs.replace(column, tested=tested, drifted=drifted, severe=severe, change=change)


def _values(db: Db, rows: Relation, name: str) -> tuple[pd.Series, int]:
    """The values that are not missing, or a repeatable sample of them; and how many there are."""
    if not (column := rows.find(name)):
        return db.frame("SELECT 0 AS x LIMIT 0")["x"], 0
    present = f"{rows.sql} WHERE {column.sql} IS NOT NULL"
    total = db.value(f"SELECT count(*) FROM {present}")
    sample = f"ORDER BY hash({ROW}) LIMIT {MAX_VALUES}" * (total > MAX_VALUES)
    return db.frame(f"SELECT {column.plain_sql} AS x FROM {present} {sample}")["x"], total


def _run(method: Method, threshold: float, before: pd.Series, after: pd.Series) -> tuple[float | None, bool]:
    engine.load()
    from evidently import ColumnType
    from evidently.legacy.calculations.stattests import get_stattest

    kind = ColumnType.Numerical if before.dtype == float else ColumnType.Categorical
    with warnings.catch_warnings(action="ignore"):
        try:
            found = get_stattest(before, after, kind, method.name)(before, after, kind, threshold)
        except (ValueError, IndexError):  # how SciPy and NumPy refuse values that are all alike
            return None, False
    value = float(found.drift_score)
    return (value, bool(found.drifted)) if math.isfinite(value) else (None, False)
