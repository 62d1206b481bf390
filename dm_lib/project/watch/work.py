"""The long work of monitoring that a page can start."""

from pathlib import Path

from dm_lib.campaign.outcomes import Reading
from dm_lib.core.progress import Progress, silent
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.alerts import notify
from dm_lib.project.watch.cutting import Cut
from dm_lib.project.watch.drift_reports import keep_workspace_current
from dm_lib.project.watch.late_outcomes import Timing, load_outcomes
from dm_lib.project.work import Work


class CheckBatch(Work, frozen=True):
    title = "Scoring the batch"

    delivery: Delivery
    cut: Cut | None = None

    def run(self, project: Project, progress: Progress) -> None:
        try:
            if self.cut:
                project.monitoring.check_cut(self.delivery, self.cut, progress=progress)
            else:
                project.monitoring.check(self.delivery, progress=progress)
        finally:
            project.files.discard(Path(self.delivery.path or ""))
        announce(project, progress)


class LoadBatchOutcomes(Work, frozen=True):
    """An upload is kept after a refusal, to try again."""

    title = "Loading the outcomes"

    delivery: Delivery
    reading: Reading
    timing: Timing

    def run(self, project: Project, progress: Progress) -> None:
        load_outcomes(project, self.delivery, self.reading, self.timing, progress)
        project.files.discard(Path(self.delivery.path or ""))
        announce(project, progress)


class ScoreInShadow(Work, frozen=True):
    title = "Scoring the challengers"

    def run(self, project: Project, progress: Progress) -> None:
        project.monitoring.shadow(progress)


def announce(project: Project, progress: Progress = silent) -> list[str]:
    """What follows any change to a batch: alerts, and Evidently's workspace. Gives what was sent, in sentences."""
    sent = notify(project)
    keep_workspace_current(project, progress)
    return sent
