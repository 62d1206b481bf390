"""Telling whether some rows are a batch that is already on record, and pairing them with its rows."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from dm_lib.campaign.keys import plain_key
from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import ROW, Column, Table, fold
from dm_lib.model.task import Task
from dm_lib.project.watch.batches import Batches
from dm_lib.project.watch.cutting import Piece
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch

_GROWN = 0.9  # of a period's earlier rows that must still be there
_RESAVED = 0.99  # likewise, for a file that was saved again
_ROUNDING = 1e-4
_CORRECTABLE = 12  # of the latest batches


@dataclass(frozen=True)
class Likeness:
    """Rows are alike if they are equal in all but the `later` columns, which come with the outcomes."""

    later: Collection[str]
    key: str | None

    def row(self, rows: Table, loosely: bool = False) -> str:
        """SQL for a row's hash, whatever the order of the columns; or `loosely`, however a spreadsheet saved it."""

        def cell(column: Column) -> str:
            if loosely and column == rows.find(self.key or ""):
                return plain_key(column.sql)
            return (
                f"printf('%.5g', {column.sql}::DOUBLE)"
                if loosely and column.numeric
                else sql.name(column.name)
            )

        later, columns = (
            set(map(fold, self.later)),
            sorted(rows.columns, key=lambda column: fold(column.name)),
        )
        return f"hash({', '.join(cell(c) for c in columns if fold(c.name) not in later) or 'NULL'})"

    def digests(self, db: Db, rows: Table) -> tuple[str, str]:
        """One that is equal for the very same table, and one for like rows in any order.

        A new DuckDB may hash differently, and so record a batch twice.
        """
        exact = f"hash({ROW}, {', '.join(map(sql.name, rows.names))})"
        digest, identity = db.row(f"SELECT sum({exact}), sum({self.row(rows)}) FROM {rows.sql}")
        return str(digest), str(identity)

    def pairs(self, rows: Table, earlier: Table, by_key: bool = False) -> str:
        """Text that can follow FROM: each row's place, `now`, and that of the like earlier row, `before`.

        `by_key` pairs rows whose other cells have changed too, if both tables have the key.
        """
        keyed = by_key and all(table.find(self.key or "") for table in (rows, earlier))

        def numbered(table: Table, place: str) -> str:
            likeness = self.row(table, loosely=True)
            if keyed:
                key = plain_key(table.column(self.key or "").sql)
                likeness = f"CASE WHEN {key} ISNULL THEN {likeness} ELSE hash({key}) END"
            hashed = f"(SELECT {ROW} AS {place}, {likeness} AS hashed FROM {table.sql})"
            return (
                f"(SELECT *, row_number() OVER (PARTITION BY hashed ORDER BY {place}) AS nth FROM {hashed})"
            )

        return f"(FROM {numbered(rows, 'now')} LEFT JOIN {numbered(earlier, 'before')} USING (hashed, nth))"

    def on_record(
        self, db: Db, batches: Batches, piece: Piece, task: Task, digest: str, identity: str
    ) -> Entry[Batch] | None:
        """The batch that these rows repeat, or else continue or correct. One of another date or task is none."""

        def timely(batch: Batch) -> bool:
            return batch.days == piece.days or None in (batch.days, piece.days)

        def repeats(batch: Batch) -> bool:
            return timely(batch) and (digest == batch.digest or identity == batch.identity)

        def keeps(batch: Batch, share: float) -> bool:
            kept = db.value(f"SELECT count(before) FROM {self.pairs(rows, batches.rows(batch))}")
            return bool(kept >= share * batch.rows)

        def continues(batch: Batch) -> bool:
            return bool(piece.period) and batch.period == piece.period and keeps(batch, _GROWN)

        def corrects(batch: Batch) -> bool:
            if not (batch.inputs and timely(batch) and batch.rows == rows.rows):
                return False
            before = batches.rows(batch)
            if not (batch.verdict.broken or (piece.days and batch.days)):
                return self._sums_agree(db, rows, before) and keeps(batch, _RESAVED)
            ours, theirs = keys(rows), keys(before)
            return ours == theirs if ours and theirs else batch.name == piece.name

        @cache
        def keys(table: Table) -> int | None:
            """Equal for the same keys in any order."""
            key = table.find(self.key or "")
            return db.value(f"SELECT sum(hash({plain_key(key.sql)})) FROM {table.sql}") if key else None

        rows = piece.intake.rows
        latest_first = [
            entry for entry in reversed(batches.batches) if batches.scorer(entry.body).design.task == task
        ]
        corrected = (entry for entry in latest_first[:_CORRECTABLE] if corrects(entry.body))
        found = (entry for test in (repeats, continues) for entry in latest_first if test(entry.body))
        return next(found, None) or (None if piece.period else next(corrected, None))

    def _sums_agree(self, db: Db, rows: Table, earlier: Table) -> bool:
        """A quick test that spares pairing the rows of two batches that merely have one size."""
        apart = set(map(fold, [*self.later, self.key or ""]))
        names = [c.name for c in rows.columns if c.numeric and fold(c.name) not in apart]
        names = [name for name in names if (other := earlier.find(name)) and other.numeric]
        sums = [f"coalesce(sum(abs({rows.column(name).sql}::DOUBLE)), 0)" for name in names]
        ours, theirs = (
            db.row(f"SELECT {', '.join(['count(*)', *sums])} FROM {t.sql}") for t in (rows, earlier)
        )
        return all(math.isclose(a, b, rel_tol=_ROUNDING) for a, b in zip(ours, theirs, strict=True))
