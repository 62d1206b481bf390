"""Working out and storing a model's learning curve."""

import statistics

import numpy as np

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.evaluate.measures import leading, skill
from dm_lib.evaluate.predictions import Predictions
from dm_lib.learn.bench import Benches
from dm_lib.learn.crew import crew
from dm_lib.learn.examples import Examples
from dm_lib.learn.growth import SHARES, trials
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.store.assessments import CurvePoint, LearningCurve


def stored_curve(project: Project, candidate: Candidate) -> LearningCurve | None:
    own = (entry.body for entry in project.catalog.all(LearningCurve) if entry.body.model == candidate.name)
    return next(own, None)


def draw_curve(project: Project, candidate: Candidate, progress: Progress = silent) -> None:
    """Refit the model's settled learner on growing shares of its training rows. The holdout plays no part."""
    lesson, learner = project.modeling.lesson(candidate.design, candidate.recipe), candidate.result.learner
    task, calibration = lesson.task, project.modeling.model(candidate).calibration

    def mean(sides: list[tuple[np.ndarray, Examples]]) -> float | None:
        judged = (
            Predictions.of(task, rows.outcome, task.scores(calibration.of(m)), rows.weight)
            for m, rows in sides
        )
        figures = [found[leading(task)] for found in map(skill, judged) if found]
        return statistics.mean(figures) if figures else None

    points = list[CurvePoint]()
    with connect() as db, crew(lesson.threads) as team:
        benches = Benches(db, lesson, learner.formulas, team.pool, team.tick)
        bench = benches.cross_validated(candidate.result.rows, part(progress, 0, 0.2))
        for done, tried in enumerate(trials(bench, learner, team.pool), 1):
            progress(0.2 + 0.8 * done / len(SHARES), "Fitting on more and more rows")
            seen, unseen = mean([each.seen for each in tried]), mean([each.unseen for each in tried])
            if seen is not None and unseen is not None:
                points.append(CurvePoint(tried[0].rows, seen, unseen))
    if len(points) < 2:
        raise UserError("There are too few rows, or too few of one class, for a learning curve. Gather more.")
    project.catalog.add(LearningCurve(candidate.name, tuple(points)))
