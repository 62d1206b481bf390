"""From a goal's model to a live one: success criteria, comments, sign-off and deployment."""

from typing import Any

from dm_lib.core.errors import UserError
from dm_lib.project.goals.goal import AnyGoal
from dm_lib.project.goals.models import Fitted, Models
from dm_lib.project.review import remark
from dm_lib.project.signoff import Approval, Signature
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.goals import Bar, GoalComment, GoalCriteria, GoalDeployment, GoalSignOff
from dm_lib.store.reviews import ApprovalRule


class Release:
    def __init__(self, goal: AnyGoal, catalog: Catalog, models: Models) -> None:
        self._goal, self._catalog, self._models = goal, catalog, models

    @property
    def bars(self) -> tuple[Bar, ...]:
        own = [entry.body for entry in self._catalog.all(GoalCriteria) if entry.body.goal == self._goal.key]
        return own[-1].bars if own else ()

    def set_bar(self, measure: str, value: float | None) -> None:
        """State the criterion on a measure, or with None withdraw it."""
        with self._catalog.transaction() as records:
            others = tuple(bar for bar in self.bars if bar.measure != measure)
            bars = others if value is None else (*others, Bar(measure, value))
            records.append(GoalCriteria(self._goal.key, bars))

    @property
    def comments(self) -> list[Entry[GoalComment]]:
        own = self._models.all
        return [entry for entry in self._catalog.all(GoalComment) if entry.body.model in own]

    def comment(self, model: Fitted, text: str) -> None:
        self._catalog.add(
            GoalComment(model.name, remark(text, "The comment is empty. Write something first."))
        )

    def sign(self, model: Fitted, approved: bool, reason: str = "") -> None:
        needed = None if approved else "Say why the model is rejected, so that it can be mended."
        reason, role = remark(reason, needed), self._catalog.actor.role
        with self._catalog.transaction() as records:
            if stale := self._models.stale(model):
                raise UserError(f"The model is out of date, so it cannot be signed off. {stale}")
            records.append(GoalSignOff(model=model.name, approved=approved, reason=reason, role=role))

    def approval(self, model: Fitted) -> Approval:
        models, void = self._models.all, self._models.stale(model)
        signed: list[Entry[Any]] = [e for e in self._catalog.all(GoalSignOff) if e.body.model in models]
        last = {entry.author: entry for entry in signed if entry.body.model == model.name}
        return Approval(
            tuple(Signature(entry, void) for entry in sorted(last.values(), key=lambda entry: -entry.id)),
            models[signed[-1].body.model].label if signed and not last else None,
        )

    def clearance(self, model: Fitted) -> int | None:
        """The approval under which the model would be deployed. Refuses if one is required and there is none."""
        approval, rule = self.approval(model), self._catalog.latest(ApprovalRule)
        if rule and rule.body.required and not approval.standing:
            raise UserError(
                f"This project deploys only approved models, and {model.label} is not. {approval.sentence} "
                "Have it signed off on the Evaluation page, or with “dm review approve”."
            )
        return approval.standing.id if approval.standing else None

    @property
    def deployment(self) -> Entry[GoalDeployment] | None:
        own = self._models.all
        return next((e for e in reversed(self._catalog.all(GoalDeployment)) if e.body.model in own), None)

    @property
    def live(self) -> Fitted | None:
        deployment = self.deployment
        return self._models.named(deployment.body.model) if deployment else None

    def require_live(self) -> Fitted:
        if not (live := self.live):
            raise UserError("No model is deployed. Deploy one on the Deployment page, or with “dm deploy”.")
        return live

    def deploy(self, model: Fitted) -> None:
        with self._catalog.transaction() as records:
            if model != self.live:
                records.append(GoalDeployment(model.name, self.clearance(model)))
