"""Drift between any two files, with no project and no model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from msgspec import structs

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.expr import tidy_sql
from dm_lib.core.files import replacing
from dm_lib.core.output import check_place
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Column, Relation, fold
from dm_lib.core.truth import NO, YES
from dm_lib.core.words import listing
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.read import open_file, read_file
from dm_lib.model.given import Habits, misfit_remark
from dm_lib.monitor.comparison import Comparison
from dm_lib.monitor.drift import Drift, measure, with_joint
from dm_lib.monitor.evidently_report import report_html
from dm_lib.monitor.reference import Reference, freeze
from dm_lib.monitor.untested import untested
from dm_lib.monitor.watching import sample_query, tidied

_WORTH_A_REMARK = ("ambiguous-decimal", "closing-rows", "malformed-rows", "other-sheets")


@dataclass(frozen=True)
class _File:
    """`rows` carries ROW. A Parquet file that is read where it lies has no readings."""

    name: str
    rows: Relation
    size: int
    readings: tuple[ColumnReading, ...] = ()
    remarks: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> dict[str, Column]:
        """By folded name."""
        return {fold(column.name): column for column in self.rows.columns}

    def lacks(self, name: str) -> bool:
        return fold(name) not in self.columns

    def read_as(self, columns: Sequence[Column]) -> dict[str, ColumnReading]:
        """How these columns were read, by the names that they have there."""
        names = {fold(column.name): column.name for column in columns}
        return {names[fold(each.name)]: each for each in self.readings if fold(each.name) in names}

    def expected(self, columns: Sequence[Column]) -> tuple[ColumnReading, ...]:
        """How another file should read these columns. Dates need only be dates, so either order will do."""
        read = self.read_as(columns)
        each = (read.get(column.name) or ColumnReading(column.name, column.type) for column in columns)
        return tuple(structs.replace(reading, date_order=reading.date_order or "dmy") for reading in each)

    def aligned(self, columns: Sequence[Column], sample: Relation) -> list[Relation]:
        """The rows and their sample, under the names of the reference's columns and in their plain types."""
        cells = ", ".join(
            f"{sql.name(self.columns[fold(c.name)].name)}::{c.plain.sql_type} AS {sql.name(c.name)}"
            for c in columns
        )
        return [Relation(f"(SELECT {cells} FROM {rows.sql})", tuple(columns)) for rows in (self.rows, sample)]


