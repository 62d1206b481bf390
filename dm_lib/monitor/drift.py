"""How a batch differs from the reference, column by column, counted on all of its rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from msgspec import Struct, structs

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.core.words import listing, number, percent
from dm_lib.monitor import statistics
from dm_lib.monitor.counting import Counted, Magnitude, count_levels, count_ranges, one_by_one
from dm_lib.monitor.joint import JointDrift, joint_drift
from dm_lib.monitor.reference import (
    MISSING,
    OTHER,
    SCORE_COLUMN,
    UNSEEN,
    ColumnReference,
    Reference,
    edge_labels,
    named_scores,
)

MIN_ROWS = 50
MATERIAL_PSI = 0.1
SEVERE_PSI = 0.25
CHANCE = 0.002  # for each kind of test, shared among the columns
RATE_RISE = 0.03
RATE_ODDS = 2
UNIT_FACTOR = 8
UNIT_ROWS = 10
NEW_LEVELS_SHOWN = 3
SCORE_IMPORTANCE = 0.01  # inputs that carry less cannot explain a shift in the score


class Rate(Struct, frozen=True):
    """A share of rows on each side. `rose` means materially, and by more than chance allows."""

    reference: float
    current: float
    rose: bool


class Tested(Struct, frozen=True, kw_only=True):
    """One of Evidently's tests, which a user chose for a column in place of our rule."""

    method: str
    threshold: float
    value: float | None  # none if the test could not be run, and so our rule stood
    by_rule: bool  # whether our rule saw drift
    sample: int | None = None  # the most rows that it read of a side, if that had more


class ColumnDrift(Struct, frozen=True, kw_only=True):
    """One column of a batch. `counts` lines up with the counts of its `ColumnReference`."""

    name: str
    importance: float
    psi: float
    drifted: bool
    severe: bool
    nulls: Rate
    unseen: Rate
    counts: tuple[int, ...]
    unit_factor: float | None = None  # what the values seem to have been multiplied by
    new_levels: tuple[str, ...] = ()  # the commonest, if the unseen rate rose
    respelled: bool = False  # one of those is a known level in another case or punctuation
    change: str = ""  # in plain words; empty if no test fired
    title: str = ""  # what to call the score, if not just that
    tested: Tested | None = None  # what decided `drifted`, if not our rule

    @property
    def label(self) -> str:
        return (self.title or "Model score") if self.name == SCORE_COLUMN else self.name

    @property
    def document(self) -> dict[str, object]:
        """What a command's JSON says of it."""
        return {"name": self.name, "psi": self.psi, "drifted": self.changed, "change": self.change}

    @property
    def changed(self) -> bool:
        """Whether any test fired."""
        return self.drifted or self.nulls.rose or self.unseen.rose or self.unit_factor is not None


class Drift(Struct, frozen=True, kw_only=True):
    rows: int
    columns: tuple[ColumnDrift, ...]
    score: ColumnDrift | None
    absent: tuple[str, ...]
    too_small: bool
    joint: JointDrift | None = None  # None if it was not checked

    @property
    def troubled(self) -> tuple[str, ...]:
        """The inputs that are absent or have changed, the worst first."""
        return (*self.absent, *(column.name for column in worst_first(self.columns) if column.changed))

    @property
    def together(self) -> str:
        """A sentence on the links between columns that have changed, or nothing if none has."""
        return self.joint.sentence if self.joint else ""


@dataclass(frozen=True)
class Counts:
    """All that judging needs of a batch. Those of its parts add up to it, wherever they were counted."""

    rows: int
    columns: Mapping[str, Counted]
    """Each tested column that the batch has, and `SCORE_COLUMN` if it was scored."""
    absent: tuple[str, ...]

    def __add__(self, other: Counts) -> Counts:
        columns = {name: counted + other.columns[name] for name, counted in self.columns.items()}
        return Counts(self.rows + other.rows, columns, self.absent)


def measure(
    db: Db, reference: Reference, batch: Relation, scores: Relation | None, score_title: str = ""
) -> Drift:
    """Test each column of `batch`, and the column "score" of `scores`, against the reference."""
    return compare(reference, count_batch(db, reference, batch, scores), score_title)


