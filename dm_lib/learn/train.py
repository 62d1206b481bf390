"""A training run: the chosen learners, or the automatic search, beside the references."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.core.words import percent
from dm_lib.learn.automatic import search
from dm_lib.learn.bench import Benches, Lesson, stated_feature
from dm_lib.learn.crew import CORES, Attempt, Crew, crew
from dm_lib.learn.finish import Trained
from dm_lib.learn.learner import Learner

_CELLS_AT_WORK = 70_000_000  # over all threads


@dataclass(frozen=True)
class Order:
    """What to train. With no learners, the automatic search chooses. `deadline` is on the monotonic clock."""

    learners: Sequence[Learner]
    references: Sequence[Learner]
    tune: bool = False
    deadline: float = math.inf


def train(
    db: Db, lesson: Lesson, order: Order, keep: Callable[[Trained], None], progress: Progress
) -> list[str]:
    """Give each model to `keep` as it is finished. Returns remarks on what was sampled, skipped or failed."""
    references, notes = _fitting(order.references, lambda learner: _check_formulas(learner, lesson))
    learners, refusals = _fitting(order.learners, lambda learner: _check_formulas(learner, lesson))
    learners, too_long = _fitting(learners, lambda learner: learner.check(lesson.task.kind, 1, 1))
    if order.learners and not learners:
        raise UserError((refusals + too_long)[0])
    formulas = [formula for learner in (*references, *learners) for formula in learner.formulas]
    threads = max(1, min(CORES, _CELLS_AT_WORK // (lesson.most * max(1, len(lesson.rows.columns)))))
    with crew(keep, threads if learners else CORES) as team:
        benches = Benches(db, lesson, formulas, team.pool, team.tick)
        if learners:
            notes += _chosen(team, benches, lesson, [*references, *learners], order, progress)
        else:
            notes += search(team, benches, lesson, references, order.deadline, progress)
    wanted = (
        team.finished
        if all(learner.group == "References" for learner in learners) and learners
        else team.models
    )
    if not wanted:
        raise UserError(team.failures[0])
    return [*refusals, *too_long, *team.failures, *notes]


def _chosen(
    team: Crew,
    benches: Benches,
    lesson: Lesson,
    learners: Sequence[Learner],
    order: Order,
    progress: Progress,
) -> list[str]:
    bench = benches.cross_validated(lesson.most, part(progress, 0, 0.15))
    size = len(bench.everything), len(bench.everything.columns)
    able, refusals = _fitting(learners, lambda learner: learner.check(lesson.task.kind, *size))
    if refusals and all(learner.group == "References" for learner in able):
        raise UserError(refusals[0])
    team.stop_at = order.deadline
    attempts = [Attempt(learner, order.tune, order.deadline) for learner in dict.fromkeys(able)]
    team.run(bench, attempts, lambda done, doing: progress(0.15 + 0.85 * done / len(able), doing))
    if bench.rows < lesson.count:
        refusals.append(
            f"To bound time and memory, training used a random {percent(bench.rows / lesson.count)} of the rows."
        )
    if team.abandoned and time.monotonic() > order.deadline:
        refusals.append("Time ran out before every technique had finished.")
    return refusals


def _fitting(
    learners: Sequence[Learner], check: Callable[[Learner], None]
) -> tuple[list[Learner], list[str]]:
    """The learners that pass the check, and the refusals of the others."""
    passed, refusals = [], []
    for learner in learners:
        try:
            check(learner)
            passed.append(learner)
        except UserError as refusal:
            refusals.append(str(refusal))
    return passed, refusals


def _check_formulas(learner: Learner, lesson: Lesson) -> None:
    for formula in learner.formulas:
        try:
            stated_feature(formula, lesson.rows)
        except UserError as refusal:
            raise UserError(f"{learner.label} cannot be used. {refusal}") from None
