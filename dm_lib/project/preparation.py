"""Data preparation: the recipe and its versions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import cast

from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.table import Relation
from dm_lib.core.versions import before_last
from dm_lib.prepare.editing import covers, inserted, without_excluding
from dm_lib.prepare.export import Layout
from dm_lib.prepare.preview import Distribution, Preview, distributions, preview
from dm_lib.prepare.recipe import refuse_mistyped
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.prepare.registry import AnyStep
from dm_lib.prepare.remedies import remedy
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.suggest import suggest
from dm_lib.profile.notes import noted
from dm_lib.project.business import Business
from dm_lib.project.data import Data
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Answer, Design, Recipe

# Safe to remember between clicks, since a relation names immutable files.
_preview = lru_cache(maxsize=32)(preview)
_distributions = lru_cache(maxsize=32)(distributions)


class Preparation:
    def __init__(self, catalog: Catalog, business: Business, tables: Tables, data: Data) -> None:
        self._catalog, self._business, self._tables, self._data = catalog, business, tables, data

    @property
    def versions(self) -> list[Entry[Recipe]]:
        return self._catalog.all(Recipe)

    @property
    def recipe(self) -> Entry[Recipe] | None:
        return self._catalog.latest(Recipe)

    @property
    def previous(self) -> Recipe | None:
        """The version that undoing would bring back."""
        earlier = before_last(entry.body for entry in self.versions)
        return earlier if earlier and earlier.design == self._data.require_design().id else None

    @property
    def stale(self) -> str | None:
        if self.recipe and self.recipe.body.design != self._data.require_design().id:
            return "The data, the target or the split has changed since the recipe was saved."
        return None

    @property
    def suggesting(self) -> bool:
        """Whether `steps` is a suggestion that nobody has accepted yet."""
        return not self.recipe or bool(self.stale and not self.recipe.body.edited)

    @property
    def steps(self) -> tuple[AnyStep, ...]:
        """What the user is looking at: the recipe, or a suggestion in its place."""
        return self.recipe.body.steps if self.recipe and not self.suggesting else self.suggestion()

    @property
    def realised_column(self) -> str | None:
        economics = self._business.brief.economics
        return economics.realised_column if economics else None

    @property
    def answers(self) -> dict[str, Entry[Answer]]:
        """For each column that was asked about, the last word on whether it is known before the decision."""
        return {entry.body.column: entry for entry in self._catalog.all(Answer)}

    def predictors(self, design: Design) -> Relation:
        return self._data.predictors(design, self.realised_column)

    def roles(self, table: str) -> dict[str, str]:
        """What each column is for, if the target is in this table."""
        if not (design := self._data.design_of(table)):
            return {}
        excluded = [
            name for step in self.steps if isinstance(step, Exclude) and step.enabled for name in step.columns
        ]
        special = {self.realised_column: "value", design.settings.time: "time", design.key: "key"}
        special[design.settings.weight] = "weight"
        special |= dict.fromkeys(self._data.outcomes(design.source), "outcome")
        roles = dict.fromkeys(self.predictors(design).names, "input") | dict.fromkeys(excluded, "excluded")
        return roles | {name: role for name, role in special.items() if name} | {design.task.target: "target"}

    def suggestion(self, without: Sequence[str] = ()) -> tuple[AnyStep, ...]:
        design = self._data.require_design().body
        names, notes = set(self.predictors(design).names), self._tables.annotations(design.name).by_column
        late = [name for name, answer in self.answers.items() if name in names and not answer.body.known]
        wanted = names.difference(late, without)
        columns = [
            noted(c, notes.get(c.name))
            for c in self._data.training_profile(design).columns
            if c.name in wanted
        ]
        return (
            *map(_not_known, late),
            *suggest(columns, self._data.study(design).leaks, [n for n, note in notes.items() if note.order]),
        )

    def remedies(self) -> list[tuple[Finding, AnyStep]]:
        """Each finding on the training rows that a step would mend, unless the recipe has dealt with it."""
        design = self._data.require_design().body
        described, steps = self._data.training_profile(design), self.steps
        roles, found = self.roles(design.name), []
        for finding in (*self._data.study(design).findings, *described.findings):
            if finding.column and roles.get(finding.column) == "input":
                step = cast("AnyStep | None", remedy(finding, described.column(finding.column)))
                if step and not any(covers(other, step) for other in steps):
                    found.append((finding, step))
        return found

    def preview(self, steps: Sequence[AnyStep]) -> Preview:
        return _preview(tuple(steps), *self._sample())

    def distributions(
        self, steps: Sequence[AnyStep], before: str | None, after: str | None
    ) -> list[Distribution | None]:
        return _distributions(tuple(steps), *self._sample(), before, after)

    def check(self, steps: Sequence[AnyStep]) -> None:
        """Refuse typed steps that cannot be fitted, or that name a column which is nowhere."""
        rows = self._data.rows(self._data.require_design().body)
        refuse_mistyped(steps, (step.unknown for step in self.preview(steps).steps), rows)

    def save(self, steps: Sequence[AnyStep], edited: bool = True, layout: Layout | None = None) -> None:
        """Make these steps the recipe, unless somebody has saved another since this one was read."""
        design, seen = self._data.require_design(), self.recipe
        with self._catalog.transaction() as records:
            if self.recipe != seen:
                raise UserError("Somebody else has just changed the recipe. Look at it, then edit it again.")
            recipe = Recipe(
                design.id, tuple(steps), edited, layout or (seen.body.layout if seen else Layout())
            )
            if not seen or seen.body != recipe:
                records.append(recipe)

    def add(self, step: AnyStep) -> None:
        self.save(inserted(self.steps, step))

    def adopt(
        self, exclude: Sequence[str] = (), keep: Sequence[str] = (), file: RecipeFile | None = None
    ) -> None:
        """Save a recipe with nobody at the page: the file's, one edited for this target, or the suggestion.

        Columns in `exclude` are left out as well, and those in `keep` are let back in.
        """
        design = self._data.require_design().body
        rows = self._data.rows(design)
        unwanted, kept = ([rows.column(name).name for name in names] for names in (exclude, keep))
        same_task = [
            r.body for r in self.versions if self._catalog.get(Design, r.body.design).body.task == design.task
        ]
        given = file.steps if file else None
        if given is None and same_task and same_task[-1].edited:
            given = same_task[-1].steps
        steps = list(self.suggestion(without=unwanted) if given is None else given)
        if unwanted and (step := Exclude(tuple(unwanted), reason="Excluded on request.")) not in steps:
            steps.insert(0, step)
        steps = without_excluding(steps, kept)
        if given is not None:
            self.check(steps)
        self.save(steps, edited=given is not None, layout=file.layout if file else None)

    def answer(self, column: str, known: bool) -> None:
        """Record whether a column is known before the decision. One that is not leaves the recipe."""
        with self._catalog.transaction() as records:
            records.append(Answer(column, known))
            if self.recipe and not known:
                recipe = self.recipe.body
                records.append(replace(recipe, steps=inserted(recipe.steps, _not_known(column))))

    def _sample(self) -> tuple[Relation, tuple[str, ...]]:
        """The rows of a preview, and the classes of their outcome."""
        design = self._data.require_design().body
        return Relation(self._data.sample(design).sql, self.predictors(design).columns), design.task.classes


def _not_known(column: str) -> Exclude:
    return Exclude((column,), reason="It is not known before the decision.")
