"""What the training rows say about the target: its predictors, its leaks and its trend."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct, structs

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.finding import Finding
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation
from dm_lib.core.words import count, number, percent
from dm_lib.profile.bins import MISSING, OTHER
from dm_lib.profile.checks import worst_first
from dm_lib.profile.leaks import Leak, find_leaks
from dm_lib.profile.outcome import Outcome
from dm_lib.profile.sample import Bins, Variable, fetch
from dm_lib.profile.summary import Profile
from dm_lib.profile.trend import Trend, find_trend

__all__ = ["Bin", "Leak", "Predictor", "TargetStudy", "Trend", "study_target"]

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 6_000_000
LARGEST = 1e100  # a target past this would overflow when squared, and counts as infinite
BINS = 10
LEVELS_SHOWN = 20
DOMINANT_AUC = 0.8
DOMINANT_R2 = 0.75
MOST_DOMINANT = 3
QUESTION = "Is this known before the decision?"


class Bin(Struct, frozen=True):
    label: str
    rows: int
    rate: float  # the target's mean


class Predictor(Struct, frozen=True):
    column: str
    information: float  # bits gained, less what chance gains
    bins: tuple[Bin, ...]


class TargetStudy(Struct, frozen=True, kw_only=True):
    """`rows` and `mean` are exact. The rest is estimated from `sampled` rows, if that is fewer."""

    rows: int
    sampled: int
    binary: bool
    mean: float | None
    entropy: float = 0  # the bits that a perfect predictor would gain
    predictors: tuple[Predictor, ...] = ()
    leaks: tuple[Leak, ...] = ()
    dominant: tuple[str, ...] = ()
    trend: Trend | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def in_question(self) -> tuple[str, ...]:
        """The columns that a model may use only once somebody says they are known before the decision."""
        return tuple(dict.fromkeys([*(leak.column for leak in self.leaks), *self.dominant]))

    def solid_bins(self, predictor: Predictor) -> Sequence[Bin]:
        """The bins with enough rows for their rate to be quoted."""
        return [b for b in predictor.bins if b.rows >= min(30, self.rows / 20)] or predictor.bins


def study_target(
    db: Db, relation: Relation, profile: Profile, *, binary: bool, progress: Progress = silent
) -> TargetStudy:
    """Study training rows that carry OUTCOME, ROW and DRAW. Identifiers and free text are passed over."""
    progress(0, "Reading the training rows")
    useless = {c.name for c in profile.columns if c.kind in ("identifier", "free text")}
    candidates = tuple(column for column in relation.columns if column.name not in useless)
    selected = ", ".join([*(sql.name(column.name) for column in candidates), OUTCOME, ROW, DRAW])
    known = Relation(f"(SELECT {selected} FROM {relation.sql} WHERE abs({OUTCOME}) < {LARGEST})", candidates)
    rows, mean, varies = db.row(
        f"SELECT count(*), avg({OUTCOME}), min({OUTCOME}) < max({OUTCOME}) FROM {known.sql}"
    )
    study = TargetStudy(rows=rows, sampled=rows, binary=binary, mean=mean)
    doubts = {}
    if varies:
        variables, outcome, positions = _draw(db, known, rows, mean if binary else None)
        progress(0.4, "Ranking the predictors")
        orders = {column.name: column.order for column in profile.columns}
        studied = [(_predictor(v, outcome, orders.get(v.name, ())), v) for v in variables]
        studied.sort(key=lambda pair: -pair[0].information)
        ranked = [variable for _, variable in studied]
        progress(0.7, "Looking for leaks")
        leaks = find_leaks(ranked, outcome)
        honest = [v for v in ranked if all(leak.column != v.name for leak in leaks)]
        doubts = dict(_doubts(honest, outcome))
        study = structs.replace(
            study,
            sampled=len(positions),
            entropy=outcome.entropy,
            predictors=tuple(predictor for predictor, _ in studied),
            leaks=leaks,
            dominant=tuple(doubts),
            trend=find_trend(honest, outcome, positions),
        )
    return structs.replace(study, findings=worst_first(_findings(study, doubts)))


def _draw(
    db: Db, relation: Relation, rows: int, rate: float | None
) -> tuple[list[Variable], Outcome, np.ndarray]:
    """A repeatable sample in random order. Of two classes, the rarer is kept whole where it fits."""
    most = min(SAMPLE_ROWS, max(5_000, SAMPLE_CELLS // max(len(relation.columns), 1)))
    negative = positive = min(1, most / rows)
    if rate is not None and rows > most:
        rare = min(rate * rows, (1 - rate) * rows, most / 2)
        shares = [rare, most - rare] if rate > 0.5 else [most - rare, rare]
        negative, positive = shares[0] / (rows * (1 - rate)), shares[1] / (rows * rate)
    chance = f"CASE WHEN {OUTCOME} = 1 THEN {sql.literal(positive)} ELSE {sql.literal(negative)} END"
    lot = f"hash({DRAW}, {ROW})"
    drawn = relation.where(f"{lot} % 1000000007 < 1000000007 * {chance}")
    shuffled = Relation(f"(SELECT * FROM {drawn.sql} ORDER BY hash({lot}))", relation.columns)
    variables, (y, chances, half, positions) = fetch(
        db, shuffled, [OUTCOME, chance, f"hash({DRAW}) % 2", ROW]
    )
    weights = 1 / chances
    return variables, Outcome(y, rate is not None, weights * (rows / weights.sum()), half == 1), positions


def _predictor(variable: Variable, outcome: Outcome, order: Sequence[str]) -> Predictor:
    bins = variable.binned(BINS)
    shown = bins if variable.levels is None else _tidied(bins, order)
    rows = np.bincount(shown.codes, outcome.weights)
    totals = np.bincount(shown.codes, outcome.weights * outcome.values)
    found = (
        Bin(label, round(n), float(t / n))
        for label, n, t in zip(shown.labels, rows, totals, strict=False)
        if n
    )
    return Predictor(variable.name, outcome.information(bins.codes), tuple(found))


def _tidied(bins: Bins, order: Sequence[str]) -> Bins:
    """The commonest levels, in their own order if they have one; then the others; then the missing."""
    rows = np.bincount(bins.codes, minlength=len(bins.labels))[:-1]
    kept = np.argsort(-rows, kind="stable")[:LEVELS_SHOWN].tolist()
    kept.sort(key=lambda i: order.index(bins.labels[i]) if bins.labels[i] in order else len(order))
    places = np.full(len(bins.labels), len(kept))
    places[kept], places[-1] = range(len(kept)), len(kept) + 1
    return Bins(places[bins.codes], [*(bins.labels[i] for i in kept), OTHER, MISSING])


def _doubts(ranked: Sequence[Variable], outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Columns that are no leak by the rules, yet tell so much that they may be recorded afterwards."""
    strengths = {v.name: outcome.strength(v.binned(2 * BINS).codes) for v in ranked[: 2 * MOST_DOMINANT]}
    strongest = sorted(strengths, key=lambda name: -strengths[name])[:MOST_DOMINANT]
    strong = [
        name for name in strongest if strengths[name] >= (DOMINANT_AUC if outcome.binary else DOMINANT_R2)
    ]
    for name in strong:
        if outcome.binary:
            yield name, f"“{name}” alone ranks the rows with an AUC of {strengths[name]:.2f}."
        else:
            yield name, f"“{name}” alone explains {percent(strengths[name], 0)} of how the rows rank."
    if outcome.binary:
        rare = outcome.classes == np.bincount(outcome.classes, outcome.weights).argmin()
        for v in ranked:
            filled = np.nan_to_num(v.values) != 0 if v.column.numeric else ~np.isnan(v.values)
            if v.name not in strong and filled.sum() >= 30 and rare[filled].mean() >= 0.999:
                state = "filled in and not zero" if v.column.numeric else "filled in"
                yield v.name, f"Wherever “{v.name}” is {state}, the target is in its rarer class."


