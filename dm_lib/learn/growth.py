"""A learning curve: the same learner on more and more rows."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from dm_lib.learn.bench import Bench
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Fold, Learner

SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
_FEWEST_ROWS = 20
_ROWS_SCORED = 20_000
_ROWS_FOR_ONE_FOLD = 20_000  # with fewer, one fold alone would give a ragged curve


@dataclass(frozen=True)
class Trial:
    """One fit, with its margins on some of its own rows and on the fold's tested rows."""

    rows: int
    seen: tuple[np.ndarray, Examples]
    unseen: tuple[np.ndarray, Examples]


def trials(bench: Bench, learner: Learner, pool: Executor) -> Iterator[list[Trial]]:
    """For each share of the rows that leaves something to learn, a trial in each of the folds used."""
    folds = (
        bench.folds.parts[-1:]
        if bench.rows > _ROWS_FOR_ONE_FOLD or bench.lesson.in_order
        else bench.folds.parts
    )

    def trial(fold: Fold, share: float) -> Trial | None:
        rows = fold.fitted.rows(np.arange(round(share * len(fold.fitted))))  # they come in random order
        if len(rows) < _FEWEST_ROWS or not rows.complete:
            return None
        predictor = learner.learn(rows).predictor
        seen, unseen = (side.rows(np.arange(min(len(side), _ROWS_SCORED))) for side in (rows, fold.tested))
        places = learner.reads(rows.columns)
        return Trial(
            len(rows), *((predictor.margin(side.features[:, places]), side) for side in (seen, unseen))
        )

    started = [[pool.submit(trial, fold, share) for fold in folds] for share in SHARES]
    for futures in started:
        done = [each for future in futures if (each := future.result())]
        if len(done) == len(folds):
            yield done
