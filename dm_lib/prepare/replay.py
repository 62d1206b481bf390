"""Replaying the table steps behind a model's input on fresh source tables."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import astuple, replace

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.expr import reads
from dm_lib.core.formula.parser import condition
from dm_lib.core.table import Column, Relation, fold
from dm_lib.prepare.dataset import Dataset, Effect, run_step
from dm_lib.prepare.table_step import Setting
from dm_lib.prepare.tables.formula import Compute, KeepRows
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.join import Join
from dm_lib.prepare.tables.outcome import Outcome
from dm_lib.prepare.tables.registry import AnyTableStep
from dm_lib.prepare.tables.snapshot import Snapshot

Link = tuple[int, AnyTableStep, Effect]


@dataclass(frozen=True)
class Lineage:
    """How a table came about. An imported one has no dataset."""

    name: str
    columns: tuple[Column, ...]
    dataset: Dataset | None = None
    effects: tuple[Effect, ...] = ()
    parents: Mapping[str, "Lineage"] = field(default_factory=dict)

    @property
    def root(self) -> "Lineage":
        """The imported table that the chain of base tables starts from."""
        return self.parents[self.dataset.base].root if self.dataset else self

    def chain(self) -> list[Link]:
        """The steps that replay, from the root to here, each with its position in its own dataset."""
        if not self.dataset:
            return []
        own = enumerate(zip(self.dataset.steps, self.effects, strict=True))
        replayed = [(n, step, effect) for n, (step, effect) in own if step.enabled and step.replays]
        return self.parents[self.dataset.base].chain() + replayed

    def family(self) -> Iterator["Lineage"]:
        """This table and every table behind it."""
        yield self
        for parent in self.parents.values():
            yield from parent.family()

    @property
    def by_name(self) -> dict[str, "Lineage"]:
        return {each.name: each for each in self.family()}

    @property
    def dated(self) -> bool:
        """Whether any step behind this table looks back from a cut-off date."""
        return any(
            isinstance(step, Snapshot | History) for each in self.family() for _, step, _ in each.chain()
        )

    @property
    def outcomes(self) -> frozenset[str]:
        """The columns that describe what happened after the cut-off, or were computed from such a column."""
        late = {name for parent in self.parents.values() for name in parent.outcomes}
        for step, effect in zip(self.dataset.steps if self.dataset else (), self.effects, strict=True):
            said = _mentions(step)
            uses_late = any(re.search(rf"(?<![\w.]){re.escape(fold(name))}(?![\w.])", said) for name in late)
            if isinstance(step, Outcome) or (
                isinstance(step, Compute) and (uses_late or not step.at_scoring)
            ):
                late.update(effect.added)
        return frozenset(late)

    def plan(self, target: str, wanted: Iterable[str]) -> list[Link]:
        """The steps of the chain that the wanted columns rest on. None of them builds the target."""
        needed: list[Link] = []
        # A later step needs a column if its settings mention it. Thinking so wrongly costs only time.
        names, mentioned = {fold(name) for name in wanted}, ""
        for link in reversed(self.chain()):
            _, step, effect = link
            if isinstance(step, KeepRows) and _reads(step, self.columns, target):
                continue
            if isinstance(step, Join | History | Compute) and not getattr(step, "multiply", False):
                made = {fold(name) for name in ([step.name] if isinstance(step, Compute) else effect.added)}
                if not any(name in names or name in mentioned for name in made - {fold(target)}):
                    continue
            needed.insert(0, link)
            mentioned += _mentions(step)
        return needed


def regroups(links: Sequence[Link]) -> bool:
    """Whether these steps give rows that are something other than the rows they start from."""
    return any(effect.added and not step.keeps_rows for _, step, effect in links)


def replay(
    db: Db,
    lineage: Lineage,
    links: list[Link],
    imported: Callable[[str], Relation],
    as_of: date | None,
    pooled: bool = False,
) -> tuple[Relation, tuple[str, ...]]:
    """The rows that a plan's steps make from the `imported` tables, which carry ROW; and their warnings."""
    warnings: list[str] = []
    known = lineage.by_name

    def table(name: str) -> Relation:
        return run(known[name], known[name].chain())

    def run(built: Lineage, links: list[Link]) -> Relation:
        rows = imported(built.root.name)
        for position, step, _ in links:
            applied = run_step(position, step, rows, Setting(db, table, scoring=True, as_of=as_of))
            rows = applied.rows
            warnings.extend(applied.warnings)
        return rows

    if not (pooled or regroups(links)):
        # The rows are the user's own, and each is owed a score.
        dropping = [step for _, step, _ in links if not step.keeps_rows]
        warnings += [f"Every row is scored, so this step was not replayed: {s.describe()}." for s in dropping]
        links = [link for link in links if link[1].keeps_rows]
    return run(lineage, links), tuple(dict.fromkeys(warnings))


def _reads(step: KeepRows, columns: Sequence[Column], name: str) -> bool:
    with suppress(UserError):  # its columns did not last to the end
        return name in reads(condition(step.condition, columns))
    return False


def _mentions(step: AnyTableStep) -> str:
    """All the text in a step's settings, in which any column that it reads is named."""
    return " ".join(_words(astuple(replace(step, reason="")))).lower().replace("]]", "]") + " "


def _words(settings: object) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, tuple):
        for each in settings:
            yield from _words(each)
