"""A batch's figures and their tests, counted on all of its rows.

Evidently's default tests drop nulls, bin on both samples and ignore the batch's size, so it is handed these.
A figure that Evidently has a metric for takes that metric's name and labels, and so fits its dashboards.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from dm_lib.core.words import count, listing, number, percent
from dm_lib.monitor.delivered import Delivered
from dm_lib.monitor.drift import MATERIAL_PSI, MIN_ROWS, ColumnDrift, Drift, Rate, worst_first
from dm_lib.monitor.evidence.methods import METHODS, Method
from dm_lib.monitor.evidence.subject import Subject
from dm_lib.monitor.promise import Standing, read
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.verdict import Verdict, broken_columns, feed_faults

Status = Literal["FAIL", "WARNING", "SUCCESS"]

METRIC_PREFIX = "evidently:metric_v2:"
MAX_COLUMNS = 100
LEADING_COLUMNS = 5  # the most important, which the dashboard plots beside the score; it has six colours
OUR_RULE = Method("frozen_psi", "PSI", "any", MATERIAL_PSI, "at least")


@dataclass(frozen=True)
class Figure:
    """One with a status is a test as well."""

    metric: str
    title: str
    value: float
    status: Status | None = None
    note: str = ""
    labels: dict[str, str] = field(default_factory=dict)


def listed(drift: Drift) -> list[ColumnDrift]:
    """The columns that a report has room for, after the score."""
    chosen = sorted(drift.columns, key=lambda column: (not column.changed, -column.importance))[:MAX_COLUMNS]
    return [*filter(None, [drift.score]), *worst_first(chosen)]


def drift_score(column: ColumnDrift) -> tuple[Method, float]:
    """What decided whether the column has drifted."""
    if column.tested and column.tested.value is not None:
        return METHODS[column.tested.method], column.tested.value
    return OUR_RULE, column.psi


def figures(subject: Subject) -> list[Figure]:
    drift, delivered = subject.drift, subject.delivered
    leading = sorted(drift.columns, key=lambda column: -column.importance)[:LEADING_COLUMNS]
    found = [*(_verdict(subject.verdict) if subject.verdict else ()), *_schema(subject), *_totals(drift)]
    if delivered and delivered.rows >= MIN_ROWS:
        found += _outcomes(delivered)
    if joint := drift.joint:
        note = (
            joint.sentence or f"No link has changed among {joint.columns} columns that look unchanged alone."
        )
        found.append(Figure("ChangedLinkCount", "Joint drift", len(joint.links), _fails(joint.links), note))
    broken = broken_columns(drift)
    for column in listed(drift):
        role = "score" if column is drift.score else "leading" if column in leading else "other"
        found += _column(subject, column, column in broken, {"column": column.label, "role": role})
    return found


def _fails(failed: object) -> Status:
    return "FAIL" if failed else "SUCCESS"


def _verdict(verdict: Verdict) -> Iterator[Figure]:
    status = "WARNING" if verdict.level == "watch" else _fails(verdict.needs_action)
    yield Figure(
        "Verdict", f"Verdict: {verdict.level}", 1, status, verdict.sentence, {"level": verdict.level}
    )


def _schema(subject: Subject) -> Iterator[Figure]:
    drift = subject.drift
    rows = f"The batch has {count(drift.rows, 'row')}, and it takes {MIN_ROWS} to judge drift."
    yield Figure("RowCount", "Row count", drift.rows, "WARNING" if drift.too_small else "SUCCESS", rows)
    absent = f"The batch lacks {listing(drift.absent)}." if drift.absent else "Every input is present."
    yield Figure("AbsentColumnCount", "Absent columns", len(drift.absent), _fails(drift.absent), absent)
    if subject.unreadable is None:
        return
    unread = {name: values for name, values in subject.unreadable.items() if values}
    status, note, total = _fails(False), "Every value reads as its column’s type.", sum(unread.values())
    if unread:
        status = "FAIL" if feed_faults(replace(drift, columns=()), unread) else "WARNING"
        note = f"{count(total, 'value')} in {listing(unread)} could not be read as the column’s type."
    yield Figure("UnreadableValueCount", "Column types", total, status, note)


def _totals(drift: Drift) -> Iterator[Figure]:
    drifted = [column for column in drift.columns if column.drifted]
    yield Figure("DriftedColumnsCount", "Drifted columns", len(drifted), labels={"value_type": "count"})
    yield Figure("DriftedImportance", "Importance of drifted columns", sum(c.importance for c in drifted))
    rates = {
        "Missing values": [c.nulls for c in drift.columns],
        "New values": [c.unseen for c in drift.columns],
    }
    for what, each in rates.items():
        rise = max([0, *(rate.current - rate.reference for rate in each)])
        yield Figure("LargestRise", f"{what}: the largest rise", rise, labels={"of": what})
    rescaled = [column for column in drift.columns if column.unit_factor]
    note = " ".join(f"In “{column.name}”, {column.change}." for column in rescaled)
    yield Figure(
        "RescaledColumnCount",
        "Units",
        len(rescaled),
        _fails(rescaled),
        note or "No column has changed its units.",
    )


def _outcomes(delivered: Delivered) -> Iterator[Figure]:
    reading = read(delivered)
    skill: dict[Standing, tuple[Status, str]] = {
        "intact": ("SUCCESS", "as promised"),
        "unclear": ("WARNING", "neither clearly worse nor as promised"),
        "worse": ("FAIL", "worse than it did"),
    }
    status, how = skill[reading.skill]
    note = f"The model {reading.verb} {how} ({reading.figures})."
    level_status = _fails(reading.level)
    if delivered.open_until:  # as in the verdict, outcomes neither fault nor clear the model until it closes
        status = level_status = "WARNING"
    so_far = "The response window is still open. " * bool(delivered.open_until)
    loss = delivered.amounts.mae if delivered.amounts else delivered.classes and delivered.classes.log_loss
    value, promised = (loss.value, loss.promised) if loss else (delivered.auc, delivered.promised_auc)
    if value is not None:
        yield Figure(
            "Skill", "Skill against the promise", value, status, so_far + note, {"side": "Delivered"}
        )
    yield Figure("Skill", "Promised skill", promised, labels={"side": "Promised"})
    amounts = delivered.amounts
    actual, expected = (
        (amounts.mean, amounts.predicted) if amounts else (delivered.rate, delivered.expected_rate)
    )
    if not delivered.level_counts:
        return
    note = f"Its level is off: {reading.level}." if reading.level else "Its level matches the outcomes."
    yield Figure(
        "Level", "Level against the outcomes", actual, level_status, so_far + note, {"side": "Actual"}
    )
    yield Figure("Level", "Expected level", expected, labels={"side": "Expected"})


def _column(subject: Subject, column: ColumnDrift, broken: bool, labels: dict[str, str]) -> Iterator[Figure]:
    def share(metric: str, what: str, rate: Rate, status: Status) -> Figure:
        note = f"{percent(rate.current)} of rows, against {percent(rate.reference)} in the reference."
        return Figure(
            metric, f"{what} in {name}", rate.current, status, note, labels | {"value_type": "share"}
        )

    is_score = column is subject.drift.score
    name = "the model’s score" if is_score and not column.title else f"“{column.label}”"
    method, value = drift_score(column)
    status = "WARNING" if subject.drift.too_small else _fails(column.drifted)
    note = "The batch is too small to judge." if subject.drift.too_small else finding(column)
    yield Figure(
        "ValueDrift", f"Value drift for {name}", value, status, note, labels | {"method": method.name}
    )
    yield Figure("PopulationStability", f"PSI of {name}", column.psi, labels=labels)
    if is_score:
        return
    yield share("MissingValueCount", "Missing values", column.nulls, _fails(column.nulls.rose))
    if not subject.reference.column(column.name).numeric:
        status = "WARNING" if column.unseen.rose and not broken else _fails(column.unseen.rose)
        yield share("OutListValueCount", "New values", column.unseen, status)


def finding(column: ColumnDrift) -> str:
    """What the test that decided the column's drift found."""
    method, value = drift_score(column)
    if (tested := column.tested) and method is not OUR_RULE:
        sample = f" It read a sample of {tested.sample:,} values." if tested.sample else ""
        return f"The {method.title} is {number(value)}; drift means {method.rule(tested.threshold)}.{sample}"
    psi = "The chosen test could not be run on these values. " * bool(tested) + f"PSI is {value:.3f}"
    if column.drifted:
        return f"{psi}: {column.change}."
    if value < MATERIAL_PSI:
        return f"{psi}, under {MATERIAL_PSI}."
    return f"{psi}, which is within chance{' or not explained by any input' * (column.name == SCORE_COLUMN)}."
