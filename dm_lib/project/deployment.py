"""Deployment: which model is live under a name, with what policy, and what its training rows looked like."""

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW, Relation, fold
from dm_lib.core.words import listing
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import VALIDATION, stored_predictions
from dm_lib.monitor.reference import SCORE_COLUMN, Reference
from dm_lib.monitor.watching import watched
from dm_lib.project.data import Data
from dm_lib.project.evaluation import Evaluation
from dm_lib.project.lines import Line, Version, lines
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.signoff import SignOffs, promised
from dm_lib.project.watch.baselines import keep_baseline
from dm_lib.store.batches import Baseline
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import MAIN, Deployment, Selection
from dm_lib.store.registry import Move
from dm_lib.store.reviews import SignOff
from dm_lib.store.snapshots import Snapshots

_LONGEST_NAME = 60


class Deployments:
    """The registry, turned to one of its names: the one that is `wanted`, or else the first that was made."""

    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        data: Data,
        modeling: Modeling,
        evaluation: Evaluation,
        signoffs: SignOffs,
        wanted: str | None,
    ) -> None:
        self._catalog, self._files, self._data = catalog, files, data
        self._modeling, self._evaluation, self._signoffs = modeling, evaluation, signoffs
        self.wanted = wanted

    @property
    def lines(self) -> dict[str, Line]:
        return lines(self._catalog)

    @property
    def line(self) -> Line:
        """Empty, if nothing has been deployed under the name."""
        known = (
            line for line in self.lines.values() if not self.wanted or fold(line.name) == fold(self.wanted)
        )
        return next(known, None) or Line((self.wanted or MAIN).strip())

    @property
    def live(self) -> Version | None:
        """The champion."""
        return self.line.champion

    def require_live(self) -> Version:
        if live := self.live:
            return live
        if self.lines:
            raise unknown("deployment", self.line.name, self.lines)
        raise UserError("No model is deployed. Deploy one on the Deployment page, or with “dm deploy”.")

    @property
    def scorer(self) -> Candidate:
        """The deployed model; or the selected one, if none is deployed and no name was asked for."""
        if self.live or self.wanted:
            return self._modeling.candidate(self.require_live().body.model)
        return self._modeling.require_selected()

    def policy(self, candidate: Candidate) -> Policy:
        """That under which the model is the champion or a challenger; otherwise today's."""
        serving = [
            *filter(None, [self.require_live() if self.wanted else self.live]),
            *reversed(self.line.challengers),
        ]
        own = next((each.body.policy for each in serving if each.body.model == candidate.name), None)
        return own or self._evaluation.policy(candidate)

    @property
    def stale(self) -> str | None:
        """Why deploying now would change what is live, if so."""
        if not (live := self.live):
            return None
        if (verdicts := self._signoffs.approval(self.scorer)).state == "rejected":
            return f"The live model has been rejected. {verdicts.sentence} Roll back, or deploy another."
        selected, policy = self._modeling.require_selected(), live.body.policy
        # A model that has a version already was left out, or rolled back, on purpose.
        if all(v.body.model != selected.name for line in self.lines.values() for v in line.versions):
            return f"{selected.label} is selected, but another model is live."
        if selected.name == live.body.model:
            if self._evaluation.economics != policy.economics:
                return "The economics have changed since the cut-off was deployed."
            if self._evaluation.policy(selected).fixed_depth != policy.fixed_depth:
                return "The depth has changed since the cut-off was deployed."
        if self._signoffs.required and not self.approval(live):
            return "The live model was deployed without the approval that is now required."
        return None

    def approval(self, version: Version) -> Entry[SignOff] | None:
        """The approval under which it last went live or was added. Its case holds the promised figures."""
        signed = self.lines[version.body.name].approvals[version.id]
        return None if signed is None else self._catalog.get(SignOff, signed)

    def reference(self, deployment: Deployment) -> Reference:
        return self._files.load(deployment.reference_file, Reference)

    def deploy(self, candidate: Candidate, progress: Progress = silent, challenger: bool = False) -> Version:
        """Add a version with today's policy, and freeze the reference that its batches are held against.

        It becomes the champion, unless it is added as a challenger, which needs no approval yet.
        """
        name = self.line.name
        if not (name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
            raise UserError(
                f"“{name}” cannot name a deployment. Use 1 to {_LONGEST_NAME} ordinary characters."
            )
        self._check(candidate, challenger)
        progress(0.1, "Freezing the reference")
        baseline = self._freeze(candidate)
        # Somebody may have changed the project meanwhile, so it is checked again under the lock.
        with self._catalog.transaction() as records:
            approval = self._check(candidate, challenger)
            case = approval.body.case if approval else self._signoffs.case(candidate)
            deployment = Deployment(
                model=candidate.name,
                policy=case.policy,
                promised=case.skill,
                reference_file=baseline.reference_file,
                sample=baseline.sample,
                approval=approval.id if approval else None,
                name=self.line.name,
                challenger=challenger,
            )
            records.append(deployment)
        return self._catalog.all(Deployment)[-1]

    def challenge(self, candidate: Candidate) -> Deployment:
        """The record that would add a model as a challenger, for one that is not on record itself yet."""
        baseline = self._freeze(candidate)
        return Deployment(
            model=candidate.name,
            policy=self._evaluation.policy(candidate),
            promised=promised(candidate),
            reference_file=baseline.reference_file,
            sample=baseline.sample,
            name=self.line.name,
            challenger=True,
        )

    def promote(self, number: int, reason: str = "") -> Version:
        """Make a challenger or a retired version the champion, with the policy that it was added with."""
        with self._catalog.transaction() as records:
            if (version := self._version(number)) == self.live:
                raise UserError(f"Version {number} is the champion already. Choose another.")
            records.append(
                Move(version=version.id, action="promote", approval=self._cleared(version), reason=reason)
            )
            records += self._reselection(self.require_live(), version)
        return version

    def roll_back(self, reason: str = "") -> Version:
        """Bring back the champion that came before this one."""
        seen = self.require_live()
        with self._catalog.transaction() as records:
            if self.live != seen:
                raise UserError("Somebody has just changed the champion. Look at it, then decide again.")
            if not (version := self.line.previous):
                raise UserError(
                    f"“{self.line.name}” had no earlier champion. Promote a version, or deploy a model."
                )
            records.append(
                Move(version=version.id, action="roll back", approval=self._cleared(version), reason=reason)
            )
            records += self._reselection(seen, version)
        return version

    def retire(self, number: int, reason: str = "") -> Version:
        with self._catalog.transaction() as records:
            if (version := self._version(number)) not in self.line.challengers:
                raise UserError(
                    f"Version {number} is no challenger. A champion goes when another is promoted."
                )
            records.append(Move(version=version.id, action="retire", reason=reason))
            records += self._reselection(version, self.require_live())
        return version

    def _reselection(self, leaving: Version, live: Version) -> list[Selection]:
        """Renewing moved the selection, so it follows the champion when either is a renewed model."""
        gone, stays = (self._modeling.candidate(version.body.model) for version in (leaving, live))
        follows = (gone.renewal or stays.renewal) and self._modeling.require_selected().name == gone.name
        return [Selection(stays.name)] if follows else []

    def _version(self, number: int) -> Version:
        self.require_live()
        return self.line.version(number)

    def _check(self, candidate: Candidate, challenger: bool) -> Entry[SignOff] | None:
        """Refuse a model that must not be added. Gives its approval, if it has one."""
        self.refuse_late(candidate)
        if not challenger:
            return self._signoffs.clearance(candidate)
        if not self.live:
            raise UserError(f"“{self.line.name}” has no champion to challenge. Deploy a model first.")
        if candidate.design.task.target != self.scorer.design.task.target:
            raise UserError(
                f"{candidate.label} predicts another target than the champion. Deploy it under a new name."
            )
        return self._signoffs.approval(candidate).standing

    def refuse_late(self, candidate: Candidate) -> None:
        if late := self._modeling.late_inputs(candidate):
            raise UserError(f"The model uses {listing(late)}, not known before the decision. Train it again.")

    def _cleared(self, version: Version) -> int | None:
        """The approval under which a version may go live.

        One that has been live under an approval keeps it though the project has moved on, or nobody could
        roll back in a hurry. A rejection since then still stops it.
        """
        candidate, line = self._modeling.candidate(version.body.model), self.line
        self.refuse_late(candidate)
        verdicts = self._signoffs.approval(candidate)
        if (today := verdicts.standing) and today.body.case.policy == version.body.policy:
            return today.id
        earlier = line.approvals[version.id] if version.id in line.reigned else None
        if earlier and not any(
            not s.entry.body.approved and s.entry.id > earlier for s in verdicts.signatures
        ):
            return earlier
        if self._signoffs.required:
            raise UserError(
                f"This project deploys only approved models, and version {line.number(version)} has no approval "
                f"for its cut-off. {verdicts.sentence} Have the model signed off, and if need be deploy it anew."
            )
        return None

    def _freeze(self, candidate: Candidate) -> Baseline:
        model = self._modeling.model(candidate)
        stored = stored_predictions(self._files.path(candidate.result.predictions_file), VALIDATION)
        inputs = watched(
            self._data.rows(candidate.design), model.recipe.inputs, candidate.recipe.ignores_case, (ROW,)
        )
        with connect() as db:
            scores = f'(SELECT position AS {ROW}, score AS "{SCORE_COLUMN}" FROM {stored})'
            db.run(f"CREATE TEMP TABLE seen AS FROM {inputs.sql} JOIN {scores} USING ({ROW})")
            seen = Relation("seen", inputs.columns)
            if not (candidate.renewal and candidate.renewal.levelled):
                return keep_baseline(db, self._files, seen, model.importance)
            trained = self._modeling.reference(candidate)
            return keep_baseline(db, self._files, seen, model.importance, "its newest training rows", trained)
