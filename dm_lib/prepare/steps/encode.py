"""Turning categories into numbers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Lookup, Ref, call, flag, to_sql
from dm_lib.core.params import Param
from dm_lib.core.table import DRAW, OUTCOME, RESERVED_NAMES, Column, unique_names
from dm_lib.core.words import count, listing, percent
from dm_lib.prepare.step import Fit, Output, Stage, Step, Training, Transform

PARTS = 5  # training rows get the target rates of the other parts
PRIOR_ROWS = 20  # a level's rate is pulled towards the overall rate as if by this many rows
MOST_RATED_LEVELS = 10_000

Level = str | float | None


@dataclass(frozen=True)
class _Tally:
    """Rows and summed outcomes of one level, in each part of the training rows."""

    rows: list[int]
    hits: list[float]

    def without(self, part: int | None) -> tuple[int, float]:
        if part is None:
            return sum(self.rows), sum(self.hits)
        return sum(self.rows) - self.rows[part], sum(self.hits) - self.hits[part]


class Encode(Step, frozen=True, tag="encode"):
    title = "Encode"
    purpose = (
        "Turn categories into numbers: a 0/1 column for each frequent level (one-hot), or one column with "
        "each level's smoothed target rate, which training rows get out-of-fold."
    )
    group = "Construct"
    stage = Stage.ENCODE

    columns: Annotated[
        tuple[str, ...], Param("Columns", "Leave empty for every text column.", pick="column")
    ] = ()
    method: Annotated[
        Literal["one-hot", "target rate", "automatic"],
        Param("Method", "Automatic is one-hot when all the levels fit, otherwise the target rate."),
    ] = "automatic"
    levels: Annotated[
        int, Param("Most one-hot levels", "Rarer and unseen levels get 0 everywhere.", 1, 200, advanced=True)
    ] = 20
    ignore_case: Annotated[bool, Param("Ignore letter case and outer spaces", advanced=True)] = True

    def describe(self) -> str:
        how = {"one-hot": "One-hot encode", "target rate": "Target-encode", "automatic": "Encode"}
        return f"{how[self.method]} {listing(self.columns, most=4) or 'every text column'}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, lambda column: column.type == "text")
        if dates := [column.name for column in columns if column.temporal]:
            raise UserError(f"Dates are not categories. Take {listing(dates)} out of the Encode step.")
        taken = [*training.rows.names, *RESERVED_NAMES]
        outputs, for_training, drops, learned = [], [], [], {}
        for column, tallies in zip(columns, self._count(training, columns), strict=True):
            if self.method == "one-hot" or (self.method == "automatic" and len(tallies) <= self.levels):
                made = self._one_hot(column, list(tallies), taken)
                taken += [output.column.name for output in made]
                outputs += made
                for_training += made
                drops.append(column.name)
                learned[column.name] = f"{count(len(tallies), 'level')} became {count(len(made), 'column')}"
            else:
                rate, rates = Column(column.name, "number"), self._rates(column, tallies)
                outputs.append(Output(rate, rates))
                for_training.append(Output(rate, self._out_of_fold_rates(column, tallies)))
                span = " to ".join(percent(end(rates.values, default=rates.default)) for end in (min, max))
                learned[column.name] = f"{count(len(tallies), 'level')} became rates from {span}"
        dropped = tuple(drops)
        return Fit(Transform(tuple(outputs), dropped), learned, Transform(tuple(for_training), dropped))

    def _level(self, column: Column) -> Expr:
        """The value that is matched. A missing text is the empty one, and so a level like any other."""
        if column.numeric:
            return Ref(column.name)
        return call(
            "coalesce", call("tidy", Ref(column.name)) if self.ignore_case else Ref(column.name), Const("")
        )

    def _count(self, training: Training, columns: list[Column]) -> list[dict[Level, _Tally]]:
        """Each column's levels, the most frequent first, from one pass over the rows."""
        if not columns:
            return []
        levels = ", ".join(f"{to_sql(self._level(column))}::VARCHAR" for column in columns)
        counts = training.db.rows(f"""
            SELECT position, level, part, count(*), sum({OUTCOME}) FROM (
                SELECT unnest(range({len(columns)})) AS position, unnest([{levels}]) AS level,
                       {DRAW} % {PARTS} AS part, {OUTCOME}
                FROM {training.rows.sql})
            GROUP BY position, level, part
            ORDER BY position, sum(count(*)) OVER (PARTITION BY position, level) DESC, level""")
        tallies: list[dict[Level, _Tally]] = [
            defaultdict(lambda: _Tally([0] * PARTS, [0.0] * PARTS)) for _ in columns
        ]
        for position, level, part, rows, hits in counts:
            tally = tallies[position][float(level) if level and columns[position].numeric else level]
            tally.rows[part], tally.hits[part] = rows, hits
        return tallies

    def _one_hot(self, column: Column, levels: list[Level], taken: Iterable[str]) -> list[Output]:
        # Of two levels, the second says nothing that the first does not.
        kept = levels[: 1 if len(levels) == 2 else self.levels]
        names = unique_names([f"{column.name} = {_spell(level)}" for level in kept], taken)
        value = self._level(column)
        tests = [call("is_null", value) if k is None else call("equals", value, Const(k)) for k in kept]
        return [Output(Column(name, "number"), flag(test)) for name, test in zip(names, tests, strict=True)]

    def _rates(self, column: Column, tallies: dict[Level, _Tally], without: int | None = None) -> Lookup:
        counts = {level: tally.without(without) for level, tally in tallies.items()}
        overall = sum(hits for _, hits in counts.values()) / max(1, sum(rows for rows, _ in counts.values()))
        rates = {
            level: (hits + PRIOR_ROWS * overall) / (rows + PRIOR_ROWS)
            for level, (rows, hits) in list(counts.items())[:MOST_RATED_LEVELS]
            if level is not None and rows
        }
        return Lookup(self._level(column), tuple(rates), tuple(rates.values()), overall)

    def _out_of_fold_rates(self, column: Column, tallies: dict[Level, _Tally]) -> Expr:
        expr: Expr = self._rates(column, tallies, without=0)
        for part in range(1, PARTS):
            in_part = call("equals", call("remainder", Ref(DRAW), Const(PARTS)), Const(part))
            expr = If(in_part, self._rates(column, tallies, without=part), expr)
        return expr


def _spell(level: Level) -> str:
    return f"{level:.15g}" if isinstance(level, float) else level or "(missing)"
