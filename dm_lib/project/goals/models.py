"""A goal's models: fitting, selecting and naming them, and the sections that describe one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import msgspec

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.params import Settings
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Table, fold
from dm_lib.monitor.reference import Reference, freeze
from dm_lib.project.goals.goal import AnyGoal, AnyMined, Mined
from dm_lib.project.goals.setups import SetUp, Setups, passing
from dm_lib.report.section import Section
from dm_lib.store.catalog import Catalog
from dm_lib.store.goals import (
    GoalBatch,
    GoalModel,
    GoalNames,
    GoalRepeat,
    GoalSelection,
    GoalSetup,
    KeptTable,
)
from dm_lib.store.snapshots import Snapshots

JOINT = "-model-"  # between the goal and the number in a name; “rules-1” is a predictive model’s
LONGEST_NAME = 60


@dataclass(frozen=True)
class Fitted:
    """A model's record, with the set-up that it was fitted on."""

    id: int
    body: GoalModel
    setup: SetUp

    @property
    def name(self) -> str:
        return self.body.name

    @property
    def label(self) -> str:
        return label(self.body)

    @property
    def heading(self) -> str:
        """The label, to start a sentence or a row."""
        return f"M{self.label[1:]}"


def label(model: GoalModel) -> str:
    return f"model {model.name.rpartition(JOINT)[2]} ({model.title})"


