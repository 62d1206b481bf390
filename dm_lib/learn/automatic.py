"""The automatic search."""

from collections.abc import Sequence

from dm_lib.core.progress import Progress, part
from dm_lib.learn.bench import Benches, Lesson
from dm_lib.learn.combinations import Stacking
from dm_lib.learn.crew import Attempt, Crew
from dm_lib.learn.learner import Learner
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree


def search(
    team: Crew,
    benches: Benches,
    lesson: Lesson,
    references: Sequence[Learner],
    deadline: float,
    progress: Progress,
) -> list[str]:
    bench = benches.cross_validated(lesson.most, part(progress, 0, 0.1))
    members = (Splines(), DecisionTree(), Boosting())
    team.run(
        bench,
        [Attempt(each, by=deadline) for each in (*references, *members)],
        lambda _, doing: progress(0.5, doing),
    )
    team.run(bench, [Attempt(Stacking(members))], lambda _, doing: progress(0.9, doing))
    return []
