"""Recording a training run, model by model, so that a cancelled one keeps what it has finished."""

from collections import Counter
from typing import cast

import numpy as np

from dm_lib.core.db import Db, connect
from dm_lib.core.progress import Progress
from dm_lib.core.table import Relation
from dm_lib.evaluate.measures import Measure, skill
from dm_lib.evaluate.predictions import VALIDATION, Predictions, matched, read_predictions, write_predictions
from dm_lib.evaluate.summary import estimate, summarise
from dm_lib.learn.bench import Lesson
from dm_lib.learn.combinations import Logged, Stacking
from dm_lib.learn.finish import Trained
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.train import Order, train
from dm_lib.model.scored import as_relation
from dm_lib.monitor.reference import freeze
from dm_lib.monitor.watching import watched
from dm_lib.project.data import Data
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Design, Recipe, Remarks, Result, Run, Selection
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
            notes = train(db, lesson, order, lambda trained: self._keep(db, lesson, trained), progress)
        assert self._run, "training either refuses or gives a model"
        self._catalog.add(Remarks(self._run.id, tuple(notes)))

    def _keep(self, db: Db, lesson: Lesson, trained: Trained) -> None:
        design, task = self._design.body, lesson.task
        self._run = self._run or self._open(db, trained)
        with self._files.scratch() as folder:
            path = folder / "predictions.parquet"
            rows = trained.bench.tested
            write_predictions(
                db, rows, design.key, lesson.weight, task, trained.bench.positions, trained.scores, path
            )
            file = self._files.keep("models", path)
        predictions = self._data.valued(design, read_predictions(self._files.path(file), task, VALIDATION))
        later = trained.later and Predictions.of(
            task, trained.later[1].outcome, trained.later[0], trained.later[1].weight
        )
        model_file = self._files.save("models", trained.model)
        result = Result(
            run=self._run.id,
            name=self._name(self._run, trained),
            learner=cast("AnyLearner", trained.learner),
            why=trained.why,
            inputs=tuple(column.name for column in trained.model.recipe.inputs),
            rows=trained.model.provenance.rows,
            model_file=model_file,
            predictions_file=file,
            validation=skill(predictions) or {},
            folds=tuple(
                filter(
                    None,
                    (skill(predictions.rows(predictions.fold == k)) for k in np.unique(predictions.fold)),
                )
            ),
            later=skill(later) if later else None,
            seconds=trained.seconds,
            size=self._files.path(model_file).stat().st_size,
        )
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

    def _open(self, db: Db, first: Trained) -> Entry[Run]:
        """Scoring checks only a model's inputs against this reference, so any model's scores will do."""
        inputs = watched(first.bench.tested, first.bench.recipe.inputs, self._recipe.body.ignores_case)
        db.run(f"CREATE TEMP TABLE watched AS FROM {inputs.sql}")
        scores = as_relation(db, first.model.task.ranked(first.scores))
        reference = self._files.save("models", freeze(db, Relation("watched", inputs.columns), scores, {}))
        return self._catalog.add(
            Run(design=self._design.id, recipe=self._recipe.id, reference_file=reference)
        )

    def _name(self, run: Entry[Run], trained: Trained) -> str:
        """`boosting-2` for the first of its technique in the second run, then `boosting-2b`, and so on."""
        learner = trained.learner.members[0] if isinstance(trained.learner, Logged) else trained.learner
        earlier, number = self._names[learner.name()], self._catalog.all(Run).index(run) + 1
        self._names[learner.name()] += 1
        suffix = "" if not earlier else chr(ord("a") + earlier) if earlier < 26 else f".{earlier + 1}"
        return f"{learner.name()}-{number}{suffix}"
