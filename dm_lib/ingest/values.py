"""Sources whose cells arrive as Python values: sheets, JSON, statistical files and databases."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec

from dm_lib.ingest.cells import Cells, Field, stage
from dm_lib.ingest.limits import check_width
from dm_lib.ingest.options import ReadOptions


def _float(value: float) -> str:
    return "" if value != value else repr(value).removesuffix(".0")


def _moment(value: datetime) -> str:
    return value.date().isoformat() if value.time() == time() and not value.tzinfo else str(value)


def _json(value: object) -> str:
    return msgspec.json.encode(value, enc_hook=str).decode()


_SPELLERS: dict[type, Callable[[Any], str]] = {
    type(None): lambda _: "",
    bool: lambda value: "true" if value else "false",
    float: _float,
    datetime: _moment,
    bytes: bytes.hex,
    memoryview: memoryview.hex,
    list: _json,
    dict: _json,
}
_TYPED = {bool, int, float, Decimal, date, datetime}


def spell(row: Iterable[object]) -> list[str]:
    """Each value as text from which it can be read back."""
    return [_SPELLERS.get(type(value), str)(value) for value in row]


class Kinds:
    """The Python types met in each column."""

    def __init__(self, width: int) -> None:
        self._seen: list[set[type]] = [set() for _ in range(width)]

    def add(self, rows: Sequence[Sequence[object]]) -> None:
        for seen, column in zip(self._seen, zip(*rows, strict=True), strict=False):
            seen.update(type(value) for value in column if value is not None and value != "")

    def describe(self, cells: Cells, *, firm_text: bool) -> Cells:
        """The staged cells with what their types say. With `firm_text`, text is never interpreted."""
        fields, casts = [], []
        for index, (field, seen) in enumerate(zip(cells.fields, self._seen, strict=True)):
            if seen == {bool}:
                field = replace(field, type="boolean")
                casts.append(f"c{index}::BOOLEAN AS c{index}")
            elif seen & _TYPED:
                field = replace(field, typed=True)
            elif seen and firm_text:
                field = replace(field, type="text")
            fields.append(field)
        source = f"(SELECT * REPLACE ({', '.join(casts)}) FROM {cells.sql})" if casts else cells.sql
        return replace(cells, sql=source, fields=tuple(fields))


def value_cells(
    fields: Sequence[Field],
    batches: Iterable[Sequence[Sequence[object]]],
    folder: Path,
    format: str,
    options: ReadOptions,
    *,
    firm_text: bool,
) -> Cells:
    """Stage batches of rows, one batch at a time."""
    check_width(len(fields))
    kinds = Kinds(len(fields))

    def rows() -> Iterator[list[str]]:
        for batch in batches:
            kinds.add(batch)
            yield from map(spell, batch)

    source, count = stage(rows(), len(fields), folder)
    cells = Cells(sql=source, fields=tuple(fields), rows=count, format=format, options=options)
    return kinds.describe(cells, firm_text=firm_text)
