"""The long work of monitoring that a page can start."""

from datetime import date
from pathlib import Path

from dm_lib.core.progress import Progress
from dm_lib.project.cutting import Cut
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.work import Work


class CheckBatch(Work, frozen=True):
    title = "Scoring the batch"

    delivery: Delivery
    cut: Cut | None = None
    day: date | None = None

    def run(self, project: Project, progress: Progress) -> None:
        try:
            if self.cut:
                project.monitoring.check_cut(self.delivery, self.cut, progress=progress)
            else:
                project.monitoring.check(self.delivery, progress=progress, day=self.day)
        finally:
            project.files.discard(Path(self.delivery.path or ""))
