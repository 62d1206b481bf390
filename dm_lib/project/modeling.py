"""Modeling: the trained models, how they rank, and which is selected."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import fold
from dm_lib.core.words import listing
from dm_lib.evaluate.measures import Measure
from dm_lib.evaluate.predictions import VALIDATION, Predictions, read_predictions
from dm_lib.learn.automatic import usual_seconds
from dm_lib.learn.bench import MOST_ROWS, Lesson, stated_feature
from dm_lib.learn.learner import Learner
from dm_lib.learn.learners.references import Baseline, CurrentRule
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.split import row_weight, time_order
from dm_lib.learn.train import Order
from dm_lib.model.model import Model
from dm_lib.monitor.reference import Reference
from dm_lib.project.business import Business
from dm_lib.project.data import Data
from dm_lib.project.preparation import Preparation
from dm_lib.project.training import Recorder
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Answer, Design, Recipe, Remarks, Result, Run, Selection
from dm_lib.store.renewals import Renewal
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class Candidate:
    """A trained model in its context. Runs are numbered from 1."""

    number: int
    run: Entry[Run]
    result: Result
    design: Design
    recipe: Recipe
    twin: bool = False
    """Whether an earlier model of its run goes by the same words."""

    @property
    def name(self) -> str:
        """What commands and records call it, such as `boosting-2`."""
        return self.result.name

    @property
    def label(self) -> str:
        return f"{self.result.label} (run {self.name.partition('-')[2] if self.twin else self.number})"

    @property
    def renewal(self) -> Renewal | None:
        return self.design if isinstance(self.design, Renewal) else None

    @property
    def is_reference(self) -> bool:
        return self.result.learner.group == "References"


class Modeling:
    def __init__(
        self, catalog: Catalog, files: Snapshots, business: Business, data: Data, preparation: Preparation
    ) -> None:
        self._catalog, self._files, self._data, self._preparation = catalog, files, data, preparation
        self._business = business

    @property
    def candidates(self) -> list[Candidate]:
        """Every model, oldest first, without the references."""
        return [each for each in self._everything if not each.is_reference]

    @property
    def _everything(self) -> list[Candidate]:
        get = self._catalog.get
        designs = {e.id: e.body for kind in (Design, Renewal) for e in self._catalog.all(kind)}
        runs = {run.id: (number, run) for number, run in enumerate(self._catalog.all(Run), 1)}
        found, labels = [], set[tuple[int, str]]()
        for result in (entry.body for entry in self._catalog.all(Result)):
            (number, run), label = runs[result.run], (result.run, result.learner.label)
            design, recipe = designs[run.body.design], get(Recipe, run.body.recipe).body
            recipe = design.refitted(recipe) if isinstance(design, Renewal) else recipe
            found.append(Candidate(number, run, result, design, recipe, label in labels))
            labels.add(label)
        return found

    def candidate(self, name: str) -> Candidate:
        """The model of this name. A learner's name alone means its latest model."""
        for candidate in reversed(self._everything):
            if fold(name) in (candidate.name, candidate.name.partition("-")[0]):
                return candidate
        raise unknown("model", name, [candidate.name for candidate in self.candidates])

    def fitted(self, candidate: Candidate) -> Candidate:
        """The model whose training gave this one's predictor: itself, unless it is a recalibration."""
        while candidate.renewal and candidate.result.renewed == "recalibrated":
            candidate = self.candidate(candidate.renewal.parent)
        return candidate

    def original(self, candidate: Candidate) -> Candidate:
        """The model that an analyst trained, from which this one descends; or itself."""
        while candidate.renewal:
            candidate = self.candidate(candidate.renewal.parent)
        return candidate

    def rivals(self, candidate: Candidate) -> list[Candidate]:
        """The models that were validated on the same folds as this one, oldest first."""
        return [other for other in self.candidates if other.run.body.design == candidate.run.body.design]

    def baseline(self, candidate: Candidate) -> Candidate | None:
        return self._reference(candidate, Baseline())

    def current_rule(self, candidate: Candidate) -> Candidate | None:
        """Today's rule of the business as a model on the same folds, once it has been stated and validated."""
        return self._reference(candidate, CurrentRule(self._business.brief.current_rule))

    def _reference(self, candidate: Candidate, learner: AnyLearner) -> Candidate | None:
        """That of the candidate's own run, or else the latest."""
        same = [
            other
            for other in self._everything
            if other.run.body.design == candidate.run.body.design and other.result.learner == learner
        ]
        return max(same, key=lambda other: (other.run == candidate.run, other.number), default=None)

    def measure(self, design: Design) -> Measure:
        """What the project ranks models by."""
        brief = self._business.brief
        return brief.yardstick.chosen(design.task, brief.economics, design.cases)

    def predictions(self, candidate: Candidate) -> Predictions:
        """Out-of-fold."""
        path = self._files.path(candidate.result.predictions_file)
        return self.valued(candidate.design, read_predictions(path, candidate.design.task, VALIDATION))

    def valued(self, design: Design, predictions: Predictions) -> Predictions:
        return self._data.valued(design, predictions)

    def remarks(self, candidate: Candidate) -> tuple[str, ...]:
        """What the model's run sampled, skipped or could not train."""
        made = (
            entry.body.notes for entry in self._catalog.all(Remarks) if entry.body.run == candidate.run.id
        )
        return next(made, ("The latest run has not reached its end.",))

    @property
    def selected(self) -> Candidate | None:
        """The best model of the latest run, unless another has been selected since."""
        selection = self._catalog.latest(Selection)
        return self.candidate(selection.body.model) if selection else None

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
        """The run's inputs, weighed by what they are to this model."""
        frozen, shares = (
            self._files.load(candidate.run.body.reference_file, Reference),
            self.model(candidate).importance,
        )
        return replace(
            frozen, columns=tuple(replace(c, importance=shares.get(c.name, 0.0)) for c in frozen.columns)
        )

    def stale(self, candidate: Candidate) -> str | None:
        """Why the model is no longer what training would give now, if so."""
        recipe = self._preparation.recipe
        if late := self.late_inputs(candidate):
            return f"It uses {listing(late)}, which will not be known when it is time to decide."
        design = self._data.require_design()
        moved = self._data.stale or candidate.run.body.design != design.id
        if renewal := candidate.renewal:  # It has rows of its own, and its parent's recipe on purpose.
            other = (design.body.task, design.body.population) != (renewal.task, renewal.population)
            moved = other and design.id > candidate.run.id
            recipe = recipe if recipe and recipe.body.edited and recipe.id > candidate.run.id else None
        if moved:
            return "The data, the target or the split has changed since it was trained."
        if recipe and recipe.body.steps != candidate.recipe.steps:
            return "The recipe has changed since it was trained."
        return None

    def late_inputs(self, candidate: Candidate) -> list[str]:
        """The model's inputs that have since turned out to be known only after the decision."""
        refused = [name for name, answer in self._preparation.answers.items() if _refuses(answer, candidate)]
        return [
            name for name in candidate.result.inputs if name in (*refused, self._preparation.realised_column)
        ]

    def open_questions(self, candidate: Candidate) -> list[str]:
        """The model's dominant or leaking inputs, until somebody says that they are known before the decision.

        One that was refused and then let back into the recipe is in question again.
        """
        settled = [n for n, a in self._preparation.answers.items() if a.body.known or _refuses(a, candidate)]
        dominant = self._data.study(candidate.design).in_question
        return [name for name in dominant if name in candidate.result.inputs and name not in settled]

    def train(
        self,
        learners: Sequence[AnyLearner] = (),
        progress: Progress = silent,
        tune: bool = False,
        deadline: float | None = None,
        select: bool = True,
        defend: bool = False,
    ) -> Candidate:
        """Validate the learners on the current recipe, or with none search automatically until the deadline.

        Each model is recorded as it finishes, and the best so far is selected unless `select` is off.
        With `defend`, a selected model that is up to date stays until one beats it. Gives the run's best.
        The deadline is on the monotonic clock.
        """
        design, recipe = self._data.require_design(), self._preparation.recipe
        if stale := self._data.stale:
            raise UserError(f"{stale} Confirm the target on the Data page first.")
        if not recipe or self._preparation.stale:
            raise UserError("The recipe is missing or out of date. Accept one on the Preparation page.")
        if deadline is None:
            deadline = math.inf if learners else time.monotonic() + usual_seconds(design.body.counts.training)
        held = self.selected
        defended = defend and held and held.run.body.design == design.id and not self.stale(held)
        incumbent = self.predictions(held) if held and defended else None
        measure = self.measure(design.body)
        recorder = Recorder(
            self._catalog, self._files, self._data, design, recipe, measure, select, incumbent
        )
        recorder.run(
            self.lesson(design.body, recipe.body), Order(learners, self.references, tune, deadline), progress
        )
        return self.candidate(recorder.leader) if recorder.leader else self.require_selected()

    def train_beside(self, candidate: Candidate, learner: AnyLearner, progress: Progress = silent) -> None:
        """Validate one more learner on a model's own rows, folds and recipe. The selection stays."""
        run, measure = candidate.run.body, self.measure(candidate.design)
        design, recipe = (
            self._catalog.get(type(candidate.design), run.design),
            self._catalog.get(Recipe, run.recipe),
        )
        recorder = Recorder(self._catalog, self._files, self._data, design, recipe, measure, False, None)
        recorder.run(self.lesson(design.body, candidate.recipe), Order([learner], self.references), progress)

    @property
    def references(self) -> list[AnyLearner]:
        """What every run holds its models against."""
        rule = self._business.brief.current_rule
        return [Baseline(), CurrentRule(rule)] if rule else [Baseline()]

    def check(self, learner: Learner) -> None:
        """Refuse now what training would refuse, as far as the recipe's preview shows the table's size."""
        design, steps = self._data.require_design().body, self._preparation.steps
        sampled = any(step.enabled and step.group == "Select rows" for step in steps)
        rows = 1 if sampled else min(design.counts.training, MOST_ROWS)
        learner.check(design.task.kind, rows, self._preparation.preview(steps).after.num_columns)

    def check_rule(self, formula: str) -> None:
        """Refuse a current rule that cannot be worked out from what is known before the decision."""
        stated_feature(formula, self._preparation.predictors(self._data.require_design().body))

    def lesson(self, design: Design, recipe: Recipe) -> Lesson:
        settings, rows = design.settings, self._preparation.predictors(design)
        return Lesson(
            task=design.task,
            population=design.population,
            rows=rows,
            count=design.counts.training,
            steps=recipe.steps,
            seed=settings.seed,
            weight=row_weight(self._data.rows(design), settings),
            time=self._time(design),
            window=settings.window,
            in_order=settings.in_order,
        )

    def _time(self, design: Design) -> str | None:
        """How rows are ordered in time, if the user said so or the target's rate shows it."""
        if isinstance(design, Renewal):  # Its holdout is the trial on a later period.
            return None
        if design.settings.by_time:
            return time_order(self._data.rows(design), design.settings.time)
        trend = self._data.study(design).trend
        return time_order(self._data.rows(design), trend.column) if trend else None


def _refuses(answer: Entry[Answer], candidate: Candidate) -> bool:
    return not answer.body.known and answer.id > candidate.run.id
