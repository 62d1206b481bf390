"""One verdict for a batch: what, if anything, to do about it."""

import calendar
import math
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dm_lib.core.words import count, listing, percent, series
from dm_lib.evaluate.ranking import USEFUL_AUC
from dm_lib.monitor.delivered import Delivered
from dm_lib.monitor.drift import MIN_ROWS, ColumnDrift, Drift, worst_first
from dm_lib.monitor.promise import CLASS_ROWS, read

__all__ = ["Delivered", "Level", "Verdict", "broken_columns", "feed_faults", "judge"]

Level = Literal["fine", "watch", "fix the feed", "recalibrate", "retrain"]

RETRAIN_WEIGHT = 0.2
USEFUL_SAVING = 0.01  # of the log loss that knowing only the classes' shares gives
UNREADABLE_SHARE = 0.01
UNREADABLE_ROWS = 3
MONTHS = frozenset(month.lower() for month in (*calendar.month_name[1:], *calendar.month_abbr[1:]))


class Verdict(Struct, frozen=True):
    level: Level
    sentence: str
    by_outcomes: bool = False
    """Whether it is outcomes that call for action."""

    @property
    def broken(self) -> bool:
        return self.level == "fix the feed"

    @property
    def needs_action(self) -> bool:
        return self.level not in ("fine", "watch")


def judge(drift: Drift, delivered: Delivered | None = None, unreadable: Mapping[str, int] = {}) -> Verdict:
    """The feed is judged first, then outcomes, then drift. `unreadable` counts values that did not parse."""
    lacking = [f"the batch lacks {listing(drift.absent)}"] * bool(drift.absent)
    if faults := [*lacking, *feed_faults(drift, unreadable).values()]:
        remedy = "Correct the source and load the batch again before using any scores."
        return Verdict("fix the feed", f"The feed looks broken: {series(faults, most=4)}. {remedy}")
    if drift.too_small:
        sentence = f"A batch of {count(drift.rows, 'row')} is too small to judge."
        return Verdict("watch", f"{sentence} Load {MIN_ROWS} rows or more at a time.")
    verdict = _by_outcomes(drift, delivered) if delivered and delivered.counts else _by_drift(drift)
    if delivered and delivered.open_until:
        note = f"The response window is open until {delivered.open_until}, so outcomes do not count yet."
        verdict = replace(verdict, sentence=f"{verdict.sentence} {note}")
    if names := [name for name, values in unreadable.items() if values]:
        values = count(sum(unreadable.values()), "value")
        note = f"{values} in {listing(names, most=4)} could not be read and counted as missing."
        return replace(verdict, sentence=f"{verdict.sentence} {note}")
    return verdict


def broken_columns(drift: Drift) -> list[ColumnDrift]:
    """The columns whose change points to the feed and not to the customers, the most important first."""
    suspect = [c for c in drift.columns if c.nulls.rose or c.unit_factor or c.unseen.rose]
    sound = [c for c in drift.columns if (c.tested.by_rule if c.tested else c.drifted) and c not in suspect]
    # A recoding touches one column. New levels that come with drift elsewhere belong to a new population.
    population_moved = len(sound) >= 2 or _weight(sound) >= RETRAIN_WEIGHT

    def recoded(column: ColumnDrift) -> bool:
        later_months = all(level.lower() in MONTHS for level in column.new_levels)
        return column.respelled or not (population_moved or later_months)

    return worst_first([c for c in suspect if c.nulls.rose or c.unit_factor or recoded(c)])


def feed_faults(drift: Drift, unreadable: Mapping[str, int]) -> dict[str, str]:
    """For each column that is there but broken, a clause that says how."""
    unread = {
        name: f"“{name}” has {count(values, 'value')} that cannot be read"
        for name, values in unreadable.items()
        if values >= max(UNREADABLE_ROWS, UNREADABLE_SHARE * drift.rows) or values == drift.rows > 0
    }
    others = (column for column in broken_columns(drift) if column.name not in unread)
    return unread | {column.name: f"“{column.name}” changed ({column.change})" for column in others}


