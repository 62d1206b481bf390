"""Deployment: which model is live, with what policy, and what its training rows looked like."""

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW, Relation
from dm_lib.core.words import listing
from dm_lib.evaluate.predictions import VALIDATION, stored_predictions
from dm_lib.model.scored import SCORE
from dm_lib.monitor.reference import SCORE_COLUMN, Reference, freeze
from dm_lib.monitor.watching import draw_sample, watched
from dm_lib.project.data import Data
from dm_lib.project.evaluation import Evaluation
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.signoff import SignOffs
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Deployment
from dm_lib.store.reviews import SignOff
from dm_lib.store.snapshots import Snapshots


class Deployments:
    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        data: Data,
        modeling: Modeling,
        evaluation: Evaluation,
        signoffs: SignOffs,
    ) -> None:
        self._catalog, self._files, self._data = catalog, files, data
        self._modeling, self._evaluation, self._signoffs = modeling, evaluation, signoffs

    @property
    def live(self) -> Entry[Deployment] | None:
        return self._catalog.latest(Deployment)

    @property
    def scorer(self) -> Candidate:
        """The deployed model, or the selected one if none is deployed."""
        return (
            self._modeling.candidate(self.live.body.model) if self.live else self._modeling.require_selected()
        )

    @property
    def stale(self) -> str | None:
        """Why deploying now would change what is live, if so."""
        if not self.live:
            return None
        selected = self._modeling.require_selected()
        if selected.name != self.live.body.model:
            return f"{selected.label} is selected, but another model is live."
        if self._evaluation.economics != self.live.body.policy.economics:
            return "The economics have changed since the cut-off was deployed."
        if self._evaluation.policy(selected).fixed_depth != self.live.body.policy.fixed_depth:
            return "The depth has changed since the cut-off was deployed."
        if self._signoffs.required and self.live.body.approval is None:
            return "The live model was deployed without the approval that is now required."
        return None

    def approval(self, deployment: Deployment) -> Entry[SignOff] | None:
        """The approval that it was made under, whose case holds the promised profit and depth."""
        return None if deployment.approval is None else self._catalog.get(SignOff, deployment.approval)

    def reference(self, deployment: Deployment) -> Reference:
        return self._files.load(deployment.reference_file, Reference)

    def deploy(self, candidate: Candidate, progress: Progress = silent) -> Entry[Deployment]:
        """Make the model live, with today's policy, and freeze the reference that batches are held against."""
        if late := self._modeling.late_inputs(candidate):
            raise UserError(f"The model uses {listing(late)}, not known before the decision. Train it again.")
        self._signoffs.clearance(candidate)
        progress(0.1, "Freezing the reference")
        model = self._modeling.model(candidate)
        stored = stored_predictions(self._files.path(candidate.result.predictions_file), VALIDATION)
        inputs = watched(
            self._data.rows(candidate.design), model.recipe.inputs, candidate.recipe.ignores_case, (ROW,)
        )
        with connect() as db, self._files.scratch() as folder:
            scores = f'(SELECT position AS {ROW}, score AS "{SCORE_COLUMN}" FROM {stored})'
            db.run(f"CREATE TEMP TABLE seen AS FROM {inputs.sql} JOIN {scores} USING ({ROW})")
            seen = Relation("seen", inputs.columns)
            reference = freeze(db, seen, Relation(stored, (SCORE,)), model.importance)
            sample = self._files.keep_table("models", draw_sample(db, seen, folder))
        reference_file = self._files.save("models", reference)
        # Somebody may have changed the project meanwhile, so the approval is checked again under the lock.
        with self._catalog.transaction() as records:
            approval = self._signoffs.clearance(candidate)
            case = approval.body.case if approval else self._signoffs.case(candidate)
            deployment = Deployment(
                model=candidate.name,
                policy=case.policy,
                promised=case.skill,
                reference_file=reference_file,
                sample=sample,
                approval=approval.id if approval else None,
            )
            records.append(deployment)
        return self._catalog.all(Deployment)[-1]
