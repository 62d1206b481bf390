"""One verdict for a batch: what, if anything, to do about it."""

import calendar
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from dm_lib.core.words import count, listing, percent, series
from dm_lib.monitor import statistics
from dm_lib.monitor.drift import CHANCE, MIN_ROWS, ColumnDrift, Drift, worst_first

Level = Literal["fine", "watch", "fix the feed", "recalibrate", "retrain"]

RETRAIN_WEIGHT = 0.2
UNREADABLE_SHARE = 0.01
UNREADABLE_ROWS = 3
AUC_LOSS = 0.03
LEVEL_ODDS = 1.25
CLASS_ROWS = 10  # of each class, to judge a ranking
MONTHS = frozenset(month.lower() for month in (*calendar.month_name[1:], *calendar.month_abbr[1:]))


class Verdict(Struct, frozen=True):
    level: Level
    sentence: str

    @property
    def needs_action(self) -> bool:
        return self.level not in ("fine", "watch")


class Delivered(Struct, frozen=True):
    """A batch's outcomes beside the model's promise. `expected` sums the scores; lift is the top decile's."""

    rows: int
    responders: int
    expected: float
    auc: float | None
    lift: float | None
    promised_auc: float
    promised_lift: float

    @property
    def rate(self) -> float:
        return self.responders / max(1, self.rows)

    @property
    def expected_rate(self) -> float:
        return min(1.0, self.expected / max(1, self.rows))


def judge(drift: Drift, delivered: Delivered | None = None, unreadable: Mapping[str, int] = {}) -> Verdict:
    """The feed is judged first, then outcomes, then drift. `unreadable` counts values that did not parse."""
    if faults := _faults(drift, unreadable):
        remedy = "Correct the source and load the batch again before using any scores."
        return Verdict("fix the feed", f"The feed looks broken: {series(faults, most=4)}. {remedy}")
    if drift.too_small:
        sentence = f"A batch of {count(drift.rows, 'row')} is too small to judge."
        return Verdict("watch", f"{sentence} Load {MIN_ROWS} rows or more at a time.")
    verdict = _by_outcomes(drift, delivered) if delivered and delivered.rows >= MIN_ROWS else _by_drift(drift)
    if names := [name for name, values in unreadable.items() if values]:
        values = count(sum(unreadable.values()), "value")
        note = f"{values} in {listing(names, most=4)} could not be read and counted as missing."
        return Verdict(verdict.level, f"{verdict.sentence} {note}")
    return verdict


def broken_columns(drift: Drift) -> list[ColumnDrift]:
    """The columns whose change points to the feed and not to the customers, the most important first."""
    suspect = [c for c in drift.columns if c.nulls.rose or c.unit_factor or c.unseen.rose]
    sound = [c for c in drift.columns if c.drifted and c not in suspect]
    # A recoding touches one column. New levels that come with drift elsewhere belong to a new population.
    population_moved = len(sound) >= 2 or _weight(sound) >= RETRAIN_WEIGHT

    def recoded(column: ColumnDrift) -> bool:
        later_months = all(level.lower() in MONTHS for level in column.new_levels)
        return column.respelled or not (population_moved or later_months)

    return worst_first([c for c in suspect if c.nulls.rose or c.unit_factor or recoded(c)])


def _faults(drift: Drift, unreadable: Mapping[str, int]) -> list[str]:
    faults = []
    if drift.absent:
        faults.append(f"the batch lacks {listing(drift.absent)}")
    broken = {column.name: column for column in broken_columns(drift)}
    for name, values in unreadable.items():
        if values >= max(UNREADABLE_ROWS, UNREADABLE_SHARE * drift.rows) or values == drift.rows > 0:
            broken.pop(name, None)
            faults.append(f"“{name}” has {count(values, 'value')} that cannot be read")
    return faults + [f"“{name}” changed ({column.change})" for name, column in broken.items()]


def _weight(columns: Sequence[ColumnDrift]) -> float:
    """The importance of the drifted columns, at half for those whose drift is not severe."""
    return sum(c.importance * (1 if c.severe else 0.5) for c in columns if c.drifted)


def _moved(drift: Drift) -> str:
    """A sentence that names the changed columns, or nothing if there are none."""
    changed = worst_first([column for column in drift.columns if column.changed])
    if not changed:
        return ""
    share = percent(sum(column.importance for column in changed), 0)
    verb = "has drifted and carries" if len(changed) == 1 else "have drifted and carry"
    return f"{listing((c.name for c in changed), most=4)} {verb} {share} of the model’s importance."


def _by_drift(drift: Drift) -> Verdict:
    moved = _moved(drift)
    if not moved:
        return Verdict("fine", "No input has drifted from the training data. Nothing needs doing.")
    if _weight(drift.columns) >= RETRAIN_WEIGHT:
        return Verdict(
            "retrain", f"{moved} Retrain on recent data, unless outcomes show that it still works."
        )
    return Verdict("watch", f"{moved} Keep using the model, and watch the next batches.")


def _by_outcomes(drift: Drift, delivered: Delivered) -> Verdict:
    def verdict(level: Level, *sentences: str) -> Verdict:
        return Verdict(level, " ".join(filter(None, sentences)))

    moved, ranking = _moved(drift), _ranking(delivered)
    auc = f"AUC {delivered.auc or 0:.3f} against {delivered.promised_auc:.3f} promised"
    rate = f"{percent(delivered.rate)} responded against {percent(delivered.expected_rate)} expected"
    if ranking == "worse":
        return verdict(
            "retrain", f"The model ranks worse than it did ({auc}).", moved, "Retrain on recent data."
        )
    if _level_is_off(delivered):
        if ranking == "intact":
            finding = f"The model still ranks as promised ({auc}), but {rate}."
            return verdict("recalibrate", finding, moved, "Recalibrate its scores on recent outcomes.")
        finding = f"{rate.capitalize()}, and the outcomes leave the ranking in doubt."
        return verdict("recalibrate", finding, moved, "Check that they are complete, then recalibrate.")
    if ranking == "unclear":
        fallback = _by_drift(drift)
        return verdict(
            fallback.level, fallback.sentence, "The outcomes so far neither fault nor clear the model."
        )
    if moved:
        return verdict("watch", moved, f"It still delivers ({auc}), so keep it and watch the next batches.")
    return verdict("fine", f"No input has drifted and the model delivers ({auc}). Nothing needs doing.")


def _ranking(delivered: Delivered) -> Literal["intact", "worse", "unclear"]:
    """Judged by AUC, since lift also falls when the response rate rises."""
    classes = (delivered.responders, delivered.rows - delivered.responders)
    if delivered.auc is None or min(classes) < CLASS_ROWS:
        return "unclear"
    loss = delivered.promised_auc - delivered.auc
    if loss < AUC_LOSS:
        return "intact"
    # The larger error of the two, since that of a very high AUC understates how far a sample can fall.
    error = max(statistics.auc_error(auc, *classes) for auc in (delivered.promised_auc, delivered.auc))
    return "worse" if statistics.normal_chance(loss, error) < CHANCE / 2 else "unclear"


def _level_is_off(delivered: Delivered) -> bool:
    low, high = sorted((delivered.rate, delivered.expected_rate))
    return (
        statistics.odds_grew(low, high, LEVEL_ODDS)
        and statistics.count_chance(delivered.responders, delivered.rows, delivered.expected_rate) < CHANCE
    )
