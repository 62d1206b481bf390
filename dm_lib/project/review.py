"""What people write about a project: comments, the decision after the process review, and the plans."""

from typing import TypeVar

from dm_lib.core.errors import UserError
from dm_lib.plan.merge import merged
from dm_lib.project.modeling import Candidate
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Run
from dm_lib.store.reviews import Comment, Decision, Plan, Step

P = TypeVar("P", bound=Plan)

LONGEST_REMARK = 5000


class Review:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @property
    def comments(self) -> list[Entry[Comment]]:
        return self._catalog.all(Comment)

    def comment(self, candidate: Candidate, text: str) -> None:
        self._catalog.add(
            Comment(candidate.name, remark(text, "The comment is empty. Write something first."))
        )

    @property
    def decision(self) -> Entry[Decision] | None:
        """The decision that stands. New models call for a new one, unless the project was stopped."""
        decision, run = self._catalog.latest(Decision), self._catalog.latest(Run)
        return (
            decision if decision and run and (decision.id > run.id or decision.body.step == "stop") else None
        )

    def decide(self, candidate: Candidate, step: Step, reason: str = "") -> None:
        needed = None if step == "deploy" else "Give the reason, so that others know what to do."
        self._catalog.add(Decision(candidate.name, step, remark(reason, needed)))

    def plan(self, kind: type[P]) -> P | None:
        latest = self._catalog.latest(kind)
        return latest.body if latest else None

    def save(self, plan: P, seen: P | None = None) -> None:
        """Save a plan, as edited from the one that was `seen`. What others saved since then stays."""
        with self._catalog.transaction() as records:
            stored = self.plan(type(plan))
            if (result := merged(stored, seen, plan) if stored and seen else plan) != stored:
                records.append(result)


def remark(text: str, if_empty: str | None) -> str:
    """Somebody's words, fit to store. `if_empty` is the refusal for none, unless none will do."""
    if len(text := text.strip()) > LONGEST_REMARK:
        raise UserError(f"The text has {len(text):,} characters. Shorten it to {LONGEST_REMARK:,}.")
    if if_empty and not text:
        raise UserError(if_empty)
    return text
