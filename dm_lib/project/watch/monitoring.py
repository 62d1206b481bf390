"""What can be done to a deployment's batches: check new ones, check one again, and score them in shadow."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace as changed
from datetime import date
from pathlib import Path

from dm_lib.core.db import Db, connect
from dm_lib.core.progress import Progress, part, silent
from dm_lib.project.business import Business
from dm_lib.project.deployment import Deployments
from dm_lib.project.intake import Delivery
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Modeling
from dm_lib.project.scoring import Scoring
from dm_lib.project.watch.batches import Batches
from dm_lib.project.watch.checking import Checking
from dm_lib.project.watch.cutting import Cut, Piece, pieces
from dm_lib.project.watch.examining import Examiner
from dm_lib.project.watch.following import Follower
from dm_lib.project.watch.judging import Judge
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch
from dm_lib.store.snapshots import Snapshots

_SHADOWED = 12  # of the latest batches, for a challenger that came after them


class Monitoring(Batches):
    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        modeling: Modeling,
        scoring: Scoring,
        deployments: Deployments,
    ) -> None:
        super().__init__(catalog, files, modeling, deployments)
        self._scoring = scoring
        self.examiner = Examiner(catalog, files, modeling, self)
        self.judge = Judge(catalog, files, Business(catalog), modeling, self)
        self.labelled = self.judge.ledger.labelled

    def check(
        self,
        delivery: Delivery,
        name: str | None = None,
        progress: Progress = silent,
        day: date | None = None,
        version: Version | None = None,
    ) -> Entry[Batch]:
        """Score and record a batch, as of `day`, with the champion or another `version`. The same rows count once."""
        with self._checking(version or self._deployments.require_live()) as checking:
            intake = checking.take_in(delivery, part(progress, 0, 0.35))
            days = (day, day) if (day := day or delivery.as_of) else checking.days(intake.rows)
            entry = checking.record(
                Piece(name or delivery.name, intake, days), delivery, part(progress, 0.35, 1)
            )
        return self.loaded(entry)

    def check_cut(
        self, delivery: Delivery, cut: Cut, name: str | None = None, progress: Progress = silent
    ) -> list[Entry[Batch]]:
        """Record a batch for each period of one table. A period that has grown since the last time is revised."""
        found = []
        with self._checking(self._deployments.require_live()) as checking:
            intake, time = (
                checking.take_in(delivery, part(progress, 0, 0.15)),
                checking.candidate.design.settings.time,
            )
            total, each = pieces(checking.db, intake, cut, time, checking.folder)
            for n, piece in enumerate(each):
                progress(0.15 + 0.85 * n / total, f"Checking {piece.name}")
                found.append(checking.record(changed(piece, name=f"{name}, {piece.name}") if name else piece))
        self.loaded(found[-1])
        return found

    def recheck(self, entry: Entry[Batch]) -> Entry[Batch]:
        """Measure a batch again under today's reference, tests and plan, if its rows were kept."""
        if not entry.body.inputs:
            return entry
        with self._checking(self.version(entry.body)) as checking:
            return checking.settle(entry, checking.examined(entry.body), "recheck")

    @property
    def unshadowed(self) -> list[Entry[Batch]]:
        """Those of the champion's latest batches that some challenger has not yet tried to score."""
        recent = [e for e in self.batches if e.body.inputs and e.body.scored and self.by_live_model(e.body)]
        return [entry for entry in recent[-_SHADOWED:] if self.newcomers(entry.body)]

    def shadow(self, progress: Progress = silent) -> None:
        for n, entry in enumerate(pending := self.unshadowed):
            progress(n / len(pending), f"Scoring {entry.body.name} in shadow")
            with self._checking(self.version(entry.body)) as checking:
                checking.settle(entry, checking.shadowed(entry.body), "shadow")

    def follower(self, db: Db, folder: Path) -> Follower:
        return Follower(self._catalog, self._files, self, db, folder)

    @contextmanager
    def _checking(self, version: Version) -> Iterator[Checking]:
        with connect() as db, self._files.scratch() as folder:
            yield Checking(
                self._scoring, self.examiner, self.judge, self.follower(db, folder), version, db, folder
            )