def compare_files(
    reference: Path,
    current: Path,
    options: ReadOptions,
    exclude: Collection[str] = (),
    html: Path | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Test each column of `current` against `reference`, and write Evidently's report to `html` if given."""
    if html:
        check_place(html, reference, current)
    with TemporaryDirectory() as scratch, connect() as db:
        folder, left_out = Path(scratch), set(map(fold, exclude))
        old = _read(db, reference, folder, options, part(progress, 0, 0.35))
        old_sample = _sample(db, old, "reference_sample")
        kinds = untested(db, old.rows, old_sample)
        wanted = [column for key, column in old.columns.items() if key not in left_out]
        typed = [column for column in wanted if column.temporal or column.name not in kinds]
        expecting = structs.replace(options, expected=old.expected(typed))
        new = _read(db, current, folder, expecting, part(progress, 0.35, 0.7))
        tested = [column for column in typed if not (column.temporal or new.lacks(column.name))]
        _check_columns(old, new, exclude, tested)

        progress(0.7, "Counting")
        sides = old.aligned(tested, old_sample), new.aligned(tested, _sample(db, new, "current_sample"))
        frozen, drift, samples = _measured(db, *sides)
        drift = structs.replace(drift, absent=tuple(c.name for c in wanted if new.lacks(c.name)))
        misread = {name: reading for name, reading in new.read_as(typed).items() if reading.misfits}
        habits = Habits.of([(reading, old.size) for reading in old.readings], {})
        unreadable = {name: habits.surplus(reading, new.size) for name, reading in misread.items()}
        if html:
            progress(0.85, "Evidently is drawing its report")
            with replacing(html) as draft:
                draft.write_text(report_html(db, frozen, drift, *samples, unreadable), encoding="utf-8")
    return Comparison(
        reference=frozen,
        drift=drift,
        unreadable=unreadable,
        untested={c.name: kinds[c.name] for c in wanted if c.name in kinds and not new.lacks(c.name)},
        extra=tuple(c.name for key, c in new.columns.items() if old.lacks(key) and key not in left_out),
        remarks=(*old.remarks, *new.remarks, *(f"{new.name}: {misfit_remark(r)}" for r in misread.values())),
    )


def _measured(
    db: Db, old: Sequence[Relation], new: Sequence[Relation]
) -> tuple[Reference, Drift, tuple[Relation, Relation]]:
    """Each side is its rows and their sample. Their levels are spelled alike first, as in the samples given back."""
    various = _variously_spelled(db, old[1], new[1])
    before, before_sample = (tidied(rows, various) for rows in old)
    reference = structs.replace(freeze(db, before, None, {}), name="the reference")
    codes = Habits.of((), reference.levels)
    after, after_sample = (codes.restored(db, tidied(rows, various)) for rows in new)
    samples = before_sample, after_sample
    return reference, with_joint(db, measure(db, reference, after, None), reference, *samples), samples


def _read(db: Db, path: Path, folder: Path, options: ReadOptions, progress: Progress) -> _File:
    """The file, with the types that `options` expects."""
    file = _in_place(db, path, folder, options) or _imported(path, folder, options, progress)
    if not file.size:
        raise UserError(f"“{path.name}” has no rows. Check that it was saved or exported whole.")
    # Where ones and zeros were expected, yes and no stand for them.
    if answers := {fold(r.name) for r in file.readings if r.type == "integer" and _are_answers(r.examples)}:
        expected = (
            structs.replace(r, type="boolean") if fold(r.name) in answers else r for r in options.expected
        )
        again = _imported(path, folder, structs.replace(options, expected=tuple(expected)), progress)
        if sum(r.misfits for r in again.readings) < sum(r.misfits for r in file.readings):
            return again
    return file


def _in_place(db: Db, path: Path, folder: Path, options: ReadOptions) -> _File | None:
    """A Parquet file that has the expected types already. Any two kinds of number, or of date, serve alike."""
    if path.suffix.lower() != ".parquet":
        return None
    rows = open_file(path, Path(mkdtemp(dir=folder)), options)
    file = _File(path.name, rows, db.value(f"SELECT count(*) FROM {rows.sql}"))
    for reading in options.expected:
        like, found = Column(reading.name, reading.type), file.columns.get(fold(reading.name))
        if found and not (found.type == like.type or found.plain.type == like.plain.type != "text"):
            return None
    return file


def _imported(path: Path, folder: Path, options: ReadOptions, progress: Progress) -> _File:
    imported = read_file(path, Path(mkdtemp(dir=folder)), options, progress)
    report = imported.report
    remarks = (f"{path.name}: {each.message}" for each in report.findings if each.code in _WORTH_A_REMARK)
    return _File(path.name, imported.table.numbered, report.rows, report.columns, tuple(remarks))


def _are_answers(misfits: Sequence[str]) -> bool:
    return bool(misfits) and all(text.strip().lower() in (*YES, *NO) for text in misfits)


def _check_columns(old: _File, new: _File, exclude: Collection[str], tested: Sequence[Column]) -> None:
    for name in exclude:
        if old.lacks(name) and new.lacks(name):
            raise unknown("column", name, dict.fromkeys(old.rows.names + new.rows.names))
    if all(map(new.lacks, old.columns)):
        raise UserError(
            f"The files share no column: the reference has {listing(old.rows.names, most=3)}, and the current file "
            f"has {listing(new.rows.names, most=3)}. Give two files of one kind, each with its header."
        )
    if not tested:
        raise UserError(
            "The files share no column that can be tested, only identifiers, free text, dates or excluded "
            "columns. Give files that share a number or a category."
        )


def _sample(db: Db, file: _File, table: str) -> Relation:
    db.run(f"CREATE TEMP TABLE {table} AS {sample_query(file.rows)}")
    return Relation(table, file.rows.columns)


def _variously_spelled(db: Db, before: Relation, after: Relation) -> list[str]:
    """The text columns in which one level comes in several letter cases. The others keep theirs for display."""
    names = [column.name for column in before.columns if column.type == "text"]
    cells = f"unnest(range({len(names)})) AS place, unnest([{', '.join(map(sql.name, names))}]) AS level"
    found = db.rows(f"""
        SELECT place FROM (SELECT DISTINCT * FROM (SELECT {cells} FROM (FROM {before.sql} UNION ALL FROM {after.sql})))
        GROUP BY place HAVING count(level) > count(DISTINCT {tidy_sql("level")}) ORDER BY place""")
    return [names[place] for (place,) in found]
