"""Rules that the user sets for a column. A missing value breaks none of them."""

from collections.abc import Iterable
from typing import Annotated, ClassVar

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.finding import Aspect, Finding
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Column, Relation
from dm_lib.core.words import listing, number
from dm_lib.profile.checks import rows_of


class Range(Settings, frozen=True, tag="range"):
    title: ClassVar[str] = "Range"
    aspect: ClassVar[Aspect] = "accuracy"

    column: Annotated[str, Param("Column", pick="numeric column")]
    low: Annotated[float | None, Param("Lowest allowed")] = None
    high: Annotated[float | None, Param("Highest allowed")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low is None and self.high is None:
            raise UserError("A range needs a limit. Give the lowest value, the highest, or both.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise UserError(f"The lowest value, {number(self.low)}, is above the highest. Swap them.")

    def demand(self) -> str:
        if self.low is None or self.high is None:
            return f"be at most {self.high:,.15g}" if self.low is None else f"be at least {self.low:,.15g}"
        return f"be from {self.low:,.15g} to {self.high:,.15g}"

    def breaches(self, column: Column) -> str:
        if not column.numeric:
            raise UserError(f"“{column.name}” does not hold numbers.")
        return f"CASE WHEN v < {sql.literal(self.low)} OR v > {sql.literal(self.high)} THEN n END"


class Allowed(Settings, frozen=True, tag="allowed"):
    title: ClassVar[str] = "Allowed values"
    aspect: ClassVar[Aspect] = "accuracy"

    column: Annotated[str, Param("Column", pick="column")]
    values: Annotated[tuple[str, ...], Param("Allowed values", "Letter case and spaces count.")] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.values:
            raise UserError("No value is allowed yet. Give at least one.")

    def demand(self) -> str:
        return f"be {listing(self.values, last='or')}"

    def breaches(self, column: Column) -> str:
        # As an integer, 1.7 would be rounded and would allow 2.
        type_ = "DOUBLE" if column.numeric else column.sql_type
        allowed = ", ".join(f"TRY_CAST({sql.literal(value)} AS {type_})" for value in self.values)
        return f"CASE WHEN NOT list_contains([{allowed}], v::{type_}) THEN n END"


class Unique(Settings, frozen=True, tag="unique"):
    title: ClassVar[str] = "Unique"
    aspect: ClassVar[Aspect] = "consistency"

    column: Annotated[str, Param("Column", pick="column")]

    def demand(self) -> str:
        return "not repeat"

    def breaches(self, column: Column) -> str:
        return "n - 1"


Rule = Range | Allowed | Unique
"""`demand` ends the sentence “It must …”. `breaches` is SQL for how many of the n rows of value v fail."""

RULES: tuple[type[Rule], ...] = (Range, Allowed, Unique)


def rule_text(rule: Rule) -> str:
    """`“age” must be from 18 to 100`."""
    return f"“{rule.column}” must {rule.demand()}"


def check_rules(db: Db, relation: Relation, rules: Iterable[Rule]) -> tuple[Finding, ...]:
    """A finding for each rule that is broken, or that cannot be checked on this table."""
    return tuple(finding for rule in rules if (finding := _check(db, relation, rule)))


def _check(db: Db, relation: Relation, rule: Rule) -> Finding | None:
    try:
        column = relation.column(rule.column)
        breaches = rule.breaches(column)
    except UserError as error:
        return Finding(
            code="rule-unchecked",
            severity="warning",
            aspect=rule.aspect,
            column=rule.column,
            message=f"The rule that {rule_text(rule)} could not be checked. {error}",
            why="A rule that is not checked protects nothing.",
            remedy="Change the rule or the column, or remove the rule.",
        )
    rows, broken, examples = db.row(f"""
        SELECT sum(n), sum(bad), min((-bad, v::VARCHAR), 3) FILTER (bad > 0)
        FROM (
            SELECT v, n, CASE WHEN v IS NOT NULL THEN {breaches} END AS bad
            FROM (SELECT {column.sql} AS v, count(*) AS n FROM {relation.sql} GROUP BY 1)
        )""")
    if not broken:
        return None
    shown = listing(value for _, value in examples)
    return Finding(
        code=f"rule-{rule.__struct_config__.tag}",
        severity="problem",
        aspect=rule.aspect,
        column=column.name,
        message=f"{rule_text(rule)}. This fails in {rows_of(broken, rows)}, with values such as {shown}.",
        why="The data contradicts what you know about it.",
        remedy="Correct those rows at the source, clean them in the recipe, or change the rule.",
    )
