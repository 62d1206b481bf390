"""Whether a batch divides into segments, or holds anomalies, at the rates that training did."""

from collections.abc import Sequence

from msgspec import Struct

from dm_lib.core.words import count, percent
from dm_lib.monitor import statistics
from dm_lib.monitor.drift import CHANCE, MATERIAL_PSI, MIN_ROWS, RATE_ODDS, SEVERE_PSI, shares
from dm_lib.monitor.verdict import Verdict

SURGE_ODDS = 5


class Shares(Struct, frozen=True):
    """A batch's rows in each segment."""

    counts: tuple[int, ...]


class Flagged(Struct, frozen=True):
    rows: int
    flagged: int

    @property
    def rate(self) -> float:
        return self.flagged / self.rows


def judge_shares(names: Sequence[str], reference: Sequence[int], batch: Sequence[int]) -> Verdict:
    """The rule for a column's drift: the PSI must be both material and more than chance."""
    if sum(batch) < MIN_ROWS:
        return _too_small(sum(batch))
    psi = statistics.psi(reference, batch)
    if psi < MATERIAL_PSI or statistics.psi_chance(reference, batch) >= CHANCE:
        return Verdict("fine", "The segments have about the shares that they had in training.")
    moves = zip(names, shares(reference), shares(batch), strict=True)
    # Of two equal moves, a rise reads better than the fall that mirrors it.
    name, before, after = max(moves, key=lambda m: (round(abs(m[2] - m[1]), 9), m[2] > m[1]))
    moved = f"“{name}” has {percent(after)} of rows, against {percent(before)} in training"
    finding = f"The segments’ shares have moved: {moved}."
    if psi < SEVERE_PSI:
        return Verdict("watch", f"{finding} Watch the next batches.")
    return Verdict("retrain", f"{finding} If the change lasts, find the segments again on recent data.")


def judge_rate(expected: Flagged, batch: Flagged) -> Verdict:
    """The odds of a flag must have doubled, and by more than chance. A fall raises no alarm."""
    if batch.rows < MIN_ROWS:
        return _too_small(batch.rows)
    finding = f"{percent(batch.rate)} of rows are flagged, against {percent(expected.rate)} expected"
    chance = statistics.rise_chance(expected.flagged, expected.rows, batch.flagged, batch.rows)
    if chance >= CHANCE or not statistics.odds_grew(expected.rate, batch.rate, RATE_ODDS):
        return Verdict("fine", f"{finding}, which is no cause for alarm.")
    if not statistics.odds_grew(expected.rate, batch.rate, SURGE_ODDS):
        return Verdict("watch", f"{finding}. Score the batch, and read the reasons of its flagged rows.")
    return Verdict(
        "retrain", f"{finding}. Read their reasons, and if such rows are now usual, fit the model again."
    )


def _too_small(rows: int) -> Verdict:
    return Verdict(
        "watch",
        f"A batch of {count(rows, 'row')} is too small to judge. Load {MIN_ROWS} rows or more at a time.",
    )
