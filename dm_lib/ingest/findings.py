"""What a person should know about how a source was read, in words."""

import re
from collections.abc import Iterator, Mapping, Sequence

from dm_lib.core.finding import Aspect, Finding, Severity
from dm_lib.core.words import count, listing, series
from dm_lib.ingest import spellings
from dm_lib.ingest.options import ColumnReading
from dm_lib.ingest.plan import Plan
from dm_lib.ingest.report import SetAside
from dm_lib.ingest.survey import Tally

_SET_TYPE = "Set the column's type in the import options, or correct the values in the source."
AS_BASKETS = "If they are, choose “One basket a line” in the import options, or add --baskets to the command."

# Each code has its severity, its aspect, why it matters and the remedy.
_CODES: dict[str, tuple[Severity, Aspect, str, str]] = {
    "ambiguous-dates": (
        "warning",
        "accuracy",
        "A wrong guess would swap days and months without any sign.",
        "Import again with the date order set to day first (dmy) or month first (mdy).",
    ),
    "ambiguous-decimal": (
        "warning",
        "accuracy",
        "The other reading differs by a factor of 1,000.",
        "If this is wrong, import again with the decimal mark set.",
    ),
    "misfits": ("warning", "accuracy", "They count as missing, and their text is kept.", _SET_TYPE),
    "mixed-types": ("warning", "consistency", "As text, the values have no size or order.", _SET_TYPE),
    "mixed-units": (
        "warning",
        "consistency",
        "Values in different units cannot be compared.",
        "Give every value the same unit in the source.",
    ),
    "kept-as-codes": (
        "note",
        "accuracy",
        "As numbers, codes would lose digits.",
        "If they are quantities, set the column's type to number in the import options.",
    ),
    "missing-marks": (
        "note",
        "completeness",
        "The column has fewer values than rows.",
        "If the marks carry meaning, set the column's type to text in the import options.",
    ),
    "infinite-values": (
        "warning",
        "accuracy",
        "Statistics and models treat them as missing.",
        "Look for a division by zero in the source.",
    ),
    "short-years": (
        "note",
        "accuracy",
        "The century is a guess, and so is the place of the year.",
        "If this is wrong, save the file with four-digit years.",
    ),
    "time-zones": (
        "note",
        "consistency",
        "Hours, and some days, differ from the local ones in the source.",
        "To keep local times, remove the offsets in the source.",
    ),
    "renamed-columns": (
        "note",
        "consistency",
        "Every column needs a name of its own.",
        "To choose the names, change them in the source.",
    ),
    "no-header": (
        "warning",
        "completeness",
        "If it holds names, they are now a row of values.",
        "If this is wrong, set the header line in the import options.",
    ),
    "baskets": ("warning", "accuracy", "Read as a table, the lines make no sense as columns.", AS_BASKETS),
    "lines-above": (
        "note",
        "completeness",
        "They are not in the table.",
        "If the names are on another line, set the header line in the import options.",
    ),
    "closing-rows": (
        "note",
        "completeness",
        "As rows, they would distort every statistic.",
        "If they are data, choose to keep closing rows in the import options.",
    ),
    "malformed-rows": (
        "warning",
        "completeness",
        "They are not in the table.",
        "Correct them in the file and import it again.",
    ),
    "guessed-encoding": (
        "note",
        "accuracy",
        "A wrong guess garbles accented letters and symbols.",
        "If any look wrong, set the encoding in the import options, or save the file as UTF-8.",
    ),
    "serial-dates": (
        "note",
        "accuracy",
        "Spreadsheets store a date as its number of days since 1900.",
        "If they are dates, set the column's type to date in the import options.",
    ),
    "other-sheets": (
        "warning",
        "completeness",
        "One import reads one table.",
        "To read another, choose it as the sheet in the import options.",
    ),
}


def finding(code: str, message: str, column: str | None = None) -> Finding:
    severity, aspect, why, remedy = _CODES[code]
    return Finding(
        code=code, severity=severity, aspect=aspect, column=column, message=message, why=why, remedy=remedy
    )


def other_sheets(chosen: str, sheets: Sequence[str]) -> tuple[Finding, ...]:
    others = [sheet for sheet in sheets if sheet != chosen]
    return (finding("other-sheets", f"“{chosen}” was read, and not {listing(others, 'or')}."),) * bool(others)


def about_lines(set_aside: Sequence[SetAside]) -> Iterator[Finding]:
    groups = {
        "lines-above": (("title", "units"), "as a title or a row of units"),
        "malformed-rows": (("malformed",), "for having the wrong number of fields"),
        "closing-rows": (("total", "footnote"), "as a total or footnote"),
    }
    for code, (reasons, why) in groups.items():
        if lines := [f"{item.first_line:,}" for item in set_aside if item.reason in reasons]:
            subject = f"Line {lines[0]} was" if len(lines) == 1 else f"Lines {series(lines)} were"
            yield finding(code, f"{subject} set aside {why}.")


