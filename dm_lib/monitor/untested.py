"""The columns of a file that are new in every delivery, so that testing them would always raise an alarm."""

import re
from collections.abc import Iterator

from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.ingest.spellings import DATE, matches
from dm_lib.monitor.evidently_report import SAMPLE_ROWS
from dm_lib.profile.counts import Numbers, count_texts, fetch_numbers
from dm_lib.profile.kinds import name_words, number_kind, text_kind
from dm_lib.profile.summary import Kind

_REASONS = ("identifier", "free text", "date")
_MOSTLY_DISTINCT = 0.9
_EVENT = re.compile("(basket|invoice|order|receipt|session|ticket|transaction)(id|no|nr|num|number|key|ref)")
_MOST_EVENTS_EACH = 100  # up to here, “order_number” may count one customer's orders
_MONTH = r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])"


def untested(db: Db, rows: Relation, sample: Relation) -> dict[str, Kind]:
    """Each identifier, free text and date, in the table's order. The sample settles nearly all of them."""
    kinds: dict[str, Kind] = {column.name: "date" for column in rows.columns if column.temporal}
    if numbers := [column for column in rows.columns if column.numeric]:
        kinds |= _number_kinds(db, rows, sample, numbers)
    if texts := [column for column in rows.columns if column.type == "text"]:
        kinds |= _text_kinds(db, sample, texts)
    return {name: kinds[name] for name in rows.names if kinds.get(name) in _REASONS}


def _number_kinds(
    db: Db, rows: Relation, sample: Relation, columns: list[Column]
) -> Iterator[tuple[str, Kind]]:
    for column, values in zip(columns, fetch_numbers(db, sample, columns), strict=True):
        kind = number_kind(column.name, numbers := Numbers.of(values))
        if kind == "continuous" and numbers.whole and len(numbers) > _MOSTLY_DISTINCT * numbers.rows:
            # Row numbers give themselves away by their density, which a sample does not have.
            kind = number_kind(column.name, Numbers.of(fetch_numbers(db, rows, [column])[0]))
        if _names_events(column.name) and numbers.values.max(initial=0) > _MOST_EVENTS_EACH:
            kind = "identifier"
        yield column.name, "date" if _are_days(numbers) else kind


def _are_days(numbers: Numbers) -> bool:
    """Whether every value is a date such as 20240131."""
    year, month, day = numbers.values // 10_000, numbers.values // 100 % 100, numbers.values % 100
    valid = (year >= 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return len(numbers) > 0 and numbers.whole and bool(valid.all())


def _text_kinds(db: Db, sample: Relation, columns: list[Column]) -> Iterator[tuple[str, Kind]]:
    """Dates stay text if their day and month could be swapped, or if they give only the month."""
    shares = ", ".join(f"avg({matches(c.sql, f'{DATE}|{_MONTH}')}::INT)" for c in columns)
    dated = db.row(f"SELECT {shares} FROM {sample.sql}")
    counted = count_texts(db, sample, columns, SAMPLE_ROWS)
    for column, texts, share in zip(columns, counted, dated, strict=True):
        kind = "identifier" if _names_events(column.name) else text_kind(column.name, texts)
        yield column.name, "date" if share and share > 0.5 else kind


def _names_events(name: str) -> bool:
    """An invoice's number repeats on each of its lines, as a category does, but no later file has it."""
    return any(_EVENT.fullmatch("".join(name_words(name)[-words:])) for words in (1, 2))
