"""Evaluation: a model's rankings, the policy that follows from them, and openings of the holdout."""

from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.policy import Policy, choose_policy
from dm_lib.evaluate.predictions import HOLDOUT, VALIDATION, rank_predictions
from dm_lib.evaluate.ranking import Ranking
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

    def validation(self, candidate: Candidate) -> Ranking:
        return self._ranking(candidate, VALIDATION)

    def policy(self, candidate: Candidate) -> Policy:
        """The best policy under today's economics, chosen on validation predictions alone."""
        return choose_policy(self.validation(candidate), self.economics, candidate.design.counts.labelled)

    def best_evidence(self, candidate: Candidate) -> Ranking:
        """The holdout once it has been opened for this model; until then, validation."""
        return self._ranking(candidate, HOLDOUT if self.is_open(candidate) else VALIDATION)

    def is_open(self, candidate: Candidate) -> bool:
        return any(entry.body.model == candidate.name for entry in self._catalog.all(Opening))

    def open_holdout(self, candidate: Candidate) -> Ranking:
        """Put on record that the holdout's figures for this model were seen."""
        if not candidate.design.counts.holdout:
            raise UserError("No rows were held out. Set a holdout on the Data page, and train again.")
        ranking = self._ranking(candidate, HOLDOUT)
        self._catalog.add(Opening(candidate.name))
        return ranking

    def openings(self, candidate: Candidate) -> list[Entry[Opening]]:
        """The openings for any model of the same target. Each one makes the holdout a little less unseen."""
        target = candidate.design.task.target
        names = {other.name for other in self._modeling.candidates if other.design.task.target == target}
        return [entry for entry in self._catalog.all(Opening) if entry.body.model in names]

    def _ranking(self, candidate: Candidate, folds: str) -> Ranking:
        economics, values = self.economics, None
        if economics and economics.value_column:
            table = self._files.table(candidate.design.table)
            values = (table, economics.value_in(table).name)
        return rank_predictions(self._files.path(candidate.result.predictions_file), folds, values)
