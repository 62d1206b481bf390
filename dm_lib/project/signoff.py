"""Sign-off: approval or rejection of exactly one case, and the rule that deployment needs it."""

from dataclasses import dataclass
from typing import Literal

from dm_lib.core.errors import UserError
from dm_lib.core.words import series
from dm_lib.evaluate.measures import MEASURES, Skill, leading
from dm_lib.evaluate.policy import judge_policy
from dm_lib.project.evaluation import Evaluation
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.review import remark
from dm_lib.report.later import later_warning
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.reviews import ApprovalRule, Case, Promise, SignOff

State = Literal["unsigned", "approved", "rejected", "void"]


@dataclass(frozen=True)
class Signature:
    entry: Entry[SignOff]
    void: str | None
    """Why it no longer holds, if so."""


@dataclass(frozen=True)
class Approval:
    """Each person's last word on a model, the latest first."""

    signatures: tuple[Signature, ...]
    elsewhere: str | None
    """Another model that was signed off last, if any."""

    @property
    def deciding(self) -> Signature | None:
        """A rejection that holds outweighs any approval, so that nobody can be signed over."""
        return min(
            self.signatures, key=lambda s: (bool(s.void), not s.void and s.entry.body.approved), default=None
        )

    @property
    def state(self) -> State:
        if not (deciding := self.deciding):
            return "unsigned"
        return "void" if deciding.void else "approved" if deciding.entry.body.approved else "rejected"

    @property
    def standing(self) -> Entry[SignOff] | None:
        """The approval that holds, if one does."""
        return self.deciding.entry if self.deciding and self.state == "approved" else None

    @property
    def sentence(self) -> str:
        if not (deciding := self.deciding):
            other = f" The sign-off on {self.elsewhere} does not carry over." if self.elsewhere else ""
            return f"Nobody has signed off on this model.{other}"
        author, body = deciding.entry.author, deciding.entry.body
        if deciding.void:
            return f"The {'approval' if body.approved else 'rejection'} by {author} is void. {deciding.void}"
        alike = [
            s.entry.author for s in self.signatures if not s.void and s.entry.body.approved == body.approved
        ]
        return f"{self.state.capitalize()} by {series(alike)}."


class SignOffs:
    def __init__(self, catalog: Catalog, modeling: Modeling, evaluation: Evaluation) -> None:
        self._catalog, self._modeling, self._evaluation = catalog, modeling, evaluation

    @property
    def required(self) -> bool:
        """Whether only an approved model can be deployed."""
        rule = self._catalog.latest(ApprovalRule)
        return bool(rule and rule.body.required)

    def require(self, required: bool) -> None:
        with self._catalog.transaction() as records:
            if required != self.required:
                records.append(ApprovalRule(required))

    def case(self, candidate: Candidate) -> Case:
        """What deploying the model now would put into effect, and promise."""
        policy = self._evaluation.policy(candidate)
        outcome = judge_policy(policy, self._evaluation.evidence(candidate))
        # Rounded, since a sum over several threads can differ in its last digits.
        profit = None if outcome.profit is None else round(outcome.profit, 2)
        opened = self._evaluation.is_open(candidate)
        return Case(
            model=candidate.name,
            policy=policy,
            on_holdout=opened,
            promise=Promise(round(outcome.depth, 6), round(outcome.contacts), round(outcome.gain, 6), profit),
            lasting=(opened and candidate.design.settings.by_time) or not later_warning(candidate.result),
            skill=promised(candidate),
            questions=tuple(self._modeling.open_questions(candidate)),
        )

    def sign(self, seen: Case, approved: bool, reason: str = "") -> None:
        """Approve or reject the case that was `seen`, unless it has changed since."""
        reason = remark(
            reason, None if approved else "Say why the model is rejected, so that it can be mended."
        )
        with self._catalog.transaction() as records:
            candidate = self._modeling.candidate(seen.model)
            if stale := self._modeling.stale(candidate):
                raise UserError(f"{candidate.label} is out of date, so it cannot be signed off. {stale}")
            if self.case(candidate) != seen:
                raise UserError(
                    "The figures changed while you were reading, so nothing was signed. Read them again, then sign."
                )
            records.append(
                SignOff(case=seen, approved=approved, reason=reason, role=self._catalog.actor.role)
            )

    def approval(self, candidate: Candidate) -> Approval:
        own = [entry for entry in self._catalog.all(SignOff) if entry.body.case.model == candidate.name]
        last = sorted({entry.author: entry for entry in own}.values(), key=lambda entry: -entry.id)
        latest = None if own or candidate.renewal else self._catalog.latest(SignOff)
        return Approval(
            tuple(Signature(entry, self._void(entry.body.case, candidate)) for entry in last),
            self._modeling.candidate(latest.body.case.model).label if latest else None,
        )

    def clearance(self, candidate: Candidate) -> Entry[SignOff] | None:
        """The approval under which the model would be deployed. Refuses if one is required and there is none."""
        approval = self.approval(candidate)
        if self.required and not approval.standing:
            raise UserError(
                f"This project deploys only approved models, and {candidate.label} is not. {approval.sentence} "
                "Have it signed off on the Evaluation page, or with “dm review approve”."
            )
        return approval.standing

    def _void(self, signed: Case, candidate: Candidate) -> str | None:
        if stale := self._modeling.stale(candidate):
            return stale
        if self._evaluation.economics != signed.policy.economics:
            return "The economics have changed since it was signed."
        if self._evaluation.policy(candidate) != signed.policy:
            return "The cut-off has changed since it was signed."
        return None


def promised(candidate: Candidate) -> Skill:
    """The figures on later rows, if they are the worse ones. Better ones are no promise, but luck."""
    later, usual, code = candidate.result.later, candidate.result.validation, leading(candidate.design.task)
    return later if later and MEASURES[code].merit(later[code] - usual[code]) < 0 else usual
