"""Data preparation: the recipe and its versions."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation
from dm_lib.prepare.preview import Preview, preview
from dm_lib.prepare.registry import AnyStep
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.suggest import suggest
from dm_lib.project.business import Business
from dm_lib.project.data import Data
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Answer, Design, Recipe


class Preparation:
    def __init__(self, catalog: Catalog, business: Business, tables: Tables, data: Data) -> None:
        self._catalog, self._business, self._tables, self._data = catalog, business, tables, data

    @property
    def recipe(self) -> Entry[Recipe] | None:
        return self._catalog.latest(Recipe)

    @property
    def previous(self) -> Recipe | None:
        """The version that undoing would bring back. Undoing twice goes back two, not forth again."""
        trail: list[Recipe] = []
        for entry in self._catalog.all(Recipe):
            if trail[-2:-1] == [entry.body]:
                trail.pop()
            else:
                trail.append(entry.body)
        return trail[-2] if len(trail) > 1 and trail[-2].design == self._data.require_design().id else None

    @property
    def stale(self) -> str | None:
        if self.recipe and self.recipe.body.design != self._data.require_design().id:
            return "The data, the target or the split has changed since the recipe was saved."
        return None

    @property
    def realised_column(self) -> str | None:
        economics = self._business.brief.economics
        return economics.realised_column if economics else None

    @property
    def answers(self) -> dict[str, bool]:
        """For each column that was asked about, whether it is known before the decision."""
        return {entry.body.column: entry.body.known for entry in self._catalog.all(Answer)}

    def predictors(self, design: Design) -> Relation:
        return self._data.predictors(design, self.realised_column)

    def roles(self, table: str) -> dict[str, str]:
        """What each column of a source table is for, once the target is chosen."""
        design = self._data.design.body if self._data.design else None
        if not design or table not in design.sources:
            return {}
        steps = self.recipe.body.steps if self.recipe and not self.stale else self.suggestion()
        excluded = [
            name for step in steps if isinstance(step, Exclude) and step.enabled for name in step.columns
        ]
        special = {self.realised_column: "value", design.settings.time: "time", design.key: "key"}
        roles = dict.fromkeys(self.predictors(design).names, "input") | dict.fromkeys(excluded, "excluded")
        return roles | {name: role for name, role in special.items() if name} | {design.task.target: "target"}

    def suggestion(self, without: Sequence[str] = ()) -> tuple[AnyStep, ...]:
        design = self._data.require_design().body
        names, described = self.predictors(design).names, self._data.training_profile(design)
        notes = [note for name in design.dataset.sources for note in self._tables.annotations(name).notes]
        kinds = {note.column: note.kind for note in notes if note.kind}
        late = [name for name, known in self.answers.items() if name in names and not known]
        columns = [c for c in described.columns if c.name in names and c.name not in (*late, *without)]
        return (*map(_not_known, late), *suggest(columns, kinds, self._data.study(design).leaks))

    def adopt(self, exclude: Sequence[str] = (), keep: Sequence[str] = ()) -> None:
        """Save a recipe with no one at the page: the suggestion, unless one was edited for this target.

        Columns in `exclude` are left out as well, and those in `keep` are let back in.
        """
        design, recipe = self._data.require_design().body, self.recipe
        rows = self._data.rows(design)
        unwanted, kept = ([rows.column(name).name for name in names] for names in (exclude, keep))
        own = (
            recipe
            and recipe.body.edited
            and self._catalog.get(Design, recipe.body.design).body.task == design.task
        )
        steps = list(recipe.body.steps if recipe and own else self.suggestion(without=unwanted))
        if unwanted and (step := Exclude(tuple(unwanted), reason="Excluded on request.")) not in steps:
            steps.insert(0, step)
        self.save([step for each in steps for step in _keeping(each, kept)], edited=bool(own))

    def preview(self, steps: Sequence[AnyStep]) -> Preview:
        design = self._data.require_design().body
        return _preview(tuple(steps), self.predictors(design), design.counts.training)

    def save(self, steps: Sequence[AnyStep], edited: bool = True) -> None:
        """Make these steps the recipe, unless somebody has saved another since this one was read."""
        design, seen = self._data.require_design(), self.recipe
        with self._catalog.transaction() as records:
            if self.recipe != seen:
                raise UserError("Somebody else has just changed the recipe. Look at it, then edit it again.")
            recipe = Recipe(design.id, tuple(steps), edited)
            if not seen or seen.body != recipe:
                records.append(recipe)

    def answer(self, column: str, known: bool) -> None:
        """Record whether a column is known before the decision. One that is not leaves the recipe."""
        with self._catalog.transaction() as records:
            records.append(Answer(column, known))
            if self.recipe and not known:
                recipe = self.recipe.body
                records.append(Recipe(recipe.design, (_not_known(column), *recipe.steps), recipe.edited))


def _not_known(column: str) -> Exclude:
    return Exclude((column,), reason="It is not known before the decision.")


def _keeping(step: AnyStep, kept: Sequence[str]) -> list[AnyStep]:
    if not isinstance(step, Exclude):
        return [step]
    columns = tuple(name for name in step.columns if name not in kept)
    return [replace(step, columns=columns)] if columns else []


@lru_cache(maxsize=16)
def _preview(steps: tuple[AnyStep, ...], training: Relation, rows: int) -> Preview:
    """Safe to remember, since the relation names immutable files."""
    with connect() as db:
        return preview(db, steps, training, rows)
