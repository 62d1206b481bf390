"""The one place where a batch's drift is measured."""

from dataclasses import dataclass

from msgspec.structs import replace

from dm_lib.core.db import Db
from dm_lib.core.table import Relation, Table
from dm_lib.model.task import ManyClasses, Task
from dm_lib.monitor.drift import SEVERE_PSI, Drift, measure
from dm_lib.monitor.reference import Reference
from dm_lib.project.batches import Batches
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Modeling
from dm_lib.store.catalog import Catalog
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class Examiner:
    catalog: Catalog
    files: Snapshots
    modeling: Modeling
    batches: Batches

    def terms(self, version: Version) -> tuple[object, ...]:
        """All that `drift` depends on, apart from the rows. When it changes, the same rows are measured again."""
        return self.batches.baseline(version).reference_file, self._severe_psi

    def drift(
        self, db: Db, version: Version, inputs: Relation, scores: Relation | None, sample: Table
    ) -> Drift:
        """`inputs` and `scores` are of the eligible rows, and `sample` is drawn from both."""
        baseline, task = (
            self.batches.baseline(version),
            self.modeling.candidate(version.body.model).design.task,
        )
        reference = self.files.load(baseline.reference_file, Reference)
        drift = measure(db, reference, inputs, scores, score_title(task))
        graded = (replace(c, severe=c.drifted and c.psi >= self._severe_psi) for c in drift.columns)
        return replace(drift, columns=tuple(graded))

    @property
    def _severe_psi(self) -> float:
        return plan.psi if (plan := self.batches.plan) else SEVERE_PSI


def score_title(task: Task) -> str:
    if isinstance(task, ManyClasses):
        return f"Score for {task.positive}"
    return "" if task.classes else "Prediction"
