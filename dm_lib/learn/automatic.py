"""The automatic search: as much of the portfolio as the time allows, then a blend of it.

A table that is too large for the time is searched on a sample. Boosting then takes on more and more of the
other rows, for as long as that helps, and is validated on that same sample.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

from dm_lib.core.progress import Progress
from dm_lib.core.words import count, series
from dm_lib.learn import portfolio
from dm_lib.learn.bench import Bench, Benches, Lesson
from dm_lib.learn.combinations import AnyLearner, Combination, Stacking
from dm_lib.learn.crew import Attempt, Crew
from dm_lib.learn.finish import Trained
from dm_lib.learn.learner import Learner
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.loss import loss
from dm_lib.model.families.trees import warm_up

_ROWS_A_SECOND = 1500  # that one core can search, with up to `_USUAL_COLUMNS`
_USUAL_COLUMNS = 20
_FEWEST_ROWS = 10_000
_CASES = 200  # of the rarest class, which a sample should hold
_SEARCH_SHARE = 0.4  # of the time, when more rows are to follow
_LONGEST_SHARE = 0.6  # of the time, for any one model
_SECONDS_A_CELL = 2e-6  # for an effort of 1, roughly
_NOISY = 12  # trees × learning rate, below which a table gives up what it knows quickly
_GROWTH = (2, 8)  # the least and the most that one step multiplies the rows by
_WORTHWHILE = 0.999  # of the loss


def usual_seconds(rows: int) -> int:
    """The time budget for so many training rows, unless the user gives one."""
    return 30 if rows <= 100_000 else 120


@dataclass
class Search:
    team: Crew
    benches: Benches
    lesson: Lesson
    deadline: float
    progress: Progress
    started: float = field(default_factory=time.monotonic)
    skipped: int = 0

    def run(self, references: Sequence[Learner]) -> list[str]:
        """Gives remarks on what was sampled or left out."""
        self.team.pool.submit(warm_up)  # the first time on a machine, compiling takes seconds
        rows, sizes = self._affordable(), list[int]()
        grows = rows < self.lesson.most and not self.lesson.in_order
        bench = self.benches.cross_validated(rows // (1 + grows), lambda _, doing: self._report(doing))
        end = self.started + (_SEARCH_SHARE if grows else 1) * (self.deadline - self.started)
        best = self._stage(bench, self._picks(bench), end, references)
        while grows and best and (rows := self._next_size(best)):
            grown = self.benches.grown(rows, lambda _, doing: self._report(doing))
            earlier, best = best, self._stage(grown, portfolio.for_more_rows(), self.deadline)
            sizes += [grown.rows] * bool(best)
            grows = bool(best and _loss(best) < _WORTHWHILE * _loss(earlier))
        return [*self._remarks(bench, sizes)]

    def _affordable(self) -> int:
        lesson, seconds = self.lesson, self.deadline - self.started
        width = max(1, len(lesson.rows.columns) / _USUAL_COLUMNS) * max(1, len(lesson.task.classes) / 2)
        rows = max(seconds * self.team.threads * _ROWS_A_SECOND / width, _FEWEST_ROWS)
        rows = max(rows, 2 * _CASES / self.benches.rarest())
        return lesson.most if rows > lesson.most / 2 else round(rows)

    def _picks(self, bench: Bench) -> Iterator[portfolio.Pick]:
        yield from portfolio.opening(bench.everything)
        lengths = [
            b.trees * b.learning_rate for each in self.team.models if (b := _boosting_in(each.learner))
        ]
        yield from portfolio.sequel(bench.everything, noisy=bool(lengths) and min(lengths) < _NOISY)

    def _stage(
        self, bench: Bench, picks: Iterable[portfolio.Pick], end: float, references: Sequence[Learner] = ()
    ) -> Trained | None:
        """Train the picks that there is time for, and blend them. Gives the blend, or else the only model."""
        team, cells = self.team, bench.everything.features.size
        # The blend is checked and stored within the time too.
        team.stop_at = end = end - min(0.5 + len(bench.positions) * 2e-5, 0.25 * (end - time.monotonic()))
        longest, begun = _LONGEST_SHARE * (end - time.monotonic()), list[Learner]()

        def own() -> list[Trained]:
            return [each for each in team.models if each.bench is bench]

        def attempts() -> Iterator[Attempt]:
            yield from map(Attempt, references)
            for pick in picks:
                left, hurries = end - time.monotonic(), bool(_boosting_in(pick.learner))
                needed = pick.effort * cells * _SECONDS_A_CELL / team.threads * (0.5 if hurries else 2)
                if own() and needed + 0.3 > left:
                    self.skipped += 1
                    continue
                begun.append(pick.learner)
                by = min(end, time.monotonic() + longest) if len(bench.folds.parts) > 1 else end
                yield Attempt(
                    pick.learner, why=f"The automatic search chose its settings. {pick.why}", by=by - 0.2
                )

        team.run(bench, attempts(), self._report)
        finished = {each.learner for each in own()}
        settled = (bench.folds.known[learner].learner for learner in begun if learner in bench.folds.known)
        members = tuple(cast("AnyLearner", learner) for learner in settled if learner in finished)
        if len(members) > 1:
            team.run(bench, [Attempt(Stacking(members))], self._report)
        return own()[-1] if own() else None

    def _next_size(self, last: Trained) -> int:
        """As many rows as the time left should allow, going by the last stage; 0 if too few to be worth it."""
        bench = last.bench
        boosted = [
            each.seconds for each in self.team.models if each.bench is bench and _boosting_in(each.learner)
        ]
        a_fit = max(boosted, default=last.seconds) / (len(bench.folds.parts) + bool(bench.later))
        affordable = (self.deadline - time.monotonic() - 1) / (1.5 * a_fit * (1 + bool(bench.later)))
        unused = self.lesson.most - len(bench.positions)
        rows = min(unused, round(bench.rows * min(affordable, _GROWTH[1])))
        return rows if rows >= _GROWTH[0] * bench.rows or rows == unused > 1.2 * bench.rows else 0

    def _report(self, doing: str) -> None:
        self.progress(
            min(1.0, (time.monotonic() - self.started) / max(1.0, self.deadline - self.started)), doing
        )

    def _remarks(self, bench: Bench, sizes: Sequence[int]) -> Iterator[str]:
        if bench.rows < self.lesson.count:
            yield f"The search used a random {bench.rows:,} of the {self.lesson.count:,} training rows."
        if sizes:
            yield f"Boosting then learned from {series(f'{rows:,}' for rows in sizes)} other rows."
        if left_out := self.skipped + self.team.abandoned:
            yield f"A longer time budget would have tried {count(left_out, 'more model')}."


def _boosting_in(learner: Learner) -> Boosting | None:
    if isinstance(learner, Combination) and not isinstance(learner, Stacking):
        return _boosting_in(learner.members[-1])
    return learner if isinstance(learner, Boosting) else None


def _loss(trained: Trained) -> float:
    folds = trained.bench.folds
    return loss(trained.model.calibration.of(folds.known[trained.learner].margin), folds.truth)
