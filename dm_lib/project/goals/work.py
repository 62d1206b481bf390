"""The long work of a goal. Settings travel as plain values, since only the goal knows their class."""

from pathlib import Path
from typing import Any

import msgspec

from dm_lib.core.progress import Progress, part
from dm_lib.core.words import count
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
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
        pursuit, out, middle = project.goals.of(self.goal), Path(self.out), 0.5 * self.check
        try:
            if (
                self.check
                and not pursuit.batches.check(self.delivery, None, part(progress, 0, middle)).figures_file
            ):
                return
            live = pursuit.release.require_live()
            written = pursuit.scoring.score_file(live, self.delivery, out, part(progress, middle, 1))
        finally:
            project.files.discard(Path(self.delivery.path or ""))
        notes = [f"It has {count(written.rows, 'row')}.", *written.remarks]
        ScoreRows.notes(out).write_text(" ".join(notes), "utf-8")
