"""From a grid of cells to a typed table, with its misfits and its report."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
from msgspec import structs

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.finding import Finding
from dm_lib.core.progress import Progress
from dm_lib.core.table import (
    PARQUET,
    ROW,
    Column,
    ColumnType,
    Relation,
    Table,
    fold,
    unique_names,
)
from dm_lib.ingest import findings, spellings
from dm_lib.ingest.cells import Cells, MiscountError
from dm_lib.ingest.limits import check_width
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.plan import Plan, Planner, agreed, as_text
from dm_lib.ingest.report import CollectionReport
from dm_lib.ingest.survey import Survey, Tally

_MISFIT_COLUMNS = (Column("row", "integer"), Column("column", "text"), Column("text", "text"))
_EXAMPLES = 5
_BOOLEANS = (("false", "true"), ("False", "True"), ("FALSE", "TRUE"))
_ROW_GROUP_CELLS = 4_000_000


@dataclass(frozen=True)
class Imported:
    """Everything here stays valid while the source and the scratch folder exist."""

    table: Table
    report: CollectionReport
    misfits: Table | None  # `row` (from 0), `column` and `text` of each value that did not fit
    original: Relation  # the same rows and names, with the values as the source gave them


def convert(cells: Cells, source: str, folder: Path, progress: Progress) -> Imported:
    names = _names(cells)
    wanted = _wanted_types(names, cells.options)
    texts = {i: text for i, field in enumerate(cells.fields) if (text := as_text(i, field, wanted[i]))}
    with connect() as db:
        # The search for repeated expressions finds none, and takes seconds with thousands of columns.
        db.run("SET memory_limit = '2GB'; SET disabled_optimizers = 'common_subexpressions,common_aggregate'")
        progress(0, "Checking every value")
        survey = Survey(db, cells, texts)

        def finish(tallies: dict[int, Tally], rows: str) -> Imported:
            planner = Planner(cells, names, tallies)
            kept = _kept_columns(cells, names, wanted, tallies)
            plans = {name: planner.plan(index, wanted[index]) for name, index in kept.items()}
            table = _write(db, replace(cells, sql=rows), plans, folder / "table.parquet")
            progress(0.95, "Counting missing values")
            readings, misfits = _reconcile(db, cells, plans, table, folder / "misfits.parquet")
            guessed = [
                name for name, index in kept.items() if not (wanted[index] or cells.fields[index].type)
            ]
            found = (
                *(
                    finding
                    for column in readings
                    for finding in findings.about_column(column, plans[column.name])
                ),
                *findings.about_decimals(plans),
                *_serial_dates(db, table, [name for name in guessed if plans[name].type == "integer"]),
            )
            report = _report(cells, source, kept, readings, found)
            return Imported(table, report, misfits, _original(cells, planner, kept))

        # Token tallies cannot show misfits, which a wanted type can bring even among plain values.
        if (presumed := survey.presumed()) and all(
            _holds(wanted[i], tally) for i, tally in presumed[0].items()
        ):
            with suppress(duckdb.InvalidInputException):
                return finish(*presumed)
        tallies = survey.counted()
        progress(0.5, "Writing the table")
        return finish(tallies, cells.sql)


def in_place(cells: Cells) -> Relation | None:
    """The rows that `convert` would write, carrying ROW, if the source has typed them all already."""
    if not cells.numbered or cells.options.types or not all(field.type for field in cells.fields):
        return None
    names = _names(cells)
    planner = Planner(cells, names, {})
    plans = [planner.plan(index, None) for index in range(len(names))]
    values = [*((name, plan.sql) for name, plan in zip(names, plans, strict=True)), (ROW, ROW)]
    columns = tuple(Column(name, plan.type) for name, plan in zip(names, plans, strict=True))
    return Relation(_select(replace(cells, sql=cells.numbered), values), columns)


def _names(cells: Cells) -> list[str]:
    check_width(len(cells.fields))
    return unique_names(field.name.strip() or f"column_{n}" for n, field in enumerate(cells.fields, 1))


def _holds(wanted: ColumnType | None, tally: Tally) -> bool:
    """Whether every cell of this one form is sure to fit the type."""
    (form,) = tally.forms
    if form.kind == "number" and wanted in ("integer", "number"):
        return wanted == "number" or not form.fine
    return wanted in (None, "text") or (form.kind == "date" and wanted in ("date", "timestamp"))


def _kept_columns(
    cells: Cells, names: Sequence[str], wanted: Sequence[ColumnType | None], tallies: dict[int, Tally]
) -> dict[str, int]:
    """The position of each column that has a name, a value or a wanted type."""
    kept = {
        names[index]: index
        for index, field in enumerate(cells.fields)
        if field.name.strip()
        or wanted[index]
        or index not in tallies
        or tallies[index].count("blank") < cells.rows
    }
    if not kept:
        raise UserError("The source has no column with a name or a value. Check that it holds a table.")
    return kept


def _report(
    cells: Cells,
    source: str,
    kept: dict[str, int],
    readings: Sequence[ColumnReading],
    found: Iterable[Finding],
) -> CollectionReport:
    fields = [cells.fields[index] for index in kept.values()]
    columns = tuple(
        structs.replace(c, description=f.description, listed=f.listed)
        for c, f in zip(readings, fields, strict=True)
    )
    renamed = findings.about_names([field.name for field in fields], list(kept))
    return CollectionReport(
        source=source,
        format=cells.format,
        options=_understood(cells.options, columns),
        columns=columns,
        rows=cells.rows,
        sheets=cells.sheets,
        set_aside=cells.set_aside,
        empty_columns=tuple(
            index + 1 for index in sorted(set(range(len(cells.fields))) - set(kept.values()))
        ),
        lines=cells.lines,
        findings=(
            *cells.findings,
            *findings.about_lines(cells.set_aside),
            *(renamed if cells.options.header_line != 0 else ()),
            *found,
        ),
        partial=cells.partial,
    )


def _wanted_types(names: Sequence[str], options: ReadOptions) -> list[ColumnType | None]:
    keys = [fold(name) for name in names]
    if absent := [name for name in options.types if fold(name) not in keys]:
        raise unknown("column", absent[0], names)
    types = {fold(column.name): column.type for column in options.expected}
    types |= {fold(name): kind for name, kind in options.types.items()}
    return [types.get(key) for key in keys]


def _understood(options: ReadOptions, columns: Sequence[ColumnReading]) -> ReadOptions:
    return structs.replace(
        options,
        decimal=options.decimal or agreed(column.decimal for column in columns),
        date_order=options.date_order or agreed(column.date_order for column in columns),
        expected=(),
    )


def _select(cells: Cells, values: Iterable[tuple[str, str]]) -> str:
    # The names are given outside, so that a user's column called c1 cannot shadow a cell.
    names, expressions = zip(*values, strict=True)
    return (
        f"(FROM (SELECT {', '.join(expressions)} FROM {cells.sql}) AS t({', '.join(map(sql.name, names))}))"
    )


def _write(db: Db, cells: Cells, plans: dict[str, Plan], path: Path) -> Table:
    query = _select(cells, ((name, plan.sql) for name, plan in plans.items()))
    # Small row groups bound the memory of wide tables.
    group = max(2048, min(122_880, _ROW_GROUP_CELLS // len(plans)))
    settings = f"{PARQUET}, ROW_GROUP_SIZE {group}"
    if db.value(f"COPY {query} TO {sql.literal(str(path))} ({settings})") != cells.rows:
        raise MiscountError
    return Table.at(path, (Column(name, plan.type) for name, plan in plans.items()), cells.rows)


def _reconcile(
    db: Db, cells: Cells, plans: dict[str, Plan], table: Table, path: Path
) -> tuple[list[ColumnReading], Table | None]:
    """Account for every missing value: it was blank, or a mark, or it is listed as a misfit."""
    counts = db.row(f"SELECT {', '.join(f'count({sql.name(name)})' for name in plans)} FROM {table.sql}")
    filled = dict(zip(plans, counts, strict=True))
    misfits, lost = None, {}
    if short := {name: plan for name, plan in plans.items() if filled[name] < plan.tally.filled}:
        misfits = Table.write(db, _misfits(cells, short), path, _MISFIT_COLUMNS)
        lost = _summarize(db, misfits)
    booleans = _booleans(db, table)
    readings = [
        ColumnReading(
            name,
            plan.type,
            plan.decimal,
            plan.date_order,
            findings.spelling(plan),
            missing=table.rows - filled[name],
            misfits=lost[name][0] if name in lost else 0,
            examples=lost[name][1] if name in lost else (),
            booleans=booleans.get(name, ()),
        )
        for name, plan in plans.items()
    ]
    return readings, misfits


def _booleans(db: Db, table: Table) -> dict[str, tuple[str, ...]]:
    """The text columns that start with false or true, and their letter case, for a typed batch to copy."""
    names = [column.name for column in table.columns if column.type == "text"]
    firsts = ", ".join(f"any_value({sql.name(name)})" for name in names)
    values = db.row(f"SELECT {firsts} FROM (FROM {table.sql} LIMIT 1000)") if names else ()
    return {
        name: pair for name, value in zip(names, values, strict=True) for pair in _BOOLEANS if value in pair
    }


def _serial_dates(db: Db, table: Table, names: Sequence[str]) -> list[Finding]:
    """A finding for each of these integer columns whose values would all be recent days to a spreadsheet."""
    tests = [f"min({c}) >= 36526 AND max({c}) <= 51136 AND min({c}) < max({c})" for c in map(sql.name, names)]
    found = db.row(f"SELECT {', '.join(tests)} FROM (FROM {table.sql} LIMIT 1000)") if names else ()
    return [
        findings.finding(
            "serial-dates", f"“{name}” holds numbers that could be dates from 2000 to 2040.", name
        )
        for name, serial in zip(names, found, strict=True)
        if serial
    ]


def _misfits(cells: Cells, plans: dict[str, Plan]) -> str:
    names = ", ".join(map(sql.literal, plans))
    texts = ", ".join(f"CASE WHEN ({plan.sql}) IS NULL THEN {plan.text} END" for plan in plans.values())
    wide = f"SELECT row_number() OVER () - 1 AS row, [{texts}] AS texts FROM {cells.sql}"
    long = f'SELECT row, unnest([{names}]) AS "column", unnest(texts) AS text FROM ({wide})'
    return f"FROM ({long}) WHERE NOT {spellings.matches('text', f'{spellings.SPACES}|{spellings.MARK}')}"


def _summarize(db: Db, misfits: Table) -> dict[str, tuple[int, tuple[str, ...]]]:
    """For each column, the number of misfits and the commonest."""
    counts = f'SELECT "column", left(text, 80) AS text, count(*) AS n FROM {misfits.sql} GROUP BY ALL'
    query = f'SELECT "column", sum(n), min_by(text, (-n, text), {_EXAMPLES}) FROM ({counts}) GROUP BY 1'
    return {name: (count, tuple(examples)) for name, count, examples in db.rows(query)}


def _original(cells: Cells, planner: Planner, kept: dict[str, int]) -> Relation:
    """Text as it was spelled, and values that the source had typed in that type, if all of them fit it."""
    columns, values = [], []
    for name, index in kept.items():
        field = cells.fields[index]
        kind, value = field.type or "text", f"c{index}"
        if field.typed and not field.type:
            plan = planner.plan(index, None)
            if not (plan.tally.count("mark", "word", "other") or plan.tally.units):
                kind, value = plan.type, plan.sql
        columns.append(Column(name, kind))
        values.append((name, value))
    return Relation(_select(cells, values), tuple(columns))
