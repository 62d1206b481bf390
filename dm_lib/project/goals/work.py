"""The long work of a goal. Settings travel as plain values, since only the goal knows their class."""

from pathlib import Path
from typing import Any

import msgspec

from dm_lib.core.progress import Progress
from dm_lib.core.words import count
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.work import Work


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
    title = "Scoring"

    goal: str
    delivery: Delivery
    out: str

    @staticmethod
    def notes(out: Path) -> Path:
        """Where the remarks go, once the file is written."""
        return out.with_name("notes.txt")

    def run(self, project: Project, progress: Progress) -> None:
        pursuit, out = project.goals.of(self.goal), Path(self.out)
        try:
            written = pursuit.scoring.score_file(pursuit.release.require_live(), self.delivery, out, progress)
        finally:
            project.files.discard(Path(self.delivery.path or ""))
        self.notes(out).write_text(
            " ".join([f"It has {count(written.rows, 'row')}.", *written.remarks]), "utf-8"
        )


class CheckGoalBatch(Work, frozen=True):
    title = "Checking the batch"

    goal: str
    delivery: Delivery

    def run(self, project: Project, progress: Progress) -> None:
        try:
            project.goals.of(self.goal).batches.check(self.delivery, progress=progress)
        finally:
            project.files.discard(Path(self.delivery.path or ""))
