"""The long work of acting on a verdict that a page can start."""

from pathlib import Path

from dm_lib.core.progress import Progress
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.renewal import recalibrate, retrain
from dm_lib.project.watch.resetting import reset_reference
from dm_lib.project.work import Work


class Retrain(Work, frozen=True):
    title = "Retraining"

    delivery: Delivery | None = None
    recent: int | None = None

    def run(self, project: Project, progress: Progress) -> None:
        try:
            retrain(project, self.delivery, self.recent, progress)
        finally:
            if self.delivery and self.delivery.path:
                project.files.discard(Path(self.delivery.path))


class Recalibrate(Work, frozen=True):
    title = "Recalibrating"

    def run(self, project: Project, progress: Progress) -> None:
        recalibrate(project, progress=progress)


class ResetReference(Work, frozen=True):
    title = "Resetting the reference"

    batches: tuple[int, ...]
    reason: str

    def run(self, project: Project, progress: Progress) -> None:
        reset_reference(project, [*map(project.monitoring.batch, self.batches)], self.reason, progress)
