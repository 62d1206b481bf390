"""The long work of a goal. Settings travel as plain values, since only the goal knows their class."""

from pathlib import Path
from typing import Any

import msgspec

from dm_lib.core.progress import Progress, part
from dm_lib.core.words import count
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.work import announce
from dm_lib.project.work import ScoreRows, Work


class SetUpGoal(Work, frozen=True):
    title = "Preparing the rows"

    goal: str
    table: str
    settings: dict[str, Any]
    where: str

    def run(self, project: Project, progress: Progress) -> None:
        pursuit = project.goals.of(self.goal)
        settings = msgspec.convert(self.settings, pursuit.goal.setup)
        pursuit.setups.set_up(self.table, settings, self.where, progress)


class FitGoal(Work, frozen=True):
    title = "Fitting the model"

    goal: str
    method: dict[str, Any]

    def run(self, project: Project, progress: Progress) -> None:
        pursuit = project.goals.of(self.goal)
        pursuit.models.fit(msgspec.convert(self.method, pursuit.goal.method), progress)


class ScoreGoal(Work, frozen=True):
    """With `check`, the rows are recorded as a batch too."""

    title = "Scoring"

    goal: str
    delivery: Delivery
    out: str
    check: bool

    def run(self, project: Project, progress: Progress) -> None:
        pursuit, middle = project.goals.of(self.goal), 0.5 * self.check
        try:
            batch = (
                pursuit.batches.check(self.delivery, None, part(progress, 0, middle)) if self.check else None
            )
            if batch:
                announce(project)
            if not batch or batch.figures_file:
                self._score(pursuit, part(progress, middle, 1))
        finally:
            project.files.discard(Path(self.delivery.path or ""))

    def _score(self, pursuit: Pursuit, progress: Progress) -> None:
        out = Path(self.out)
        written = pursuit.scoring.score_file(pursuit.release.require_live(), self.delivery, out, progress)
        notes = [f"It has {count(written.rows, 'row')}.", *written.remarks]
        ScoreRows.notes(out).write_text(" ".join(notes), "utf-8")
