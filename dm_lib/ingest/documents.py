"""JSON and JSON Lines: each object is a row, and the keys of nested objects are joined with dots."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.ingest.cells import Cells, Field
from dm_lib.ingest.limits import MAX_ROW_CHARACTERS, MAX_WHOLE_BYTES, check_width, row_too_long, too_large
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.values import value_cells

_BATCH = 2_000
_SHAPE = "Give a list of objects, or one object on each line."


def json_cells(
    path: Path, folder: Path, options: ReadOptions, progress: Progress, most_rows: int | None
) -> Cells:
    with path.open("rb") as file:
        detected = json.detect_encoding(file.read(4))
    encoding = detected if options.encoding in (None, "utf-8") else options.encoding
    by_line = _has_lines(path, encoding)
    document = None if by_line else _document(path, encoding)

    def rows() -> Iterator[dict[str, Any]]:
        items = _lines(path, encoding) if document is None else enumerate(document, 1)
        for number, text in islice(items, most_rows and most_rows + 1):
            where = f"{'Line' if by_line else 'Item'} {number:,}"
            if not isinstance(item := _parse(text, where), dict):
                raise UserError(f"{where} is not an object with named values. {_SHAPE}")
            yield _flat(item)

    keys: dict[str, Any] = {}
    total = 0
    for total, row in enumerate(rows(), 1):  # noqa: B007
        keys |= row
        check_width(len(keys))
    if not keys:
        raise UserError(f"The file holds no named values. {_SHAPE}")

    def batches() -> Iterator[list[list[Any]]]:
        remaining = rows()
        for done in range(0, total, _BATCH):
            progress(done / total, "Reading the file")
            yield [[row.get(key) for key in keys] for row in islice(remaining, _BATCH)]

    fields = [Field(key) for key in keys]
    cells = value_cells(
        fields, batches(), folder, "JSON Lines" if by_line else "JSON", options, firm_text=False
    )
    return replace(cells, partial=most_rows is not None and total > most_rows)


def _parse(text: str | msgspec.Raw, where: str) -> Any:
    try:
        # The standard parser also takes NaN and Infinity, which Python programs write.
        return json.loads(text if isinstance(text, str) else bytes(text))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{where} is not valid JSON: {error}. Check that the file is whole.") from error


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_ROW_CHARACTERS + 1), ""), 1):
            if len(line) > MAX_ROW_CHARACTERS:
                raise row_too_long(f"Line {number:,}")
            if line.strip():
                yield number, line


def _has_lines(path: Path, encoding: str) -> bool:
    """Whether the first line is a whole object with another after it."""
    with path.open(encoding=encoding) as file:
        return bool(re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", file.read(MAX_ROW_CHARACTERS)))


def _document(path: Path, encoding: str) -> Sequence[msgspec.Raw | str]:
    """The text of each item of the file's list. Items are parsed one by one, to bound memory."""
    if path.stat().st_size > MAX_WHOLE_BYTES:
        raise too_large("The JSON document", MAX_WHOLE_BYTES, "Save it as JSON Lines, CSV or Parquet.")
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(data, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        whole = _parse(path.read_text(encoding), "The file")
    try:
        return [json.dumps(item) for item in _items(whole)]
    except (TypeError, ValueError) as error:
        raise UserError(f"The file's columns and its data do not match. {_SHAPE}") from error


def _items(whole: Any) -> Iterable[Any]:
    """The rows of a list, of a wrapper round one list of objects, or of a table stored by columns."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    lists = [v for v in _flat(whole).values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if {"columns", "data"} <= whole.keys() <= {"columns", "data", "index"}:
        return (dict(zip(whole["columns"], row, strict=True)) for row in whole["data"])
    columns = list(whole.values())
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        if all(key.isdigit() for key in columns[0]):
            return ({name: column[key] for name, column in whole.items()} for key in columns[0])
        return ({"key": key} | item for key, item in whole.items())
    if columns and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return (dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True))
    return [whole]


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in item.items():
        inner = {f"{key}.{name}": v for name, v in _flat(value).items()} if isinstance(value, dict) else None
        if inner is None or not inner.keys().isdisjoint(item):
            flat[key] = value
        else:
            flat |= inner
    return flat
