"""The one place where a batch's drift is measured."""

from dataclasses import dataclass

from msgspec.structs import replace

from dm_lib.core.db import Db
from dm_lib.core.table import ROW, Relation, Table
from dm_lib.evaluate.predictions import VALIDATION, stored_predictions
from dm_lib.model.task import ManyClasses, Task
from dm_lib.monitor.drift import SEVERE_PSI, ColumnDrift, Drift, measure, with_joint
from dm_lib.monitor.evidence.methods import METHODS, retest, suitable
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.watching import watched
from dm_lib.prepare.population import eligible
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Modeling
from dm_lib.project.watch.batches import Batches, origin
from dm_lib.store.catalog import Catalog
from dm_lib.store.evidently import Choice, ColumnTest
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class Examiner:
    catalog: Catalog
    files: Snapshots
    modeling: Modeling
    batches: Batches

    def terms(self, version: Version) -> tuple[object, ...]:
        """All that `drift` depends on, apart from the rows. When it changes, the same rows are measured again."""
        return self.batches.baseline(version).reference_file, self._severe_psi, self.tests(version)

    def reference(self, version: Version) -> Reference:
        return self.files.load(self.batches.baseline(version).reference_file, Reference)

    def tests(self, version: Version) -> dict[str, Choice]:
        """The tests that users have chosen, by column. One that does not suit this version's column is left out."""
        own = (
            each.body for each in self.catalog.all(ColumnTest) if each.body.deployment == version.body.name
        )
        chosen = {test.column: test.choice for test in own}
        return {
            column.name: choice
            for column in self.reference(version).columns
            if (choice := chosen.get(column.name)) and METHODS.get(choice.method) in suitable(column)
        }

    def drift(
        self, db: Db, version: Version, inputs: Relation, scores: Relation | None, sample: Table
    ) -> Drift:
        """`inputs` and `scores` are of the eligible rows, and `sample` is drawn from both."""

        def settled(column: ColumnDrift) -> ColumnDrift:
            if choice := tests.get(column.name):
                before = self._reference_rows(version, column.name)
                column = retest(db, column, METHODS[choice.method], choice.threshold, before, inputs)
            return replace(column, severe=column.drifted and column.psi >= self._severe_psi)

        tests, task = self.tests(version), self.modeling.candidate(version.body.model).design.task
        reference = self.reference(version)
        drift = measure(db, reference, inputs, scores, score_title(task))
        drift = replace(drift, columns=tuple(map(settled, drift.columns)))
        return with_joint(
            db, drift, reference, self.files.table(self.batches.baseline(version).sample), sample
        )

    @property
    def _severe_psi(self) -> float:
        return plan.psi if (plan := self.batches.plan) else SEVERE_PSI

    def _reference_rows(self, version: Version, name: str) -> Relation:
        """One input, in all of the rows that the reference was frozen from, carrying ROW."""
        candidate, reset = self.modeling.candidate(version.body.model), self.batches.reset(version)
        model = self.modeling.model(candidate)
        if reset and reset.body.batches:
            then = {origin(each): each.body for each in self.batches.records if each.id < reset.id}
            tables = (self.batches.rows(then[id]).numbered for id in reset.body.batches)
            parts = [rows.where(eligible(model.population, rows)) for rows in tables]
        else:
            stored = stored_predictions(self.files.path(candidate.result.predictions_file), VALIDATION)
            rows = self.files.table(candidate.design.table).numbered
            parts = [rows.where(f"{ROW} IN (SELECT position FROM {stored})")]
        wanted = tuple(column for column in model.recipe.inputs if column.name == name)
        seen = [watched(rows, wanted, candidate.recipe.ignores_case, (ROW,)) for rows in parts]
        return Relation(f"({' UNION ALL '.join(f'(FROM {rows.sql})' for rows in seen)})", seen[0].columns)


def score_title(task: Task) -> str:
    if isinstance(task, ManyClasses):
        return f"Score for {task.positive}"
    return "" if task.classes else "Prediction"
