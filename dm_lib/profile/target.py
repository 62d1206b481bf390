"""What the training rows say about the target: its predictors, its leaks and its trend."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct, structs

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.finding import Finding
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import DRAW, OUTCOME, ROW, Column, Relation
from dm_lib.core.words import count, number, percent
from dm_lib.profile.bins import MISSING, OTHER
from dm_lib.profile.checks import worst_first
from dm_lib.profile.describe import profile as describe
from dm_lib.profile.doubts import find_doubts
from dm_lib.profile.leaks import Leak, find_leaks
from dm_lib.profile.outcome import Outcome
from dm_lib.profile.sample import Bins, Variable, fetch
from dm_lib.profile.summary import ColumnProfile, Profile
from dm_lib.profile.trend import Trend, find_trend

__all__ = ["Bin", "Leak", "Predictor", "TargetStudy", "Trend", "study_target"]

SAMPLE_ROWS = 100_000
SAMPLE_CELLS = 6_000_000
LARGEST = 1e100  # a target past this would overflow when squared, and counts as infinite
BINS = 10
LEVELS_SHOWN = 20
QUESTION = "Is this known before the decision?"
RARE = 0.2  # of an even share of the rows
_WEIGHT = "__weight"


class Bin(Struct, frozen=True):
    label: str
    rows: int
    rate: float  # the positive class's share, or the mean amount
    shares: tuple[float, ...] = ()  # of many classes, each one's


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
    shares: tuple[Bin, ...] = ()  # of many classes, each one's rows and share
    spread: ColumnProfile | None = None  # of an amount
    weighted: bool = False

    @property
    def of_classes(self) -> bool:
        return self.binary or bool(self.shares)

    @property
    def in_question(self) -> tuple[str, ...]:
        """The columns that a model may use only once somebody says they are known before the decision."""
        return tuple(dict.fromkeys([*(leak.column for leak in self.leaks), *self.dominant]))

    def sparing(self, column: str | None) -> "TargetStudy":
        """Without the question on a column that no model will read."""
        return structs.replace(
            self,
            dominant=tuple(name for name in self.dominant if name != column),
            findings=tuple(f for f in self.findings if (f.code, f.column) != ("dominant", column)),
        )

    def solid_bins(self, predictor: Predictor) -> Sequence[Bin]:
        """The bins with enough rows for their rate to be quoted."""
        return [b for b in predictor.bins if b.rows >= min(30, self.rows / 20)] or predictor.bins


def study_target(
    db: Db,
    relation: Relation,
    profile: Profile,
    classes: Sequence[str] = (),
    positive: int = 1,
    weight: str = "1",
    progress: Progress = silent,
) -> TargetStudy:
    """Study training rows that carry OUTCOME, ROW and DRAW. Identifiers and free text are passed over.

    With `classes`, OUTCOME and `positive` are places in them. `weight` is SQL.
    """
    progress(0, "Reading the training rows")
    useless = {c.name for c in profile.columns if c.kind in ("identifier", "free text")}
    candidates = tuple(column for column in relation.columns if column.name not in useless)
    cells = [*(sql.name(c.name) for c in candidates), OUTCOME, ROW, DRAW, f"{weight} AS {_WEIGHT}"]
    known = Relation(
        f"(SELECT {', '.join(cells)} FROM {relation.sql} WHERE abs({OUTCOME}) < {LARGEST})", candidates
    )
    hit = f"({OUTCOME} = {positive})::DOUBLE" if classes else OUTCOME
    rows, mean, varies = db.row(
        f"SELECT count(*), sum({hit} * {_WEIGHT}) / sum({_WEIGHT}), min({OUTCOME}) < max({OUTCOME}) FROM {known.sql}"
    )
    shares = _shares(db, known, classes)
    study = TargetStudy(
        rows=rows,
        sampled=rows,
        binary=len(classes) == 2,
        mean=mean,
        shares=shares if len(classes) > 2 else (),
        spread=None if classes or not rows else _spread(db, known),
        weighted=weight != "1",
    )
    doubts = {}
    if varies:
        variables, outcome, stands_for, positions = _draw(db, known, rows, shares)
        progress(0.4, "Ranking the predictors")
        orders = {column.name: column.order for column in profile.columns}
        studied = [
            (_predictor(v, outcome, stands_for, positive, orders.get(v.name, ())), v) for v in variables
        ]
        studied.sort(key=lambda pair: -pair[0].information)
        ranked = [variable for _, variable in studied]
        progress(0.7, "Looking for leaks")
        leaks = find_leaks(ranked, outcome)
        honest = [v for v in ranked if all(leak.column != v.name for leak in leaks)]
        doubts = find_doubts(honest, outcome)
        study = structs.replace(
            study,
            sampled=len(positions),
            entropy=outcome.entropy,
            predictors=tuple(predictor for predictor, _ in studied),
            leaks=leaks,
            dominant=tuple(doubts),
            trend=find_trend(honest, outcome, positions),
        )
    return structs.replace(study, findings=worst_first([*_findings(study, doubts), *_imbalance(shares)]))


def _shares(db: Db, known: Relation, classes: Sequence[str]) -> tuple[Bin, ...]:
    query = f"SELECT {OUTCOME}, count(*), sum({_WEIGHT}) / sum(sum({_WEIGHT})) OVER () FROM {known.sql} GROUP BY 1"
    found = {place: (rows, share) for place, rows, share in db.rows(query)} if classes else {}
    return tuple(Bin(name, *found.get(place, (0, 0.0))) for place, name in enumerate(classes))


def _spread(db: Db, known: Relation) -> ColumnProfile:
    amounts = Relation(f"(SELECT {OUTCOME} AS amount FROM {known.sql})", (Column("amount", "number"),))
    return describe(db, amounts).columns[0]


def _draw(
    db: Db, relation: Relation, rows: int, classes: Sequence[Bin]
) -> tuple[list[Variable], Outcome, np.ndarray, np.ndarray]:
    """A repeatable sample in random order, with the rows that each stands for, and its ROW.

    Rare classes are kept whole where they fit.
    """
    most = min(SAMPLE_ROWS, max(5_000, SAMPLE_CELLS // max(len(relation.columns), 1)))
    sizes = [each.rows for each in classes] or [rows]
    rising = sorted(sizes)
    cap = max((most - sum(rising[:n])) / (len(sizes) - n) for n in range(len(sizes)))
    chances = [sql.literal(min(1.0, cap / max(1, size))) for size in sizes]
    chance = f"[{', '.join(chances)}][{OUTCOME}::INT + 1]" if classes else chances[0]
    lot = f"hash({DRAW}, {ROW})"
    drawn = relation.where(f"{lot} % 1000000007 < 1000000007 * {chance}")
    shuffled = Relation(f"(SELECT * FROM {drawn.sql} ORDER BY hash({lot}))", relation.columns)
    variables, (y, stands_for, weights, half, positions) = fetch(
        db, shuffled, [OUTCOME, f"1 / {chance}", _WEIGHT, f"hash({DRAW}) % 2", ROW]
    )
    stands_for = stands_for * (rows / stands_for.sum())
    outcome = Outcome(y, [each.label for each in classes], stands_for * weights, half == 1)
    return variables, outcome, stands_for, positions


def _predictor(
    variable: Variable, outcome: Outcome, stands_for: np.ndarray, positive: int, order: Sequence[str]
) -> Predictor:
    bins = variable.binned(BINS)
    shown = bins if variable.levels is None else _tidied(bins, order)
    rows, weights = (np.bincount(shown.codes, each) for each in (stands_for, outcome.weights))
    if width := len(outcome.names):
        cells = np.bincount(shown.codes * width + outcome.classes, outcome.weights, len(rows) * width)
        totals = cells.reshape(-1, width)
    else:
        totals, positive = np.bincount(shown.codes, outcome.weights * outcome.values)[:, None], 0
    found = []
    for n in np.flatnonzero(rows).tolist():
        means = (totals[n] / weights[n]).tolist()
        shares = tuple(round(share, 5) for share in means) if outcome.many else ()
        found.append(Bin(shown.labels[n], round(rows[n]), means[positive], shares))
    return Predictor(variable.name, outcome.information(bins.codes), tuple(found))


def _tidied(bins: Bins, order: Sequence[str]) -> Bins:
    """The commonest levels, in their own order if they have one; then the others; then the missing."""
    rows = np.bincount(bins.codes, minlength=len(bins.labels))[:-1]
    kept = np.argsort(-rows, kind="stable")[:LEVELS_SHOWN].tolist()
    kept.sort(key=lambda i: order.index(bins.labels[i]) if bins.labels[i] in order else len(order))
    places = np.full(len(bins.labels), len(kept))
    places[kept], places[-1] = range(len(kept)), len(kept) + 1
    return Bins(places[bins.codes], [*(bins.labels[i] for i in kept), OTHER, MISSING])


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
        show = percent if study.of_classes else number
        what = (
            f"The rate of “{trend.of}”" if trend.of else f"The target’s {'rate' if study.binary else 'mean'}"
        )
        along = f"by “{trend.column}”" if trend.column else "in file order"
        yield Finding(
            code="trend",
            severity="warning",
            aspect="timeliness",
            column=trend.column,
            message=f"{what} goes from {show(trend.early)} "
            f"in the first fifth of the rows {along} to {show(trend.late)} in the last.",
            why="When the target moves with time, a random holdout promises more than later rows will give.",
            remedy="If this is the order in which the rows arose, hold out the latest period.",
        )


def _imbalance(classes: Sequence[Bin]) -> Iterator[Finding]:
    rare = min(classes, key=lambda each: each.rate, default=None)
    if not (rare and any(each.rows for each in classes)) or rare.rate >= RARE / len(classes):
        return
    two = len(classes) == 2
    which = "The rarer class" if two else f"The rarest class, “{rare.label}”,"
    yield Finding(
        code="imbalance",
        severity="warning" if rare.rows < 100 else "note",
        aspect="completeness",
        column=None,
        message=f"{which} has {count(rare.rows, 'row')}, {percent(rare.rate)} of the training rows.",
        why="Accuracy misleads when one class is rare, and few cases make every estimate uncertain.",
        remedy=f"Judge models by {'AUC, lift and profit' if two else 'log loss'}. "
        "With under 100 cases, gather more if you can.",
    )