def _weight(columns: Sequence[ColumnDrift]) -> float:
    """The importance of the drifted columns, at half for those whose drift is not severe."""
    return sum(c.importance * (1 if c.severe else 0.5) for c in columns if c.drifted)


def _moved(drift: Drift) -> str:
    """Sentences that name the changed columns and links, or nothing if there are none."""
    changed = worst_first([column for column in drift.columns if column.changed])
    if not changed:
        return drift.together
    share = percent(sum(column.importance for column in changed), 0)
    verb = "has drifted and carries" if len(changed) == 1 else "have drifted and carry"
    alone = f"{listing((c.name for c in changed), most=4)} {verb} {share} of the model’s importance."
    return f"{alone} {drift.together}".rstrip()


def _by_drift(drift: Drift) -> Verdict:
    moved = _moved(drift)
    if not moved:
        return Verdict("fine", "No input has drifted. Nothing needs doing.")
    if _weight(drift.columns) >= RETRAIN_WEIGHT:
        return Verdict(
            "retrain", f"{moved} Retrain on recent data, unless outcomes show that it still works."
        )
    return Verdict("watch", f"{moved} Keep using the model, and watch the next batches.")


def _promised_nothing(delivered: Delivered) -> bool:
    if delivered.scope:  # among rows of like scores, a good model promises little too
        return False
    if delivered.amounts:
        return not delivered.amounts.useful
    if classes := delivered.classes:
        blind = -sum(each.expected * math.log(each.expected) for each in classes.shares if each.expected)
        return classes.log_loss.promised > (1 - USEFUL_SAVING) * blind and delivered.promised_auc < USEFUL_AUC
    return 0 < delivered.promised_auc < USEFUL_AUC


def _by_outcomes(drift: Drift, delivered: Delivered) -> Verdict:
    def verdict(level: Level, *sentences: str, blamed: bool = True) -> Verdict:
        return Verdict(level, " ".join(filter(None, sentences)), blamed and level not in ("fine", "watch"))

    moved, reading = _moved(drift), read(delivered)
    verb, figures, level = reading.verb, reading.figures, reading.level
    figures += " for rows of the same depths" * bool(delivered.scope)
    if reading.skill == "worse":
        finding = f"The model {verb} worse than it did ({figures})."
        return verdict("retrain", finding, moved, "Retrain on recent data.")
    guessing = not (delivered.classes or delivered.scope) and (delivered.auc or 1) < USEFUL_AUC
    if level and (_promised_nothing(delivered) or (guessing and delivered.responders >= CLASS_ROWS)):
        finding = f"The model {verb} too poorly to be worth recalibrating ({figures}), and {level}."
        return verdict("retrain", finding, moved, "Retrain on recent data.")
    if _promised_nothing(delivered):
        finding = f"The model promised no more than chance ({figures}), so it cannot be relied on."
        return verdict("watch", finding, moved, "Look for data that says more about the outcome.")
    if level and reading.skill == "intact":
        finding = f"The model still {verb} as promised ({figures}), but {level}."
        return verdict("recalibrate", finding, moved, "Recalibrate its scores on recent outcomes.")
    if level:
        finding = f"{level[0].upper()}{level[1:]}, and it is in doubt how well the model {verb}."
        return verdict(
            "recalibrate", finding, moved, "Check that the outcomes are complete, then recalibrate."
        )
    if reading.skill == "unclear":
        fallback = _by_drift(drift)
        doubt = "The outcomes so far neither fault nor clear the model."
        return verdict(fallback.level, fallback.sentence, doubt, blamed=False)
    if unmet := [each.criterion for each in delivered.criteria if each.verdict == "not met"]:
        finding = (
            f"The model delivers ({figures}), but misses the success criterion {listing(unmet, most=2)}."
        )
        return verdict("watch", moved, finding, "Decide whether that is still enough.")
    if moved:
        return verdict(
            "watch", moved, f"It still delivers ({figures}), so keep it and watch the next batches."
        )
    return verdict("fine", f"No input has drifted and the model delivers ({figures}). Nothing needs doing.")
