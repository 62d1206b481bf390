"""A small model to export in place of one that is too large for a practical query."""

from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.evaluate.leaderboard import placings
from dm_lib.evaluate.measures import MEASURES
from dm_lib.evaluate.predictions import matched
from dm_lib.evaluate.summary import estimate
from dm_lib.export.portable import holds_rows
from dm_lib.export.sql.dialects import COMPACT_TERMS
from dm_lib.export.sql.limits import is_compact
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.model.task import ManyClasses
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.report.exports import Cost

_MOST_LEAVES, _FEWEST_TREES = 16, 100


def compact_model(modeling: Modeling, full: Candidate, progress: Progress = silent) -> Candidate:
    """The best compact model on the same recipe and folds, after training one more. The selection stays.

    One that holds training rows is never chosen for the user.
    """
    if is_compact(modeling.model(full).predictor):
        return full
    learner = _small_boosting(full)

    def peers() -> list[Candidate]:
        alike = (each for each in modeling.rivals(full) if each.recipe.steps == full.recipe.steps)
        models = ((each, modeling.model(each)) for each in alike)
        return [each for each, model in models if is_compact(model.predictor) and not holds_rows(model)]

    tried = any(_unbounded(each.result.learner) == _unbounded(learner) for each in peers())
    if not (tried or modeling.stale(full)):
        modeling.train_beside(full, learner, progress)
    if not (found := peers()):
        raise UserError(
            f"“{full.label}” is out of date, so no compact model can be trained to compare with it. Train again."
        )
    return found[placings([*map(modeling.predictions, found)], modeling.measure(full.design))[0].entry]


def costs(modeling: Modeling, full: Candidate, compact: Candidate) -> tuple[Cost, ...]:
    """In lift, if the task has classes, and in the project's measure; on the same rows and resamples."""
    rows = matched(modeling.predictions(full), modeling.predictions(compact))
    measures = [*[MEASURES["lift"]] * bool(full.design.task.classes), modeling.measure(full.design)]
    return tuple(
        Cost.of(measure, *(estimate(each, measure.of) for each in rows))
        for measure in {measure.title: measure for measure in measures}.values()
    )


def _small_boosting(full: Candidate) -> Boosting:
    task = full.design.task
    splits = COMPACT_TERMS // (len(task.classes) if isinstance(task, ManyClasses) else 1)
    leaves = min(_MOST_LEAVES, 1 + splits // _FEWEST_TREES)
    return Boosting(trees=splits // (leaves - 1), learning_rate=0.1, leaves=leaves)


def _unbounded(learner: object) -> object:
    """Validation settles on a number of trees of its own."""
    return replace(learner, trees=1) if isinstance(learner, Boosting) else learner