def count_batch(db: Db, reference: Reference, batch: Relation, scores: Relation | None) -> Counts:
    names, rows = set(batch.names), db.value(f"SELECT count(*) FROM {batch.sql}")
    columns = _count(db, [c for c in reference.columns if c.name in names], batch, rows)
    if scores is not None:
        columns |= _count(db, [reference.score], named_scores(scores), rows)
    wanted = [*(column.name for column in reference.columns), *reference.dates]
    absent = tuple(name for name in wanted if name not in names)
    return Counts(rows, columns, absent)


def compare(reference: Reference, counts: Counts, score_title: str = "") -> Drift:
    chance, rows, counted = CHANCE / max(1, len(reference.columns)), counts.rows, counts.columns
    present = [column for column in reference.columns if column.name in counted]
    columns = tuple(_compare(column, counted[column.name], chance, reference.name) for column in present)
    score = None
    if SCORE_COLUMN in counted:
        score = _compare(reference.score, counted[SCORE_COLUMN], chance, reference.name)
        score = structs.replace(_explained(score, columns), title=score_title)
    return Drift(rows=rows, columns=columns, score=score, absent=counts.absent, too_small=rows < MIN_ROWS)


def with_joint(
    db: Db, drift: Drift, reference: Reference, reference_sample: Relation, batch_sample: Relation
) -> Drift:
    """The drift, with a check of the links between those columns that look unchanged on their own."""
    if drift.too_small or reference.rows < MIN_ROWS:
        return drift
    steady = [reference.column(column.name) for column in drift.columns if not column.changed]
    joint = joint_drift(db, steady, reference_sample, batch_sample, CHANCE, reference.name)
    return structs.replace(drift, joint=joint)


def worst_first(columns: Sequence[ColumnDrift]) -> list[ColumnDrift]:
    """Changed columns, the most important first; then the others by PSI."""
    return sorted(columns, key=lambda c: (not c.changed, -c.importance * c.changed, -c.psi))


def _explained(score: ColumnDrift, inputs: Sequence[ColumnDrift]) -> ColumnDrift:
    """The reference's scores come from fold models, so a shift counts only if the inputs changed too."""
    if sum(column.importance for column in inputs if column.changed) >= SCORE_IMPORTANCE:
        return score
    nulls = structs.replace(score.nulls, rose=False)
    return structs.replace(score, drifted=False, severe=False, nulls=nulls, change="")


def _count(db: Db, references: Sequence[ColumnReference], batch: Relation, rows: int) -> dict[str, Counted]:
    given = {column.name: column for column in batch.columns}
    edges = {r.name: r.edges for r in references if r.numeric}
    numbers = count_ranges(db, batch, [given[name] for name in edges], list(edges.values()))
    levels = {r.name: (r.levels, r.rare_levels) for r in references if not r.numeric}
    texts = one_by_one(db, batch, [given[name] for name in levels], rows)
    counted = {
        column.name: count_levels(db, source, column, *levels[column.name]) for source, column in texts
    }
    return counted | dict(zip(edges, numbers, strict=True))


def _compare(reference: ColumnReference, counted: Counted, chance: float, source: str) -> ColumnDrift:
    """Apply the rule to one column's counts. A test fires if its p-value is below `chance`."""
    counts, new_levels = counted.counts, counted.commonest_new(NEW_LEVELS_SHOWN)
    has_units = reference.numeric and reference.name != SCORE_COLUMN
    unseen = _rate(reference.counts, counts, UNSEEN, chance)
    if not any(reference.counts[:MISSING]):  # a column that was empty has no codes to depart from
        unseen = structs.replace(unseen, rose=False)
    before, after = reference.counts, counts
    if unseen.current < unseen.reference:
        # Fewer new levels than expected is no drift: it happens whenever the same customers come back.
        before, after = _pooled(before), _pooled(after)
    psi = statistics.psi(before, after)
    material = sum(counts) >= MIN_ROWS and psi >= MATERIAL_PSI
    drifted = material and (
        statistics.psi_chance(before, after) < chance or _shifted(reference, counts, chance)
    )
    column = ColumnDrift(
        name=reference.name,
        importance=reference.importance,
        psi=psi,
        drifted=drifted,
        severe=drifted and psi >= SEVERE_PSI,
        nulls=_rate(reference.counts, counts, MISSING, chance),
        unseen=unseen,
        counts=counts,
        unit_factor=_unit_factor(reference.magnitude, counted.magnitude, chance) if has_units else None,
        new_levels=new_levels if unseen.rose else (),
        respelled=unseen.rose and _respelled(reference, new_levels),
    )
    return structs.replace(column, change=_describe(reference, column, source))