class Models:
    def __init__(self, goal: AnyGoal, catalog: Catalog, files: Snapshots, setups: Setups) -> None:
        self._goal, self._catalog, self._files, self._setups = goal, catalog, files, setups

    @property
    def all(self) -> dict[str, Fitted]:
        """By name, oldest first."""
        return {
            entry.body.name: Fitted(entry.id, entry.body, self._setups.get(entry.body.setup))
            for entry in self._catalog.all(GoalModel)
            if self._catalog.get(GoalSetup, entry.body.setup).body.goal == self._goal.key
        }

    def named(self, name: str) -> Fitted:
        if found := self.all.get(name):
            return found
        raise unknown("model", name, self.all)

    @property
    def selected(self) -> Fitted | None:
        """The latest model, unless another has been selected since."""
        own = self.all
        chosen = {model.id: model for model in own.values()}
        chosen |= {e.id: own[e.body.model] for e in self._catalog.all(GoalSelection) if e.body.model in own}
        return chosen[max(chosen)] if chosen else None

    def require(self, name: str | None = None) -> Fitted:
        """The named model, or else the selected one."""
        if not (found := self.named(name) if name else self.selected):
            raise UserError("The goal has no model yet. Fit one on the Modeling page, or with “dm mine”.")
        return found

    def select(self, model: Fitted) -> None:
        if model != self.selected:
            self._catalog.add(GoalSelection(model.name))

    def stale(self, model: Fitted) -> str | None:
        """Why the model no longer stands for the project's data and set-up, if so."""
        changed = model.setup.choices != self._setups.require().choices
        return self._setups.stale(model.setup) or ("The set-up has changed." if changed else None)

    def method(self, model: Fitted) -> Settings:
        found: Settings = msgspec.convert(model.body.method, self._goal.method)
        return found

    def fit(self, method: Settings, progress: Progress = silent) -> Fitted:
        """Fit and select a model. The same rows and settings give the model that they gave before."""
        setup = self._setups.refreshed(part(progress, 0, 0.05))
        for model in self.all.values():
            if (model.setup.choices, self.method(model)) == (setup.choices, method):
                self.select(model)
                return model
        with connect() as db, self._files.scratch() as folder, self._files.scratch() as place:
            rows = passing(db, self._files.table(setup.source.table), setup.body.population, folder)
            fit = self._goal.fit(db, rows, setup.settings, method, place, part(progress, 0.05, 0.95))
            progress(0.95, "Storing the model")
            names = tuple(self._goal.names(fit.model))
            reference = self._freeze(
                db, rows, Mined(setup.settings, method, fit.model, fit.assessment, names)
            )
            tables = {
                name: KeptTable(self._files.keep_table("models", kept.table), kept.private)
                for name, kept in fit.tables.items()
            }
        record = GoalModel(
            setup=setup.id,
            name="",
            title=fit.title,
            method=msgspec.to_builtins(method),
            model_file=self._files.save("models", fit.model),
            assessment_file=self._files.save("models", fit.assessment),
            measures={name: _finite(value) for name, value in fit.measures.items()},
            tables=tables,
            reference_file=self._files.save("models", reference) if reference else None,
        )
        with self._catalog.transaction() as records:
            name = f"{self._goal.key}{JOINT}{len(self.all) + 1}"
            records.append(msgspec.structs.replace(record, name=name))
        return self.named(name)

    def mined(self, model: Fitted) -> AnyMined:
        """The model as its goal's own methods take it."""
        plain = self._files.load(model.body.model_file, self._goal.model)
        given = [entry.body.names for entry in self._catalog.all(GoalNames) if entry.body.model == model.name]
        return Mined(
            model.setup.settings,
            self.method(model),
            plain,
            self._files.load(model.body.assessment_file, self._goal.assessment),
            given[-1] if given else tuple(self._goal.names(plain)),
            lambda name: self.table(model, name),
            lambda kind: (self._files.load(file, kind) for file in self._carried_files(model)),
        )

    def _carried_files(self, model: Fitted) -> list[str]:
        loads = {
            e.id: e.body.carried_file for e in self._catalog.all(GoalBatch) if e.body.model == model.name
        }
        loads |= {e.id: loads.get(e.body.batch) for e in self._catalog.all(GoalRepeat)}
        return [file for _, file in sorted(loads.items(), reverse=True) if file]

    def table(self, model: Fitted, name: str) -> Table:
        kept = model.body.tables[name]
        if kept.private:
            self._catalog.actor.require_analyst("see rows of data")
        return Snapshots(self._files.folder).table(kept.table)  # past a reviewer's seal

    def reference(self, model: Fitted) -> Reference | None:
        file = model.body.reference_file
        return self._files.load(file, Reference) if file else None

    def rename(self, model: Fitted, names: Sequence[str]) -> None:
        """Give new names, in order, to what the model has found."""
        wanted, current = tuple(" ".join(name.split()) for name in names), self.mined(model).names
        if len(wanted) != len(current):
            raise UserError(f"The model has {len(current)} names, not {len(wanted)}. Give one for each.")
        for n, name in enumerate(wanted):
            if name != current[n] and not 0 < len(name) <= LONGEST_NAME:
                raise UserError(f"“{current[n]}” needs a name of 1 to {LONGEST_NAME} characters. Give one.")
            if fold(name) in map(fold, wanted[:n]):
                raise UserError(f"“{name}” is given twice. Make the names differ.")
        if wanted != current:
            self._catalog.add(GoalNames(model.name, wanted))

    def sections(self, model: Fitted, phase: Literal["modeling", "evaluation"]) -> Sequence[Section]:
        mined = self.mined(model)
        return _sections(_Asked(self._goal, phase, model.body.model_file, mined.names, mined))

    def _freeze(self, db: Db, rows: Table, mined: AnyMined) -> Reference | None:
        weights = self._goal.watched(mined)
        inputs = replace(rows, columns=tuple(map(rows.column, weights)))
        return freeze(db, inputs, None, weights) if weights else None


@dataclass(frozen=True)
class _Asked:
    """A model's files never change, so its sections hang on its names alone."""

    goal: AnyGoal
    phase: str
    model_file: str
    names: tuple[str, ...]
    mined: AnyMined = field(compare=False)


@lru_cache(maxsize=16)
def _sections(asked: _Asked) -> Sequence[Section]:
    return (asked.goal.modeling if asked.phase == "modeling" else asked.goal.evaluation)(asked.mined)


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
