"""New rows for a goal's model: reading them as its training rows were read, and writing what it makes of them."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.output import check_destination, holds_text, write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Column, Relation, Table, fold
from dm_lib.core.words import count, listing
from dm_lib.model.codes import respelled, respellings
from dm_lib.model.scored import kept_name
from dm_lib.monitor.drift import Drift, measure
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.verdict import broken_columns
from dm_lib.monitor.watching import watched
from dm_lib.prepare.recipe import conform
from dm_lib.project.building import Building
from dm_lib.project.goals.goal import AnyGoal
from dm_lib.project.goals.models import Fitted, Models
from dm_lib.project.goals.registry import POOLING
from dm_lib.project.goals.setups import no_rows, passing
from dm_lib.project.intake import Delivery, Intake, Schema, take_in
from dm_lib.project.tables import Tables
from dm_lib.store.snapshots import Snapshots

_ROWS_CHECKED = 20_000


@dataclass(frozen=True)
class Written:
    rows: int
    remarks: tuple[str, ...]


class Scoring:
    def __init__(
        self, goal: AnyGoal, files: Snapshots, tables: Tables, building: Building, models: Models
    ) -> None:
        self._goal, self._files, self._tables = goal, files, tables
        self._building, self._models = building, models

    def schema(self, model: Fitted) -> Schema:
        source, population = model.setup.source, model.setup.body.population
        table = Relation("", source.table.columns)
        needed = [*self._goal.inputs(self._models.mined(model))]
        needed += [column.name for column in population.inputs] if population else []
        return Schema(
            self._building.lineage(source),
            self._building.imported(source),
            target="",
            inputs=tuple(map(table.column, dict.fromkeys(needed))),
            optional=tuple(model.setup.roles),
            pooled=self._goal.key in POOLING,
        )

    def take_in(self, db: Db, model: Fitted, delivery: Delivery, folder: Path, progress: Progress) -> Intake:
        """The rows, with training's spelling of their columns' names and of the levels of watched inputs."""
        schema = self.schema(model)
        intake = take_in(db, schema, delivery, folder, self._tables, progress)
        rows = intake.rows
        if not rows.rows:
            raise no_rows(delivery.name, None)
        if not any(map(rows.find, model.setup.roles)):
            raise intake.refusal or UserError(
                f"“{delivery.name}” has none of {listing(model.setup.roles)}. Check that it is the right file."
            )
        if not intake.refusal:
            conform(rows, schema.inputs)  # refuses a column of another type
        names = {fold(column.name): column.name for column in model.setup.source.table.columns}
        columns = tuple(Column(names.get(fold(c.name), c.name), c.type) for c in rows.columns)
        renamed = Relation(conform(rows, columns).sql, columns)
        changes = _respellings(db, self._models.reference(model), renamed)
        if changes or columns != rows.columns:
            query = respelled(renamed, changes) if changes else renamed.query
            rows = Table.write(db, query, folder / "respelled.parquet", columns)
        return replace(intake, rows=rows)

    def drift(self, db: Db, model: Fitted, rows: Relation) -> Drift | None:
        """How the watched inputs differ from training, if the goal watches any."""
        if not (reference := self._models.reference(model)):
            return None
        inputs = tuple(Column(column.name, column.type) for column in reference.columns)
        if not any(rows.find(column.name) for column in inputs):
            return None
        dates = tuple(filter(None, map(rows.find, reference.dates)))
        return measure(db, reference, watched(rows, inputs + dates, ignore_case=False), None)

    def score_file(
        self, model: Fitted, delivery: Delivery, out: Path, progress: Progress = silent
    ) -> Written:
        check_destination(out, *delivery.files)
        population = model.setup.body.population
        with connect() as db, self._files.scratch() as folder, self._files.scratch() as place:
            intake = self.take_in(db, model, delivery, folder, part(progress, 0, 0.4))
            if intake.refusal:
                raise intake.refusal
            rows = passing(db, intake.rows, population, folder)
            if not rows.rows:
                raise no_rows(delivery.name, population)
            remarks = [*intake.remarks, *self._feed_faults(db, model, rows)]
            output = self._goal.score(db, self._models.mined(model), rows, place, part(progress, 0.4, 0.9))
            progress(0.9, "Writing the file")
            result = output.rows
            if population and rows.rows < intake.rows.rows:
                fate = "left blank" if output.beside else "left out"
                failed = count(intake.rows.rows - rows.rows, "row")
                remarks.append(f"The filter “{population.formula}” turned away {failed}, {fate}.")
                result = (
                    _spread(result, intake.rows, population.holds(intake.rows)) if output.beside else result
                )
            if output.beside:
                result = _beside(intake.spelled if holds_text(out) else intake.typed, result)
            return Written(write_rows(result, out, db), (*remarks, *output.remarks))

    def _feed_faults(self, db: Db, model: Fitted, rows: Table) -> list[str]:
        """Signs that a column arrives in other units, empty or recoded, judged on the first rows."""
        drift = self.drift(db, model, Relation(f"(FROM {rows.sql} LIMIT {_ROWS_CHECKED})", rows.columns))
        broken = broken_columns(drift) if drift else []
        return [f"Check “{column.name}” before using this file: {column.change}." for column in broken]


def _respellings(db: Db, reference: Reference | None, rows: Relation) -> dict[str, dict[str, str]]:
    """For each column that needs it, training's levels by the tidy form in which they now come."""
    if not reference:
        return {}
    changes = respellings(db, reference.levels, rows)
    for name, levels in reference.levels.items():
        if levels and (column := rows.find(name)) and column.type == "text":
            forms = Counter(map(fold, levels))
            usual = {fold(level): level for level in levels if forms[fold(level)] == 1}
            seen = db.rows(f"SELECT DISTINCT {column.sql} FROM {rows.sql} WHERE {column.sql} NOTNULL")
            if found := {fold(v): usual[fold(v)] for (v,) in seen if usual.get(fold(v), v) != v}:
                changes[name] = found | changes.get(name, {})
    return changes


def _spread(outputs: Relation, rows: Table, passes: str) -> Relation:
    """The outputs of the rows that pass, with an empty row for each that does not."""
    places = f"(SELECT {ROW} FROM {rows.sql} WHERE {passes})"
    filled = f"(FROM {places} POSITIONAL JOIN ({outputs.query}))"
    every = f"(SELECT {ROW} FROM {rows.sql})"
    return Relation(f"(FROM {every} LEFT JOIN {filled} USING ({ROW}) ORDER BY {ROW})", outputs.columns)


def _beside(given: Relation, outputs: Relation) -> Relation:
    """The outputs keep their names, so that a program finds them. A column of the user's gives way."""
    own = tuple(Column(kept_name(c.name, given.names, outputs.names), c.type) for c in given.columns)
    names = ", ".join(sql.name(column.name) for column in own)
    joined = f"(FROM ({given.query}) AS given({names}) POSITIONAL JOIN ({outputs.query}))"
    return Relation(joined, own + outputs.columns)
