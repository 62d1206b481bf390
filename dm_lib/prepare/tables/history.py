"""Features from the transactions before each record's cut-off."""

import datetime as dt
from collections.abc import Sequence
from itertools import chain
from itertools import count as counting
from typing import Annotated

from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.formula import parser
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Column, Relation
from dm_lib.core.words import count, percent
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.keys import present
from dm_lib.prepare.tables.ledger import CONDITION, CUTOFF, DATE, FIXED, KEY, TABLE, TO, Ledger, line_up
from dm_lib.prepare.tables.levels import check_levels, commonest, level_of, position, still_hold
from dm_lib.prepare.tables.queries import Cell, column_of, slug, stored, total, uniquely_named
from dm_lib.prepare.tables.timeline import AS_OF, MAX_DAYS

MAX_LEVELS = 50  # each is a bit of one BIGINT
MAX_WINDOWS = 24
_BEFORE = "day < cutoff"


class History(TableStep, frozen=True, tag="history"):
    title = "History"
    purpose = "Add recency, frequency and amounts, from only the transactions before each row's cut-off."

    table: Annotated[str, TABLE]
    key: Annotated[str, KEY]
    date: Annotated[str, DATE]
    cutoff: Annotated[str | None, CUTOFF] = AS_OF
    fixed: Annotated[dt.date | None, FIXED] = None
    amount: Annotated[
        str,
        Param("Amount", "A column or a formula, such as Quantity * UnitPrice. May be empty.", formula=True),
    ] = ""
    condition: Annotated[str, CONDITION] = ""
    order: Annotated[
        str | None,
        Param(
            "Order number",
            "Rows that share it are one order. Leave empty to count rows.",
            pick="column",
            of="table",
        ),
    ] = None
    windows: Annotated[
        tuple[int, ...], Param("Windows (days)", "Recent periods to count separately.", low=1, high=MAX_DAYS)
    ] = (30, 90, 365)
    category: Annotated[
        str | None,
        Param("Category", "Its commonest values get their own columns.", pick="category column", of="table"),
    ] = None
    top: Annotated[int, Param("Number of categories", low=1, high=MAX_LEVELS, advanced=True)] = 5
    levels: Annotated[
        tuple[str, ...],
        Param("Categories", "Found once and then kept. Clear them to look again.", advanced=True),
    ] = ()
    to: Annotated[str | None, TO] = None
    prefix: Annotated[
        str, Param("Start the new names with", "Filled in if the plain names are taken.", advanced=True)
    ] = ""
    found_in: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_levels(self.levels, MAX_LEVELS)
        if len(self.windows) > MAX_WINDOWS:
            raise UserError(f"There are {len(self.windows):,} windows. Keep {MAX_WINDOWS} at most.")

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table,)

    @property
    def keeps_rows(self) -> bool:
        return True

    def describe(self) -> str:
        cutoff = self.fixed or f"“{self.cutoff}”"
        where = f", where {' '.join(self.condition.split())}" * bool(self.condition.strip())
        return f"Add the history of each “{self.key}” in “{self.table}” before {cutoff}{where}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        ledger = line_up(self, rows, setting)
        stale = ledger.timeline.check_reaches(ledger.latest, setting) if ledger.latest else []
        level, levels = self._levels(ledger, setting)
        place = position(level, levels) if levels else "0"
        features, query = self._features(ledger, place, levels)
        findings = stored(setting.db, query)
        prefix = self.prefix if setting.scoring else self._free_prefix(features, ledger.rows)
        notes, warnings = self._report(ledger, findings, setting)
        cutoff = None if self.fixed else self.cutoff
        settled = replace(self, cutoff=cutoff, levels=levels, found_in=self.category or "", prefix=prefix)
        result = ledger.extended(_prefixed(features, prefix), findings)
        return Applied(
            result, (*notes, *ledger.timeline.notes), (*ledger.warnings, *stale, *warnings), settled
        )

    def _report(self, ledger: Ledger, findings: str, setting: Setting) -> tuple[list[str], list[str]]:
        records, usable, active, earliest = setting.db.row(
            "SELECT count(*), count(id), count(recency), min(cutoff) "
            f"FROM {ledger.records} LEFT JOIN {findings} USING (id)"
        )
        share = percent(active / max(records, 1))
        notes = [f"{active:,} of {count(records, 'row')} ({share}) have a transaction before the cut-off."]
        if active and 0 < (span := (earliest - ledger.timeline.days[0]).days) < max(self.windows, default=0):
            notes.append(
                f"Only {count(span, 'day')} of data precede {earliest}, so longer windows are cut short."
            )
        warnings = []
        if usable < records:
            gaps = count(records - usable, "row")
            warnings.append(f"The history is missing in {gaps} with no “{self.key}” or no cut-off.")
        if usable and not active:
            warnings.append(f"No row has a transaction in “{self.table}” before its cut-off.")
        return notes, warnings

    def _levels(self, ledger: Ledger, setting: Setting) -> tuple[str, tuple[str, ...]]:
        if not self.category:
            return "NULL", ()
        level = level_of(column_of(ledger.other, self.table, self.category))
        if still_hold(self.levels, self.found_in, self.category, setting):
            return level, self.levels
        return level, commonest(setting.db, "level", ledger.pairs(_BEFORE, level=level), self.top)

    def _features(self, ledger: Ledger, place: str, levels: Sequence[str]) -> tuple[list[Cell], str]:
        """The new columns, and the query of findings that they read."""
        windows = [("total", "true"), *((f"{days}d", f"age <= {days}") for days in sorted(set(self.windows)))]
        slices = [*windows, *((slug(level), f"places & {1 << n} > 0") for n, level in enumerate(levels, 1))]
        places = f"coalesce(1::BIGINT << {place}, 0)"
        features = [
            Cell(Column("recency_days", "integer"), "f.recency"),
            Cell(Column("tenure_days", "integer"), "f.tenure"),
        ]
        counts = [f"count(CASE WHEN {test} THEN 1 END) AS n{n}" for n, (_, test) in enumerate(slices)]
        features += [
            _or_zero(Column(f"orders_{name}", "integer"), f"f.n{n}") for n, (name, _) in enumerate(slices)
        ]
        sums, amount = [], "NULL"
        if self.amount.strip():
            amount = self._amount(ledger.other)
            sums = [f"coalesce({total('amount', test)}, 0) AS s{n}" for n, (_, test) in enumerate(slices)]
            features += [
                _or_zero(Column(f"amount_{name}", "number"), f"f.s{n}") for n, (name, _) in enumerate(slices)
            ]
            features.append(Cell(Column("amount_per_order", "number"), sql.finite("f.s0 / f.n0")))

        lines = ledger.pairs(_BEFORE, amount=amount, places=places)
        totals = ["id", "min(age) AS recency", "max(age) AS tenure", *sums]
        if not self.order:
            return features, f"SELECT {', '.join(totals + counts)} FROM {lines} GROUP BY id"
        # One pass over whole orders is far quicker than a count(DISTINCT) for every slice.
        number = present(column_of(ledger.other, self.table, self.order))
        parts = ledger.pairs(
            _BEFORE, places=places, number=number, alone=f"CASE WHEN {number} IS NULL THEN {ROW} END"
        )
        orders = (
            f"SELECT id, min(age) AS age, bit_or(places) AS places FROM {parts} GROUP BY id, number, alone"
        )
        return features, (
            f"FROM (SELECT {', '.join(totals)} FROM {lines} GROUP BY id) "
            f"JOIN (SELECT id, {', '.join(counts)} FROM ({orders}) GROUP BY id) USING (id)"
        )

    def _amount(self, other: Relation) -> str:
        if (column := other.find(self.amount)) and column.numeric:
            return column.plain_sql
        expr, kind = parser.parse(self.amount, other.columns).as_column()
        if kind != "number":
            raise UserError(f"The amount “{self.amount}” is not a number. Give a numeric column or formula.")
        return parser.over(other, expr)

    def _free_prefix(self, features: Sequence[Cell], rows: Relation) -> str:
        """All the names change together, so that the columns of one step stay recognisable."""
        stem = slug(self.prefix or self.table)
        candidates = chain([self.prefix, stem], (f"{stem}_{n}" for n in counting(2)))
        return next(
            p for p in candidates if not any(rows.find(cell.column.name) for cell in _prefixed(features, p))
        )


def _or_zero(column: Column, finding: str) -> Cell:
    """0 for a customer with no transactions; missing for a record with no key or cut-off."""
    value = sql.finite(finding) if column.type == "number" else finding
    return Cell(column, f"CASE WHEN f.id IS NOT NULL THEN {value} WHEN r.id IS NOT NULL THEN 0 END")


def _prefixed(features: Sequence[Cell], prefix: str) -> list[Cell]:
    start = f"{slug(prefix)}_" if prefix.strip() else ""
    start = f"_{start}" if start[:1].isdigit() else start
    return uniquely_named([Cell(Column(start + column.name, column.type), cell) for column, cell in features])
