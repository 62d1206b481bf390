"""From a request's JSON to typed rows.

Import's rules decide what a value means, but they take several queries. So values whose meaning is beyond
doubt are read here, and only the others go through `model.given`. Each is read by itself, so that a row's
score never depends on what was sent beside it.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, fold
from dm_lib.core.words import listing
from dm_lib.ingest import spellings
from dm_lib.model.given import Habits, as_array, misfit_remark, typed_rows
from dm_lib.serve.contract import MOST_ROWS, Row

_SHAPE = "Send an object of column names and values, or a list of such objects."
_BLANK = re.compile(spellings.SPACES).fullmatch
_GAP = re.compile(f"{spellings.SPACES}|{spellings.MARK}", re.IGNORECASE | re.ASCII).fullmatch
_NUMBER = re.compile(spellings.plain_decimal("."), re.ASCII).fullmatch
_MOMENT = re.compile(
    r"[12]\d{3}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+](?:0\d|1[0-4]):[0-5]\d)?)?",
    re.ASCII,
).fullmatch
_EXACT = 10**15
_IN_DOUBT = object()  # stands for a value that only import's rules can read


class RequestError(UserError):
    """A refusal with its own HTTP status. Any other is a 422."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Read:
    rows: list[Row]
    keys: list[object]
    """Each row's key as it was sent, or None."""
    remarks: list[str]


def parse(body: bytes) -> tuple[list[dict[str, Any]], bool]:
    """The rows, and whether they came as a batch. This parser also takes the NaN that Python programs write."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise RequestError(400, f"The body is not valid JSON: {error}. {_SHAPE}") from None
    if isinstance(document, dict):
        if document.keys() != {"rows"} or not isinstance(document["rows"], list):
            return [document], False
        document = document["rows"]
    if not isinstance(document, list) or not all(isinstance(item, dict) for item in document):
        raise UserError(f"The body holds something other than rows. {_SHAPE}")
    if len(document) > MOST_ROWS:
        raise RequestError(
            413, f"The batch has {len(document):,} rows, and the limit is {MOST_ROWS:,}. Send it in parts."
        )
    return document, True


class Reader:
    """Threads may share one."""

    def __init__(self, db: Db, inputs: Sequence[Column], key: str | None, habits: Habits) -> None:
        self._db, self._inputs, self._key, self._habits = db, inputs, key, habits
        self._folded = [fold(column.name) for column in inputs]
        self._plainly = [_plain_reader(column, habits) for column in inputs]

    def read(self, items: Sequence[dict[str, Any]]) -> Read:
        if not items:
            return Read([], [], [])
        *given, keys = zip(*self._picked(items), strict=True)
        try:
            columns = [_read_all(read, values) for read, values in zip(self._plainly, given, strict=True)]
            places = [n for n, column in enumerate(columns) if _IN_DOUBT in column]
            remarks = self._settle(given, columns, places) if places else []
        except UnicodeEncodeError:
            raise RequestError(400, "A text holds half of a surrogate pair. Send valid Unicode.") from None
        return Read(list(zip(*columns, strict=True)), list(keys), remarks)

    def _picked(self, items: Sequence[dict[str, Any]]) -> list[list[Any]]:
        """Each row's inputs, then its key. Rows mostly share their names, which are then matched once."""
        picked, spelled, names = [], None, list[Any]()
        for number, item in enumerate(items, 1):
            if spelled != (spelled := tuple(item)):
                names = self._match(spelled, f"Row {number:,}" if len(items) > 1 else "The row")
            picked.append([item.get(name) for name in names])
        return picked

    def _match(self, spelled: Sequence[str], which: str) -> list[Any]:
        found = {fold(name): name for name in reversed(spelled)}
        if absent := [
            c.name for c, name in zip(self._inputs, self._folded, strict=True) if name not in found
        ]:
            raise UserError(
                f"{which} lacks {listing(absent)}, which the model needs. "
                "Add what is missing, with null for a value that is not known."
            )
        return [*map(found.get, self._folded), found.get(fold(self._key)) if self._key else None]

    def _settle(
        self, given: Sequence[Sequence[Any]], columns: list[list[object]], places: list[int]
    ) -> list[str]:
        """Fill in the values in doubt, which those columns have, and give remarks on any that did not parse."""
        inputs, rows = [self._inputs[n] for n in places], len(given[0])
        doubted = [
            as_array(
                [
                    _sent(column, v) if read is _IN_DOUBT else None
                    for v, read in zip(given[n], columns[n], strict=True)
                ]
            )
            for n, column in zip(places, inputs, strict=True)
        ]
        table = pa.table(doubted, names=[column.name for column in inputs])
        with self._db.another() as db:
            typed = typed_rows(db, table, inputs, self._habits, singly=True)
            self._habits.refuse_unreadable(typed.readings, rows)
            for n, values in zip(places, zip(*db.rows(typed.rows.query), strict=True), strict=True):
                columns[n] = [b if a is _IN_DOUBT else a for a, b in zip(columns[n], values, strict=True)]
        return [f"{misfit_remark(each)} Those count as missing." for each in typed.readings if each.misfits]


def _read_all(read: Callable[[Any], object], values: Sequence[Any]) -> list[object]:
    return [None if value is None or value != value else read(value) for value in values]


def _sent(column: Column, value: object) -> object:
    """A value for import's rules. As in a CSV file, true is no number."""
    if isinstance(value, list | dict):
        raise UserError(f"“{column.name}” holds a list or an object. Send a single value.")
    return json.dumps(value) if type(value) is bool and column.numeric else value


def _plain_reader(column: Column, habits: Habits) -> Callable[[Any], object]:
    if column.numeric:
        return partial(_number, all(reading.decimal != "," for reading in habits.readings))
    if column.temporal:
        return _moment
    if column.type == "boolean":
        return _boolean
    words = next((each.booleans for each in habits.readings if fold(each.name) == fold(column.name)), ())
    return partial(_text, frozenset(map(fold, habits.codes.get(column.name, ()))), words)


def _number(pointed: bool, value: Any) -> object:
    """Unless training was `pointed`, the text 1.234 may mean more than a thousand."""
    if type(value) is float or (type(value) is int and abs(value) < _EXACT):
        return value
    if type(value) is str and _NUMBER(value) and (pointed or "." not in value):
        return float(value)
    return _gap(value)


def _moment(value: Any) -> object:
    if type(value) is not str or not _MOMENT(value):
        return _gap(value)
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return _IN_DOUBT
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _boolean(value: Any) -> object:
    return value if type(value) is bool else _gap(value)


def _text(codes: frozenset[str], booleans: Sequence[str], value: Any) -> object:
    """A code that training never had may be another spelling of one that it did."""
    if type(value) is bool and booleans:
        return booleans[value]
    if type(value) is int and abs(value) < _EXACT:
        value = str(value)
    if type(value) is not str:
        return _IN_DOUBT
    if _BLANK(value):
        return None
    if codes and fold(value) not in codes:
        return _IN_DOUBT
    value.encode()  # fails on half a surrogate pair
    return value


def _gap(value: Any) -> object:
    if type(value) is str and _GAP(value):
        return None
    return _IN_DOUBT
