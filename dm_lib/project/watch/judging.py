"""From a batch's stored scores, drift and outcomes to its figures and its verdict."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.core.words import count
from dm_lib.evaluate.predictions import (
    HOLDOUT,
    VALIDATION,
    Predictions,
    read_predictions,
    with_values,
)
from dm_lib.monitor.performance import Pledge, Worked, foresee, measure_outcomes
from dm_lib.monitor.shadow import compare
from dm_lib.monitor.treatment import without_treatment
from dm_lib.monitor.verdict import Verdict, judge
from dm_lib.project.business import Business
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Modeling
from dm_lib.project.watch.batches import Batches
from dm_lib.project.watch.ledger import Ledger, predicts_response, stored_scores
from dm_lib.store.batches import Shadow
from dm_lib.store.catalog import Catalog
from dm_lib.store.records import Batch, Deployment, Opening
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class Evidence:
    """A batch's rows as they are, and `worked` as the model is measured on them."""

    whole: Worked
    worked: Worked
    treatment: str
    seen: int
    """How many outcomes are left out, since the model trained on their rows."""


@dataclass(frozen=True)
class Judge:
    catalog: Catalog
    files: Snapshots
    business: Business
    modeling: Modeling
    batches: Batches

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.files, self.batches)

    def settle(self, db: Db, batch: Batch) -> Batch:
        """The batch with all that follows from its stored files."""
        if batch.scored and (evidence := self.evidence(db, batch)):
            pledge, worked, followed = (
                self._pledge(self.batches.version(batch)),
                evidence.worked,
                batch.followed,
            )
            delivered = measure_outcomes(worked, pledge)
            if delivered and followed:
                delivered = structs.replace(
                    delivered, open_until=followed.open_until, treatment=evidence.treatment
                )
                if followed.campaign:
                    delivered = delivered.untreated(followed.campaign, predicts_response(pledge.policy))
            seen = f"The model trained on {count(evidence.seen, 'row')} here, whose outcomes do not count."
            batch = structs.replace(
                batch,
                delivered=delivered,
                remarks=tuple(dict.fromkeys([*batch.remarks, *[seen] * bool(evidence.seen)])),
                estimate=foresee(evidence.whole, pledge),
                promised_profit=pledge.profit(worked.population),
                shadows=tuple(self._compared(db, batch, worked, each) for each in batch.shadows),
            )
        return structs.replace(batch, verdict=self._verdict(batch))

    def evidence(self, db: Db, batch: Batch) -> Evidence | None:
        """None if no row of the scored batch counts."""
        if not (rows := self.ledger.predictions(db, batch)):
            return None
        pledge = self._pledge(self.batches.version(batch))
        if rows.value is not None and np.isnan(rows.value).all():
            past = pledge.validation.ranking
            rows = replace(
                rows,
                value=np.full(len(rows), pledge.policy.missing_value or past.value[-1] / past.responders),
            )
        whole = Worked(rows, pledge.policy)
        seen = self.ledger.trained_on(db, batch, self.batches.scorer(batch))[rows.position] & whole.known
        unseen = (
            Worked(replace(rows, outcome=np.where(seen, np.nan, rows.outcome)), pledge.policy)
            if seen.any()
            else whole
        )
        may_be_treated = batch.followed and batch.followed.late and not batch.followed.campaign
        return Evidence(
            whole, *(without_treatment(unseen) if may_be_treated else (unseen, "")), int(seen.sum())
        )

    def _verdict(self, batch: Batch) -> Verdict:
        drift = self.batches.drift(batch)
        verdict = judge(drift, batch.delivered, batch.unreadable)
        if not batch.caveat or (verdict.broken and not batch.scored and (drift.absent or batch.unreadable)):
            return verdict
        if not (batch.scored and drift.rows):
            return Verdict("fix the feed", batch.caveat)
        return structs.replace(verdict, sentence=f"{verdict.sentence} {batch.caveat}")

    def _pledge(self, version: Version) -> Pledge:
        deployment, candidate = version.body, self.modeling.candidate(version.body.model)
        design, economics, plan = candidate.design, deployment.policy.economics, self.batches.plan

        def read(file: str, folds: str) -> Predictions:
            found, table = read_predictions(self.files.path(file), design.task, folds), design.table
            if not (economics and economics.value_column):
                return found
            return with_values(
                found, self.files.table(table), economics.value_in(Relation("", table.columns))
            )

        validation = read(candidate.result.predictions_file, VALIDATION)
        opened = (
            read(entry.body.predictions_file, HOLDOUT)
            for entry in self.catalog.all(Opening)
            if entry.body.model == candidate.name and entry.id < (deployment.approval or version.id)
        )
        return Pledge(
            deployment.policy,
            deployment.promised,
            validation,
            next(opened, validation),
            self.business.brief.all_criteria,
            plan.shortfall if plan else None,
        )

    def _compared(self, db: Db, batch: Batch, champion: Worked, shadow: Shadow) -> Shadow:
        if not shadow.scores:
            return shadow
        rival = self.catalog.get(Deployment, shadow.version).body
        candidate, ours = self.modeling.candidate(rival.model), champion.rows
        scores = stored_scores(db, ours.task, self.files.table(shadow.scores))[ours.position]
        fair = (
            ~np.isnan(ours.task.ranked(scores)) & ~self.ledger.trained_on(db, batch, candidate)[ours.position]
        )
        # A model that was renewed after a change is not meant for the batches from before it.
        bygone = candidate.renewal and batch.first and batch.first < min(candidate.renewal.batches, default=0)
        if bygone or not fair.any():
            return structs.replace(shadow, comparison=None)
        # Its own cut-off holds only under its own economics, and profits compare only under the same ones.
        alike = rival.policy.economics == champion.policy.economics
        policy = rival.policy if alike else structs.replace(champion.policy, fixed_depth=champion.depth)
        sides = (
            Worked(ours.rows(fair), champion.policy),
            Worked(replace(ours, scores=scores).rows(fair), policy),
        )
        return structs.replace(shadow, comparison=compare(*sides))