def about_names(given: Sequence[str], names: Sequence[str]) -> Iterator[Finding]:
    changes = [
        f"“{old.strip()}” is now “{new}”" if old.strip() else f"a column with no name is now “{new}”"
        for old, new in zip(given, names, strict=True)
        if old.strip() != new
    ]
    if changes:
        yield finding("renamed-columns", f"Names were missing, repeated or reserved: {series(changes)}.")


def about_decimals(plans: Mapping[str, Plan]) -> Iterator[Finding]:
    for mark, word in ((".", "point"), (",", "comma")):
        if names := [
            name for name, plan in plans.items() if plan.doubt == "decimal" and plan.decimal == mark
        ]:
            example = _open_example(plans[names[0]].tally)
            what = "decimals" if mark in example else "thousands"
            yield finding(
                "ambiguous-decimal",
                f"Numbers such as “{example}” in {listing(names)} could be read two ways. "
                f"They were read as {what}, with the {word} as decimal mark.",
                names[0] if len(names) == 1 else None,
            )


def about_column(column: ColumnReading, plan: Plan) -> Iterator[Finding]:
    for code, predicate in (*_doubts(plan), *_values(column, plan)):
        yield finding(code, f"“{column.name}” {predicate}.", column.name)


def _open_example(tally: Tally) -> str:
    return next(text for form, text in tally.examples.items() if form.open)


def _doubts(plan: Plan) -> Iterator[tuple[str, str]]:
    tally = plan.tally
    match plan.doubt:
        case "date order":
            result = "it stays text" if plan.type == "text" else "they are missing"
            dates = f"dates such as “{_open_example(tally)}”"
            yield "ambiguous-dates", f"has {dates} that could be day first or month first, so {result}"
        case "units":
            yield "mixed-units", f"stays text, since it mixes {listing(tally.units)}"
        case "codes":
            codes = listing(tally.quote("code", "long"))
            yield "kept-as-codes", f"stays text, since it has codes such as {codes}"
        case "mixed":
            what = "numbers" if tally.count("number") >= tally.count("date") else "dates"
            others = tally.quote("word", "other", "date" if what == "numbers" else "number")
            if others:
                mixture = f"{what} with values such as {listing(others, most=3)}"
            else:
                clashing = {form.shows: text for form, text in tally.examples.items() if form.shows}
                mixture = f"{what} spelled like {listing(clashing.values())}"
            yield "mixed-types", f"stays text, since it mixes {mixture}"


def _values(column: ColumnReading, plan: Plan) -> Iterator[tuple[str, str]]:
    tally = plan.tally
    if column.type == "text":
        return
    if column.misfits:
        values = count(column.misfits, "value")
        yield "misfits", f"has {values} that did not fit the type {column.type}: {listing(column.examples)}"
    if marks := tally.count("mark"):
        yield (
            "missing-marks",
            f"has {count(marks, 'mark')} such as {listing(tally.quote('mark'))}, read as missing",
        )
    if column.type == "number" and (infinite := tally.forms[spellings.INFINITY]):
        yield "infinite-values", f"has {count(infinite, 'infinite value')}"
    if column.type == "number" and tally.units and _mixes_units(plan):
        yield "mixed-units", f"has {listing(tally.units)} on only some of its numbers"
    if column.type in ("date", "timestamp"):
        if short := _spelled(tally.quote("date"), spellings.SHORT_YEAR):
            yield "short-years", f"has two-digit years, as in “{short}”, read as 1969 to 2068"
        if zoned := _spelled(tally.quote("date"), spellings.ZONED):
            yield "time-zones", f"has times with an offset, as in “{zoned}”, converted to UTC"


def _mixes_units(plan: Plan) -> bool:
    units = plan.tally.units
    return len(units) > 1 or 0 < units["%"] < plan.tally.count("number")


def _spelled(examples: Sequence[str], pattern: str) -> str | None:
    return next((text for text in examples if re.fullmatch(pattern, text, re.IGNORECASE)), None)


def spelling(plan: Plan) -> str:
    """A phrase for what was not plain about the column's values."""
    if plan.type == "text":
        return ""
    phrases = ["percentages" if unit == "%" else f"amounts in {unit}" for unit in plan.tally.units]
    if plan.decimal == ",":
        phrases.append("decimal comma")
    if plan.date_order:
        phrases.append("day first" if plan.date_order == "dmy" else "month first")
    return ", ".join(phrases)