def _shifted(reference: ColumnReference, counts: tuple[int, ...], chance: float) -> bool:
    """PSI ignores the order of a number's bins, and so is slow to see a small batch move one way."""
    before, after = reference.counts[:UNSEEN], counts[:UNSEEN]
    # Where most rows share one bin, the test would understate the chance.
    return (
        reference.numeric and max(shares(before)) <= 0.5 and statistics.shift_chance(before, after) < chance
    )


def _pooled(counts: tuple[int, ...]) -> tuple[int, ...]:
    return (*counts[:OTHER], counts[OTHER] + counts[UNSEEN], counts[MISSING])


def shares(counts: Sequence[int]) -> list[float]:
    rows = sum(counts) or 1
    return [count / rows for count in counts]


def _rate(reference: Sequence[int], current: Sequence[int], place: int, chance: float) -> Rate:
    before, after = shares(reference)[place], shares(current)[place]
    rose = (
        after - before >= RATE_RISE
        and statistics.odds_grew(before, after, RATE_ODDS)
        and statistics.rise_chance(reference[place], sum(reference), current[place], sum(current)) < chance
    )
    return Rate(before, after, rose)


def _unit_factor(before: Magnitude, after: Magnitude, chance: float) -> float | None:
    """The factor between the two sides, if it is large and the values have kept their shape and signs."""
    if min(before.rows, after.rows) < UNIT_ROWS or before.log_spread == 0:
        return None
    shift = after.log_mean - before.log_mean
    error = max(before.log_spread, after.log_spread) * math.sqrt(1 / before.rows + 1 / after.rows)
    same_shape = 0.5 <= after.log_spread / before.log_spread <= 2
    same_signs = abs(after.negative - before.negative) < 0.3
    large = abs(shift) >= math.log(UNIT_FACTOR) and 2 * statistics.normal_chance(abs(shift), error) < chance
    if not (large and same_shape and same_signs):
        return None
    power = shift / math.log(10)
    if abs(power - round(power)) < 0.06:
        power = round(power)
    return math.pow(10, max(-300, min(300, power)))


def _respelled(reference: ColumnReference, new_levels: Sequence[str]) -> bool:
    def letters(level: str) -> str:
        return "".join(filter(str.isalnum, level.casefold()))

    known = set(map(letters, reference.levels + reference.rare_levels))
    return any(letters(level) in known for level in new_levels)


def _describe(reference: ColumnReference, column: ColumnDrift, source: str) -> str:
    """The most telling change, as a clause that can follow the column's name and a colon."""

    def against(before: float, after: float, what: str) -> str:
        return f"{percent(after)} are {what}, against {percent(before)} in {source}"

    if column.unit_factor:
        times = number(float(f"{max(column.unit_factor, 1 / column.unit_factor):.2g}"))
        size = "larger" if column.unit_factor > 1 else "smaller"
        return f"values are about {times} times {size}, as if the units changed"
    if column.nulls.rose:
        return against(column.nulls.reference, column.nulls.current, "missing")
    if column.unseen.rose:
        examples = listing(map(shortened, column.new_levels))
        return against(column.unseen.reference, column.unseen.current, f"new values such as {examples}")
    if not column.drifted:
        return ""
    candidates = _candidates(reference, shares(reference.counts), shares(column.counts))
    # Of two equal moves, a rise reads better than the fall that mirrors it.
    return against(*max(candidates, key=lambda c: (round(abs(c[1] - c[0]), 9), c[1] > c[0])))


def _candidates(
    reference: ColumnReference, before: Sequence[float], after: Sequence[float]
) -> list[tuple[float, float, str]]:
    """Groups of rows that could describe a change: each one's share on both sides, and its name."""
    if not reference.numeric:
        names = [*(f"“{shortened(level)}”" for level in reference.levels), "rare values", "new values"]
        return list(zip(before, after, [*names, "missing"], strict=True))
    edges, text = reference.edges, edge_labels(reference.edges)
    groups = [(before[MISSING], after[MISSING], "missing")]
    for i, (edge, a, b) in enumerate(zip(edges, accumulate(before), accumulate(after), strict=False)):
        low, high = ("{} or less", "over {}") if edge in edges[:i] else ("under {}", "{} or more")
        groups.append((a, b, low.format(text[edge])))
        groups.append((sum(before[i + 1 : UNSEEN]), sum(after[i + 1 : UNSEEN]), high.format(text[edge])))
    return groups


def shortened(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
