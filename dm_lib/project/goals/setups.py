"""A goal's set-up: the table, the roles of its columns, and which rows count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.params import Field, Settings, declared, suits
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Relation, Table
from dm_lib.core.words import listing
from dm_lib.prepare.population import Population, population_of
from dm_lib.profile.keys import likely_key
from dm_lib.profile.notes import noted
from dm_lib.project.building import Building
from dm_lib.project.goals.goal import AnyGoal, Described
from dm_lib.project.tables import Tables
from dm_lib.report.section import Section
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.goals import GoalSetup
from dm_lib.store.records import Source
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class SetUp:
    """A stored set-up, with its table and its settings at hand."""

    id: int
    body: GoalSetup
    source: Source
    settings: Settings

    @property
    def table(self) -> str:
        return self.source.name

    @property
    def where(self) -> str:
        return self.body.population.formula if self.body.population else ""

    @property
    def roles(self) -> dict[str, str]:
        """Each column that the settings name, with the label of its field."""
        return {name: field.param.label for field, names in _named(self.settings) for name in names}

    @property
    def choices(self) -> tuple[object, ...]:
        """Equal for two set-ups that give a model the same input."""
        return self.body.source, self.settings, self.body.population


class Setups:
    def __init__(
        self, goal: AnyGoal, catalog: Catalog, files: Snapshots, tables: Tables, building: Building
    ) -> None:
        self._goal, self._catalog, self._files = goal, catalog, files
        self._tables, self._building = tables, building

    @property
    def current(self) -> SetUp | None:
        own = [entry.id for entry in self._catalog.all(GoalSetup) if entry.body.goal == self._goal.key]
        return self.get(own[-1]) if own else None

    def require(self) -> SetUp:
        if not (current := self.current):
            raise UserError("The goal is not set up yet. Do that on the Data page, or run “dm mine”.")
        return current

    def get(self, id: int) -> SetUp:
        body = self._catalog.get(GoalSetup, id).body
        source = self._catalog.get(Source, body.source).body
        return SetUp(id, body, source, msgspec.convert(body.settings, self._goal.setup))

    def stale(self, setup: SetUp) -> str | None:
        """Why the set-up no longer describes the data, if so."""
        latest = self._tables.source(setup.table)
        newer = self._building.outdated(latest.body) or [setup.table] * (latest.id != setup.body.source)
        return f"There is a newer version of {listing(newer)}." if newer else None

    def suggest(self, table: str, given: Mapping[str, Any] = {}, without: Sequence[str] = ()) -> Settings:
        """Settings that suit a table `without` some columns, apart from those `given`. It gets a profile."""
        self._tables.describe(table)
        source, profile = self._tables.source(table).body, self._tables.profile(table)
        assert profile
        notes = self._tables.annotations(source.name).by_column
        left_out = self._outcomes(source).union(profile.column(name).name for name in without)
        columns = tuple(noted(c, notes.get(c.name)) for c in profile.columns if c.name not in left_out)
        given = _spelled(self._goal.setup, given, Relation("", source.table.columns))
        described = Described(profile.rows, columns, likely_key(columns))
        suggested: Settings = replace(self._goal.suggest(described, given), **given)
        return suggested

    def set_up(self, table: str, settings: Settings, where: str = "", progress: Progress = silent) -> SetUp:
        """Check the settings against the latest version of the table, and store them."""
        source = self._latest(table)
        rows = self._files.table(source.body.table)
        settings = replace(settings, **_spelled(type(settings), msgspec.structs.asdict(settings), rows))
        population = population_of(where, rows, None)
        used = [name for _, names in _named(settings) for name in names]
        used += [column.name for column in population.inputs] if population else []
        if late := sorted(self._outcomes(source.body).intersection(used)):
            raise UserError(
                f"New rows will not have {listing(late)}, which came later. Choose other columns."
            )
        if (known := self.current) and known.choices == (source.id, settings, population):
            return known
        with connect() as db, self._files.scratch() as folder:
            progress(0, "Checking the rows")
            rows = passing(db, rows, population, folder)
            if not rows.rows:
                raise no_rows(source.body.name, population)
            prepared = self._goal.prepare(db, rows, settings, part(progress, 0.1, 1))
        record = GoalSetup(
            goal=self._goal.key,
            source=source.id,
            settings=msgspec.to_builtins(settings),
            population=population,
            rows=rows.rows,
            prepared_file=self._files.save("designs", prepared),
        )
        return self.get(self._catalog.add(record).id)

    def refreshed(self, progress: Progress = silent) -> SetUp:
        """The current set-up, on the latest version of its table."""
        current = self.require()
        return self.set_up(current.table, current.settings, current.where, progress)

    def preparation(self, setup: SetUp) -> Section:
        prepared = self._files.load(setup.body.prepared_file, self._goal.prepared)
        return self._goal.preparation(setup.settings, prepared)

    def _latest(self, table: str) -> Entry[Source]:
        source = self._tables.source(table)
        definition = source.body.build.dataset if source.body.build else None
        outdated = definition and self._building.outdated(source.body)
        return self._building.build(table, definition) if definition and outdated else source

    def _outcomes(self, source: Source) -> frozenset[str]:
        return self._building.lineage(source).outcomes


def passing(db: Db, rows: Table, population: Population | None, folder: Path) -> Table:
    """The rows that pass the filter, in order."""
    if not population:
        return rows
    return Table.write(db, rows.where(population.holds(rows)).query, folder / "passing.parquet", rows.columns)


def no_rows(name: str, population: Population | None) -> UserError:
    if population:
        return UserError(f"No row of “{name}” passes the filter “{population.formula}”. Check the filter.")
    return UserError(f"“{name}” has no rows. Load some.")


def _column_fields(kind: type[Settings]) -> list[Field]:
    return [field for field in declared(kind) if (field.param.pick or "").endswith("column")]


def _named(settings: Settings) -> list[tuple[Field, tuple[str, ...]]]:
    """The fields that name columns and matter as the others stand, each with its names."""
    found = []
    for field in _column_fields(type(settings)):
        value, when = getattr(settings, field.name), field.param.when
        if value and (not when or getattr(settings, when[0]) in when[1:]):
            found.append((field, value if field.many else (value,)))
    return found


def _spelled(kind: type[Settings], values: Mapping[str, Any], rows: Relation) -> dict[str, Any]:
    """The values, with each column's name as the table spells it. Refuses one that is absent or unsuited."""

    def checked(field: Field, name: str) -> str:
        column = rows.column(name)
        if not suits(field.param.pick or "column", column.type):
            raise UserError(
                f"“{field.param.label}” needs a {field.param.pick}, and “{column.name}” has the type "
                f"{column.type}. Choose another, or set its type when you import the file."
            )
        return column.name

    spelled = dict(values)
    for field in _column_fields(kind):
        if value := values.get(field.name):
            names = tuple(dict.fromkeys(checked(field, name) for name in (value if field.many else [value])))
            spelled[field.name] = names if field.many else names[0]
    return spelled
