"""Telling whether some rows are a batch that is already on record, and pairing them with its rows."""

from collections.abc import Collection
from dataclasses import dataclass

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import ROW, Table, fold
from dm_lib.project.batches import Batches
from dm_lib.project.cutting import Piece
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch

_GROWN = 0.9  # of a period's earlier rows that must still be there


@dataclass(frozen=True)
class Likeness:
    """Rows are alike if they are equal in all but the `later` columns, which come with the outcomes."""

    later: Collection[str]

    def row(self, rows: Table) -> str:
        """SQL for a row's hash, whatever the order of the columns."""
        later = set(map(fold, self.later))
        cells = (sql.name(name) for name in sorted(rows.names, key=fold) if fold(name) not in later)
        return f"hash({', '.join(cells) or 'NULL'})"

    def digests(self, db: Db, rows: Table) -> tuple[str, str]:
        """One that is equal for the very same table, and one for like rows in any order.

        A new DuckDB may hash differently, and so record a batch twice.
        """
        exact = f"hash({ROW}, {', '.join(map(sql.name, rows.names))})"
        digest, identity = db.row(f"SELECT sum({exact}), sum({self.row(rows)}) FROM {rows.sql}")
        return str(digest), str(identity)

    def pairs(self, rows: Table, earlier: Table) -> str:
        """Text that can follow FROM: each row's place, `now`, and that of the like earlier row, `before`."""

        def numbered(table: Table, place: str) -> str:
            return f"""(SELECT {ROW} AS {place}, {self.row(table)} AS hashed,
                        row_number() OVER (PARTITION BY {self.row(table)} ORDER BY {ROW}) AS nth FROM {table.sql})"""

        return f"(FROM {numbered(rows, 'now')} LEFT JOIN {numbered(earlier, 'before')} USING (hashed, nth))"

    def on_record(
        self, db: Db, batches: Batches, piece: Piece, digest: str, identity: str
    ) -> Entry[Batch] | None:
        """The batch that these rows repeat, or else continue or correct. One of another stated time is none."""

        def timely(batch: Batch) -> bool:
            return batch.days == piece.days or None in (batch.days, piece.days)

        def repeats(batch: Batch) -> bool:
            return timely(batch) and (digest == batch.digest or identity == batch.identity)

        def continues(batch: Batch) -> bool:
            if not piece.period or batch.period != piece.period:
                return False
            kept = db.value(f"SELECT count(before) FROM {self.pairs(rows, batches.rows(batch))}")
            return bool(kept >= _GROWN * batch.rows)

        def corrects(batch: Batch) -> bool:
            if not (batch.verdict.broken and batch.inputs and timely(batch) and batch.rows == rows.rows):
                return False
            key = batches.scorer(batch).design.key or ""
            ours, theirs = (_keys(db, table, key) for table in (rows, batches.rows(batch)))
            return ours == theirs if ours and theirs else batch.name == piece.name

        rows, latest_first = piece.intake.rows, batches.batches[::-1]
        found = (
            entry for test in (repeats, continues, corrects) for entry in latest_first if test(entry.body)
        )
        return next(found, None)


def _keys(db: Db, rows: Table, key: str) -> int | None:
    """Equal for the same keys in any order."""
    column = rows.find(key)
    return db.value(f"SELECT sum(hash({column.sql})) FROM {rows.sql}") if column else None
