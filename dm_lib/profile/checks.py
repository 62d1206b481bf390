"""The quality checks that need no target. Each reads a profile and yields what it finds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from dm_lib.core.finding import Aspect, Finding, Severity
from dm_lib.core.words import count, listing, number, percent, series
from dm_lib.profile.kinds import is_birth_date
from dm_lib.profile.summary import ColumnProfile, Frequency, Profile

HIGH_VIF = 10
STALE_YEARS = 2
SEVERITIES: tuple[Severity, ...] = ("problem", "warning", "note")

Hit = tuple[Severity, str | None, str]
"""A severity, the column if there is just one, and the message."""
Look = Callable[[Profile], Iterable[Hit]]


@dataclass(frozen=True)
class Check:
    code: str
    aspect: Aspect
    why: str
    remedy: str
    look: Look


CHECKS: list[Check] = []


def check(code: str, aspect: Aspect, *, why: str, remedy: str) -> Callable[[Look], Look]:
    def register(look: Look) -> Look:
        CHECKS.append(Check(code, aspect, why, remedy, look))
        return look

    return register


def run_checks(profile: Profile) -> tuple[Finding, ...]:
    return worst_first(
        Finding(
            code=c.code,
            severity=severity,
            aspect=c.aspect,
            column=name,
            message=text,
            why=c.why,
            remedy=c.remedy,
        )
        for c in CHECKS
        for severity, name, text in c.look(profile)
    )


def worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))


def rows_of(part: int, whole: int) -> str:
    """`11 rows (0.2%)`."""
    return f"{count(part, 'row')} ({percent(part / whole)})"


def _values(found: Iterable[Frequency]) -> str:
    shown = (f"“{f.value}”" if isinstance(f.value, str) else f"{f.value:.15g}" for f in found)
    return series(shown, "or", most=4)


def _filled(profile: Profile) -> Iterator[ColumnProfile]:
    return (column for column in profile.columns if column.present)


@check(
    "no-rows",
    "completeness",
    why="There is nothing to describe or to learn from.",
    remedy="Check the export or the filter that made this table.",
)
def _no_rows(profile: Profile) -> Iterator[Hit]:
    if not profile.rows:
        yield "problem", None, "The table has no rows."


@check(
    "empty",
    "completeness",
    why="An empty column tells a model nothing, and may point to a broken export.",
    remedy="Exclude it, or ask for the data again.",
)
def _empty(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.missing and not c.present:
            yield "warning", c.name, f"“{c.name}” has no values."


@check(
    "missing",
    "completeness",
    why="Many methods need a value in every row, and the fact that one is missing can itself predict.",
    remedy="Impute the values and keep a missing indicator, or exclude the column if little is left.",
)
def _missing(profile: Profile) -> Iterator[Hit]:
    for c in sorted(_filled(profile), key=lambda c: -c.missing):
        if blank := c.missing - c.infinite:
            severity: Severity = "warning" if blank >= 0.2 * c.rows else "note"
            yield severity, c.name, f"“{c.name}” is missing in {rows_of(blank, c.rows)}."


@check(
    "infinite",
    "accuracy",
    why="An infinity usually comes from a division by zero. It is treated as missing.",
    remedy="Correct the formula at the source, or impute the values.",
)
def _infinite(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.infinite:
            yield "warning", c.name, f"“{c.name}” is infinite in {rows_of(c.infinite, c.rows)}."


@check(
    "placeholder",
    "completeness",
    why="A stand-in hides how much is missing, and a numeric one distorts averages and linear models.",
    remedy="Turn it into a missing value. In a category, it can also stay as a level of its own.",
)
def _placeholder(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if rows := sum(found.rows for found in c.placeholders):
            severity: Severity = "warning" if c.type != "text" or rows >= 0.2 * c.rows else "note"
            held = f"“{c.name}” holds {_values(c.placeholders)} in {rows_of(rows, c.rows)}"
            yield severity, c.name, f"{held}, which probably stands for no value."


@check(
    "outliers",
    "accuracy",
    why="A few extreme values, right or wrong, can steer averages and linear models.",
    remedy="Look at those rows. Correct the errors, and cap the values that are real.",
)
def _outliers(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if found := c.outliers:
            rest = f"the range of the rest, {number(found.low)} to {number(found.high)}"
            yield "note", c.name, f"“{c.name}” has {count(found.rows, 'extreme value')} outside {rest}."


@check(
    "constant",
    "completeness",
    why="A column that never varies cannot tell rows apart.",
    remedy="Exclude it from models.",
)
def _constant(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.constant and profile.rows > 1:
            yield "note", c.name, f"“{c.name}” is {_values(c.frequent)} in every row."


@check(
    "identifier",
    "accuracy",
    why="A model can memorise identifiers, which says nothing about new rows.",
    remedy="Use it as the key, and exclude it from models.",
)
def _identifier(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.kind == "identifier":
            spread = f"{count(c.distinct, 'value')} in {count(c.present, 'row')}"
            yield "note", c.name, f"“{c.name}” looks like an identifier: it has {spread}."


@check(
    "free-text",
    "accuracy",
    why="Phrases seldom repeat, so they cannot serve as categories.",
    remedy="Exclude it from models, or derive a column from it, such as whether it mentions a word.",
)
def _free_text(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.kind == "free text":
            yield "note", c.name, f"“{c.name}” looks like free text, with {count(c.distinct, 'phrase')}."


@check(
    "duplicate-rows",
    "consistency",
    why="A case entered twice counts twice, and can land in both the training and the test rows.",
    remedy="Remove the duplicates, unless they are different cases that happen to look alike.",
)
def _duplicate_rows(profile: Profile) -> Iterator[Hit]:
    if profile.duplicates:
        # Rows made only of coarse values coincide by chance.
        detailed = any(c.kind == "identifier" or c.distinct > 0.8 * c.rows for c in profile.columns)
        repeats = rows_of(profile.duplicates, profile.rows)
        yield "warning" if detailed else "note", None, f"An earlier row is repeated exactly in {repeats}."


@check(
    "duplicate-keys",
    "consistency",
    why="A key that repeats multiplies rows in a join, and may hide conflicting records.",
    remedy="Keep one row for each key, or aggregate the rows that share one.",
)
def _duplicate_keys(profile: Profile) -> Iterator[Hit]:
    identifiers = [c for c in profile.columns if c.kind == "identifier"]
    # Only the likeliest key is held to be unique: a customer may have many orders.
    if c := max(identifiers, key=lambda c: c.distinct, default=None):
        repeats = c.present - c.distinct - sum(found.rows - 1 for found in c.placeholders)
        if profile.duplicates < repeats <= 0.1 * c.rows:
            yield "warning", c.name, f"“{c.name}” repeats an earlier value in {rows_of(repeats, c.rows)}."


@check(
    "spelling",
    "consistency",
    why="Each spelling counts as a category of its own, which splits the evidence.",
    remedy="Recode the variants to the usual spelling.",
)
def _spelling(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.spellings:
            first = c.spellings[0]
            example = listing([first.usual, *(str(variant.value) for variant in first.variants)], most=4)
            affected = count(len(c.spellings), "category", "categories")
            yield "warning", c.name, f"“{c.name}” spells {affected} in several ways, such as {example}."


@check(
    "mixed-types",
    "consistency",
    why="A few words make the whole column text, so its numbers lose their order and size.",
    remedy="If it is a measurement, change its type to number; the words become missing.",
)
def _mixed_types(profile: Profile) -> Iterator[Hit]:
    for c in profile.columns:
        if c.stray_rows:
            words = f"text such as {_values(c.strays[:3])} in {rows_of(c.stray_rows, c.rows)}"
            yield "warning", c.name, f"“{c.name}” is mostly numbers, but holds {words}."


@check(
    "stale",
    "timeliness",
    why="Behaviour changes, so a model of old data may not hold today.",
    remedy="If this column says when the rows were recorded, get newer data or test on the latest period.",
)
def _stale(profile: Profile) -> Iterator[Hit]:
    dates = [c for c in _filled(profile) if c.type in ("date", "timestamp") and not is_birth_date(c.name)]
    if c := max(dates, key=lambda c: str(c.maximum), default=None):
        latest = date.fromisoformat(str(c.maximum)[:10])
        years = int((date.today() - latest).days / 365.25)
        if years >= STALE_YEARS:
            yield "note", c.name, f"The latest date, {latest} in “{c.name}”, is over {years} years old."


@check(
    "collinear",
    "consistency",
    why="Overlapping columns make the coefficients of a regression unstable. Predictions suffer little.",
    remedy="To explain a regression, drop the column with the highest VIF and look again.",
)
def _collinear(profile: Profile) -> Iterator[Hit]:
    high = sorted(((c.vif, c.name) for c in profile.columns if c.vif and c.vif >= HIGH_VIF), reverse=True)
    if high:
        named = series(f"“{name}” (VIF {'over 1,000' if vif > 1000 else round(vif)})" for vif, name in high)
        yield "note", None, f"{named} can be largely worked out from other numeric columns."
