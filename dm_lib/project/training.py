"""Recording a training run, model by model, so that a cancelled one keeps what it has finished."""

import dataclasses
from collections import Counter
from typing import cast

import numpy as np
from msgspec.structs import replace

from dm_lib.core.db import Db, connect
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW, Relation
from dm_lib.evaluate.measures import Measure, skill
from dm_lib.evaluate.predictions import VALIDATION, Predictions, matched, read_predictions, write_predictions
from dm_lib.evaluate.summary import estimate, summarise
from dm_lib.learn.bench import Lesson
from dm_lib.learn.combinations import Logged, Stacking
from dm_lib.learn.finish import Trained
from dm_lib.learn.recalibration import corrected
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.split import row_weight
from dm_lib.learn.train import Order, train
from dm_lib.model.model import Model
from dm_lib.model.scored import as_relation
from dm_lib.monitor.reference import freeze
from dm_lib.monitor.watching import watched
from dm_lib.project.data import Data
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Design, Recipe, Remarks, Result, Run, Selection
from dm_lib.store.renewals import Renewal
from dm_lib.store.snapshots import Snapshots


class Recorder:
    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        data: Data,
        design: Entry[Design],
        recipe: Entry[Recipe],
        measure: Measure,
        select: bool,
        incumbent: Predictions | None,
    ) -> None:
        self._catalog, self._files, self._data = catalog, files, data
        self._design, self._recipe, self._measure = design, recipe, measure
        self._select, self._incumbent = select, incumbent
        self.leader: str | None = None
        self._run: Entry[Run] | None = None
        self._best: Predictions | None = None
        self._names = Counter[str]()

    def run(self, lesson: Lesson, order: Order, progress: Progress) -> None:
        with connect() as db:
            notes = train(db, lesson, order, lambda trained: self._keep(db, trained), progress)
        assert self._run, "training either refuses or gives a model"
        self._catalog.add(Remarks(self._run.id, tuple(notes)))

    def _keep(self, db: Db, trained: Trained) -> None:
        design = self._design.body
        self._run = self._run or self._catalog.add(
            Run(
                design=self._design.id,
                recipe=self._recipe.id,
                reference_file=keep_inputs(db, self._files, self._recipe.body, trained),
            )
        )
        made = keep_trained(db, self._files, design, trained)
        result = replace(made, run=self._run.id, name=self._name(self._run, made))
        predictions = self._data.valued(design, _validation(self._files, design, result.predictions_file))
        leads = trained.learner.group != "References" and self._beats(trained, predictions, self._best)
        wins = leads and self._select and self._beats(trained, predictions, self._incumbent)
        with self._catalog.transaction() as records:
            records += [result, *[Selection(result.name)] * wins]
        if leads:
            self.leader, self._best = result.name, predictions

    def _beats(self, trained: Trained, ours: Predictions, theirs: Predictions | None) -> bool:
        """Whichever of many models leads has had some luck, so a blend may trail it by a standard error."""
        if not theirs:
            return True
        measure, (ours, theirs) = self._measure, matched(ours, theirs)
        lead = measure.merit(measure.of(summarise(ours)) - measure.of(summarise(theirs)))
        if lead < 0 and isinstance(trained.learner, Stacking):
            lead += float(np.nanstd((estimate(ours, measure.of) - estimate(theirs, measure.of)).resampled))
        return lead > 0

    def _name(self, run: Entry[Run], result: Result) -> str:
        """`boosting-2` for the first of its technique in the second run, then `boosting-2b`, and so on."""
        earlier, number = self._names[result.name], self._catalog.all(Run).index(run) + 1
        self._names[result.name] += 1
        suffix = "" if not earlier else chr(ord("a") + earlier) if earlier < 26 else f".{earlier + 1}"
        return f"{result.name}-{number}{suffix}"


def keep_inputs(db: Db, files: Snapshots, recipe: Recipe, first: Trained) -> str:
    """A run's reference. Scoring checks only a model's inputs against it, so any model's scores will do."""
    inputs = watched(first.bench.tested, first.bench.recipe.inputs, recipe.ignores_case)
    db.run(f"CREATE TEMP TABLE watched AS FROM {inputs.sql}")
    scores = as_relation(db, first.model.task.ranked(first.scores))
    return files.save("models", freeze(db, Relation("watched", inputs.columns), scores, {}))


def keep_trained(db: Db, files: Snapshots, design: Design, trained: Trained) -> Result:
    """Store a model's files. Its record is yet to be given a run, whose number ends its name."""
    model, positions, scores, bench = trained.model, trained.bench.positions, trained.scores, trained.bench
    crossed = None
    if isinstance(design, Renewal):
        judged = (design.judged[0] <= positions) & (positions < design.judged[1])
        positions, scores, truth = positions[judged], scores[judged], bench.folds.truth.rows(judged)
        if design.levelled:
            found = corrected(
                model, scores, truth.outcome, truth.weight, bench.folds.places[judged], scale=False
            )
            model, scores, crossed = found.model, found.scores, found.crossed[np.argsort(positions)]
    later = trained.later and Predictions.of(
        design.task, trained.later[1].outcome, trained.later[0], trained.later[1].weight
    )
    file = keep_predictions(db, files, design, bench.tested, positions, scores)
    return replace(
        keep_model(files, design, cast("AnyLearner", trained.learner), model, file, crossed),
        why=trained.why,
        later=skill(later) if later else None,
        seconds=trained.seconds,
    )


def keep_model(
    files: Snapshots,
    design: Design,
    learner: AnyLearner,
    model: Model,
    predictions: str,
    crossed: np.ndarray | None,
) -> Result:
    """`predictions` is the file of its out-of-fold scores.

    If it was calibrated on those rows, their `crossed` scores give the figures that depend on calibration.
    """
    rows, model_file = _validation(files, design, predictions), files.save("models", model)
    ranked = skill(rows) or {}
    rows = rows if crossed is None else dataclasses.replace(rows, scores=crossed)
    return Result(
        run=0,
        name=(learner.members[0] if isinstance(learner, Logged) else learner).name(),
        learner=learner,
        inputs=tuple(column.name for column in model.recipe.inputs),
        rows=model.provenance.rows,
        model_file=model_file,
        predictions_file=predictions,
        validation=(skill(rows) or {}) | {code: ranked[code] for code in ranked if code in ("auc", "lift")},
        folds=tuple(filter(None, (skill(rows.rows(rows.fold == k)) for k in np.unique(rows.fold)))),
        later=None,
        seconds=0,
        size=files.path(model_file).stat().st_size,
    )


def keep_predictions(
    db: Db, files: Snapshots, design: Design, rows: Relation, positions: np.ndarray, scores: np.ndarray
) -> str:
    """Store the scores of those of the design's `rows` that are at these positions."""
    with files.scratch() as folder:
        weight, path = row_weight(files.table(design.table), design.settings), folder / "predictions.parquet"
        write_predictions(db, rows, design.key, weight, design.task, positions, scores, path)
        return files.keep("models", path)


def keep_scored(
    db: Db, files: Snapshots, design: Design, rows: Relation, model: Model, progress: Progress = silent
) -> str:
    """Score some of the design's rows, and store their predictions."""
    (positions,) = db.arrays(f"SELECT {ROW} FROM {rows.sql}")
    return keep_predictions(
        db, files, design, rows, positions, model.score(db, rows, len(positions), progress)
    )


def _validation(files: Snapshots, design: Design, file: str) -> Predictions:
    return read_predictions(files.path(file), design.task, VALIDATION)
