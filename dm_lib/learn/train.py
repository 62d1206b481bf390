"""A training run: the chosen learners, or the automatic search, beside the references."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.core.words import percent
from dm_lib.learn.automatic import Search
from dm_lib.learn.bench import Benches, Lesson, stated_feature
from dm_lib.learn.crew import Attempt, Crew, crew
from dm_lib.learn.finish import Trained
from dm_lib.learn.learner import Learner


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
    notes = list[str]()
    learners = _able(order.learners, lesson, (1, 1), notes, needed=True)
    references = _able([each for each in order.references if each not in learners], lesson, (1, 1), notes)
    formulas = [formula for learner in (*references, *learners) for formula in learner.formulas]
    with crew(lesson.threads, keep) as team:
        benches = Benches(db, lesson, formulas, team.pool, team.tick)
        if learners:
            notes += _chosen(
                team, benches, lesson, Order(learners, references, order.tune, order.deadline), progress
            )
        else:
            notes += Search(team, benches, lesson, order.deadline, progress).run(references)
    if len(team.finished) <= len(references) and team.failures:
        raise UserError(team.failures[0])
    return [*team.failures, *notes]


def _chosen(team: Crew, benches: Benches, lesson: Lesson, order: Order, progress: Progress) -> list[str]:
    bench, notes = benches.cross_validated(lesson.most, part(progress, 0, 0.15)), list[str]()
    learners = _able(order.learners, lesson, bench.everything.features.shape, notes, needed=True)
    attempts = [*map(Attempt, order.references)]
    attempts += [Attempt(each, _why(each), order.tune, order.deadline) for each in learners]
    team.stop_at = order.deadline
    team.run(bench, attempts, lambda doing: progress(0.15 + 0.85 * len(team.finished) / len(attempts), doing))
    if bench.rows < lesson.count:
        notes.append(
            f"To bound time and memory, training used a random {percent(bench.rows / lesson.count)} of the rows."
        )
    return notes + ["Time ran out before every technique had finished."] * bool(team.abandoned)


def _why(learner: Learner) -> str:
    if learner.group == "Combinations":
        return "The analyst chose what it is made of."
    return (
        "It started from the usual settings."
        if learner == type(learner)()
        else "The analyst chose its settings."
    )


def _able(
    learners: Sequence[Learner], lesson: Lesson, size: tuple[int, ...], notes: list[str], needed: bool = False
) -> list[Learner]:
    """The learners that can take the lesson at this size. The others' refusals are added to `notes`."""
    able = []
    for learner in dict.fromkeys(learners):
        try:
            learner.check(lesson.task.kind, *size)
            for formula in learner.formulas:
                stated_feature(formula, lesson.rows)
            able.append(learner)
        except UserError as refusal:
            notes.append(learner.blamed(str(refusal)))
    if needed and learners and not able:
        raise UserError(notes[0])
    return able
