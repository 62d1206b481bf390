"""An export as a job."""

from pathlib import Path

import msgspec

from dm_lib.core.files import replacing
from dm_lib.core.progress import Progress
from dm_lib.project.exporting import Request, export_model
from dm_lib.project.project import Project
from dm_lib.project.work import Work
from dm_lib.report.exports import Exported


class ExportModel(Work, frozen=True):
    """`out` is in a scratch folder of its own."""

    title = "Exporting the model"

    request: Request
    out: str

    def run(self, project: Project, progress: Progress) -> None:
        made = export_model(project, self.request, Path(self.out), progress)
        with replacing(self._account) as draft:
            draft.write_bytes(msgspec.json.encode(made))

    @property
    def result(self) -> Exported | None:
        return (
            msgspec.json.decode(self._account.read_bytes(), type=Exported) if self._account.exists() else None
        )

    @property
    def _account(self) -> Path:
        return Path(self.out).with_name("account.json")
