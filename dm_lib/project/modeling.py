"""Modeling: training runs, and which model is selected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Relation, fold
from dm_lib.core.words import listing
from dm_lib.evaluate.predictions import VALIDATION, predictions, write_predictions
from dm_lib.evaluate.ranking import rank, rank_arrays
from dm_lib.evaluate.skill import skill
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.split import HELD_OUT, time_order
from dm_lib.learn.train import Lesson, Trained, train
from dm_lib.model.model import Model
from dm_lib.model.scored import as_relation
from dm_lib.monitor.reference import Reference, freeze
from dm_lib.monitor.watching import watched
from dm_lib.project.data import Data
from dm_lib.project.preparation import Preparation
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Answer, Design, Recipe, Result, Run, Selection
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class Candidate:
    """A trained model in its context. Runs are numbered from 1."""

    number: int
    run: Entry[Run]
    result: Result
    design: Design
    recipe: Recipe

    @property
    def name(self) -> str:
        """What commands and records call it, such as `boosting-2`."""
        return f"{self.result.learner.name()}-{self.number}"

    @property
    def label(self) -> str:
        return f"{self.result.learner.title} (run {self.number})"


class Modeling:
    def __init__(self, catalog: Catalog, files: Snapshots, data: Data, preparation: Preparation) -> None:
        self._catalog, self._files, self._data, self._preparation = catalog, files, data, preparation

    @property
    def candidates(self) -> list[Candidate]:
        """Every model, oldest first."""
        get = self._catalog.get
        return [
            Candidate(
                number, run, result, get(Design, run.body.design).body, get(Recipe, run.body.recipe).body
            )
            for number, run in enumerate(self._catalog.all(Run), 1)
            for result in run.body.results
        ]

    def candidate(self, name: str) -> Candidate:
        """The model of this name. A learner's name alone means its latest model."""
        for candidate in reversed(self.candidates):
            if fold(name) in (candidate.name, candidate.result.learner.name()):
                return candidate
        raise unknown("model", name, [candidate.name for candidate in self.candidates])

    def rivals(self, candidate: Candidate) -> list[Candidate]:
        """The models that were validated on the same folds as this one, the best first."""
        same = [other for other in self.candidates if other.run.body.design == candidate.run.body.design]
        return sorted(same, key=lambda other: -other.result.validation.auc)

    @property
    def selected(self) -> Candidate | None:
        """The best model of the latest run, unless another has been selected since."""
        run, selection = self._catalog.latest(Run), self._catalog.latest(Selection)
        if not run:
            return None
        if selection and selection.id > run.id:
            return self.candidate(selection.body.model)
        latest = [candidate for candidate in self.candidates if candidate.run.id == run.id]
        return max(latest, key=lambda candidate: candidate.result.validation.auc)

    def require_selected(self) -> Candidate:
        if not (selected := self.selected):
            raise UserError(
                "The project has no model yet. Train one on the Modeling page, or with “dm train”."
            )
        return selected

    def select(self, name: str) -> None:
        self._catalog.add(Selection(self.candidate(name).name))

    def model(self, candidate: Candidate) -> Model:
        return self._files.load(candidate.result.model_file, Model)

    def reference(self, candidate: Candidate) -> Reference:
        return self._files.load(candidate.run.body.reference_file, Reference)

    def stale(self, candidate: Candidate) -> str | None:
        """Why the model is no longer what training would give now, if so."""
        recipe = self._preparation.recipe
        if late := self.late_inputs(candidate):
            return f"It uses {listing(late)}, which will not be known when it is time to decide."
        if self._data.stale or candidate.run.body.design != self._data.require_design().id:
            return "The data, the target or the split has changed since it was trained."
        if recipe and recipe.body.steps != candidate.recipe.steps:
            return "The recipe has changed since it was trained."
        return None

    def late_inputs(self, candidate: Candidate) -> list[str]:
        """The model's inputs that have since turned out to be known only after the decision."""
        refused = [name for name, answer in self._preparation.answers.items() if _refuses(answer, candidate)]
        return [
            name
            for name in candidate.run.body.inputs
            if name in (*refused, self._preparation.realised_column)
        ]

    def open_questions(self, candidate: Candidate) -> list[str]:
        """The model's dominant or leaking inputs, until somebody says that they are known before the decision.

        One that was refused and then let back into the recipe is in question again.
        """
        settled = [n for n, a in self._preparation.answers.items() if a.body.known or _refuses(a, candidate)]
        dominant = self._data.study(candidate.design).in_question
        return [name for name in dominant if name in candidate.run.body.inputs and name not in settled]

    def train(self, learners: Sequence[AnyLearner], progress: Progress = silent) -> Candidate:
        """Cross-validate the learners on the current recipe, and return the best, which is now selected."""
        design, recipe = self._data.require_design(), self._preparation.recipe
        if stale := self._data.stale:
            raise UserError(f"{stale} Confirm the target on the Data page first.")
        if not recipe or self._preparation.stale:
            raise UserError("The recipe is missing or out of date. Accept one on the Preparation page.")
        if not learners or len({learner.name() for learner in learners}) < len(learners):
            raise UserError("Choose at least one technique to train, and each only once.")
        task, settings, rows = (
            design.body.task,
            design.body.settings,
            self._preparation.predictors(design.body),
        )
        steps, time = recipe.body.steps, self._time(design.body)
        lesson = Lesson(task, design.body.population, rows, steps, settings.seed, time, settings.window)
        with connect() as db:
            trained, refusals = train(db, lesson, learners, part(progress, 0, 0.92))
            progress(0.92, "Storing the models")
            results = tuple(self._store(db, design.body, each) for each in trained)
            inputs = watched(rows, trained[0].model.recipe.inputs, recipe.body.ignores_case)
            db.run(f"CREATE TEMP TABLE watched AS FROM {inputs.sql}")
            seen = Relation("watched", inputs.columns)
            reference = freeze(db, seen, as_relation(db, trained[0].scores), trained[0].model.importance)
        progress(1, "Storing the models")
        run = Run(
            design=design.id,
            recipe=recipe.id,
            inputs=tuple(column.name for column in trained[0].model.recipe.inputs),
            rows=len(trained[0].rows),
            results=results,
            refusals=tuple(refusals),
            reference_file=self._files.save("models", reference),
        )
        self._catalog.add(run)
        return self.require_selected()

    def _time(self, design: Design) -> str | None:
        """How rows are ordered in time, if the user said so or the target's rate shows it."""
        if design.settings.by_time:
            return time_order(self._data.rows(design), design.settings.time)
        trend = self._data.study(design).trend
        return time_order(self._data.rows(design), trend.column) if trend else None

    def _store(self, db: Db, design: Design, trained: Trained) -> Result:
        rows = self._data.rows(design)
        holdout = rows.where(HELD_OUT)
        positions = np.concatenate([trained.rows, *db.arrays(f"SELECT {ROW} FROM {holdout.sql}")])
        scores = np.concatenate([trained.scores, trained.model.score(db, holdout)])
        with self._files.scratch() as folder:
            write_predictions(db, rows, design.key, positions, scores, folder / "predictions.parquet")
            file = self._files.keep("models", folder / "predictions.parquet")

        parts = [VALIDATION, *(f"fold = {k}" for k in range(design.settings.folds))]
        overall, *folds = (
            skill(rank(db, predictions(self._files.path(file), p), "score", "outcome")) for p in parts
        )
        assert overall, "a split always has both classes in training"
        return Result(
            learner=trained.learner,
            model_file=self._files.save("models", trained.model),
            predictions_file=file,
            validation=overall,
            fold_aucs=tuple(each.auc for each in folds if each),
            later=skill(rank_arrays(db, *trained.later)) if trained.later else None,
            seconds=trained.seconds,
        )


def _refuses(answer: Entry[Answer], candidate: Candidate) -> bool:
    return not answer.body.known and answer.id > candidate.run.id
