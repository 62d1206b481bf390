"""Evaluation: a model's predictions, the policy that follows from them, and openings of the holdout."""

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.policy import Policy, choose_policy
from dm_lib.evaluate.predictions import HOLDOUT, Predictions, read_predictions, write_predictions
from dm_lib.evaluate.ranking import Ranking
from dm_lib.learn.split import HELD_OUT, row_weight, with_split
from dm_lib.project.business import Business
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Opening
from dm_lib.store.snapshots import Snapshots


class Evaluation:
    def __init__(self, catalog: Catalog, files: Snapshots, business: Business, modeling: Modeling) -> None:
        self._catalog, self._files, self._business, self._modeling = catalog, files, business, modeling

    @property
    def economics(self) -> Economics | None:
        return self._business.brief.economics

    def policy(self, candidate: Candidate) -> Policy:
        """The best policy under today's economics, chosen on validation predictions alone."""
        ranking = self._modeling.predictions(candidate).ranking
        return choose_policy(ranking, self.economics, candidate.design.counts.labelled)

    def evidence(self, candidate: Candidate) -> Predictions:
        """The holdout once it has been opened for this model; until then, validation."""
        if not (file := self._holdout_file(candidate)):
            return self._modeling.predictions(candidate)
        design = candidate.design
        return self._modeling.valued(design, read_predictions(self._files.path(file), design.task, HOLDOUT))

    def best_evidence(self, candidate: Candidate) -> Ranking:
        return self.evidence(candidate).ranking

    def is_open(self, candidate: Candidate) -> bool:
        return self._holdout_file(candidate) is not None

    def open_holdout(self, candidate: Candidate, progress: Progress = silent) -> Predictions:
        """Score the holdout with this model, and put on record that its figures were seen."""
        if not candidate.design.counts.holdout:
            raise UserError("No rows were held out. Set a holdout on the Data page, and train again.")
        file = self._holdout_file(candidate) or self._score_holdout(candidate, progress)
        self._catalog.add(Opening(candidate.name, file))
        return self.evidence(candidate)

    def openings(self, candidate: Candidate) -> list[Entry[Opening]]:
        """The openings for any model of the same target. Each one makes the holdout a little less unseen."""
        target = candidate.design.task.target
        names = {other.name for other in self._modeling.candidates if other.design.task.target == target}
        return [entry for entry in self._catalog.all(Opening) if entry.body.model in names]

    def _holdout_file(self, candidate: Candidate) -> str | None:
        own = (entry.body for entry in self._catalog.all(Opening) if entry.body.model == candidate.name)
        return next((opening.predictions_file for opening in own), None)

    def _score_holdout(self, candidate: Candidate, progress: Progress) -> str:
        design = candidate.design
        rows = with_split(self._files.table(design.table), self._files.path(design.split_file)).where(
            HELD_OUT
        )
        with connect() as db, self._files.scratch() as folder:
            (positions,) = db.arrays(f"SELECT {ROW} FROM {rows.sql}")
            scores = self._modeling.model(candidate).score(db, rows, len(positions), progress)
            weight, path = row_weight(rows, design.settings), folder / "holdout.parquet"
            write_predictions(db, rows, design.key, weight, design.task, positions, scores, path)
            return self._files.keep("models", path)