def _findings(study: TargetStudy, doubts: dict[str, str]) -> Iterator[Finding]:
    for leak in study.leaks:
        yield Finding(
            code="leak",
            severity="problem",
            aspect="accuracy",
            column=leak.column,
            message=f"“{leak.column}” leaks the target. {leak.reason}",
            why="A model that reads the answer looks perfect in tests and fails in use.",
            remedy="Exclude it, unless it really is known before the decision.",
        )
    for name, evidence in doubts.items():
        yield Finding(
            code="dominant",
            severity="warning",
            aspect="accuracy",
            column=name,
            message=f"{evidence} {QUESTION}",
            why="If it is recorded with or after the outcome, results will promise more than a model can do.",
            remedy="Keep it if it is known in time. Otherwise exclude it.",
        )
    if trend := study.trend:
        show = percent if study.binary else number
        along = f"by “{trend.column}”" if trend.column else "in file order"
        yield Finding(
            code="trend",
            severity="warning",
            aspect="timeliness",
            column=trend.column,
            message=f"The target’s {'rate' if study.binary else 'mean'} goes from {show(trend.early)} "
            f"in the first fifth of the rows {along} to {show(trend.late)} in the last.",
            why="When the target moves with time, a random holdout promises more than later rows will give.",
            remedy="If this is the order in which the rows arose, hold out the latest period.",
        )
    if study.binary and study.mean is not None and (share := min(study.mean, 1 - study.mean)) < 0.1:
        rare = round(share * study.rows)
        yield Finding(
            code="imbalance",
            severity="warning" if rare < 100 else "note",
            aspect="completeness",
            column=None,
            message=f"The rarer class has {count(rare, 'row')}, {percent(share)} of the training rows.",
            why="Accuracy misleads when one class is rare, and few cases make every estimate uncertain.",
            remedy="Judge models by AUC, lift and profit. With under 100 cases, gather more if you can.",
        )
