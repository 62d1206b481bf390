"""Scoring new rows with any of the project's models."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from dm_lib.core.db import Db, connect
from dm_lib.core.output import check_destination, holds_text, write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Relation, Table
from dm_lib.core.words import percent
from dm_lib.evaluate.policy import Policy
from dm_lib.learn.split import row_weight
from dm_lib.model.codes import filter_levels, respelled, respellings
from dm_lib.model.scored import ineligible_remark
from dm_lib.monitor.drift import MIN_ROWS, measure
from dm_lib.monitor.novelty import Novelty, novelties, novelty_remarks
from dm_lib.monitor.verdict import broken_columns
from dm_lib.monitor.watching import watched
from dm_lib.prepare.population import eligible
from dm_lib.prepare.recipe import conform
from dm_lib.project.building import Building
from dm_lib.project.data import Data
from dm_lib.project.deployment import Deployments
from dm_lib.project.intake import Delivery, Intake, Schema, take_in
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.scores import Extra, Scores
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog
from dm_lib.store.records import Source
from dm_lib.store.snapshots import Snapshots

_ROWS_CHECKED = 20_000
_FAR_FEWER = 0.25  # of the share of rows that were eligible in training


@dataclass(frozen=True)
class Scored:
    """`rows` counts those that got a score."""

    rows: int
    novelties: tuple[Novelty, ...]
    remarks: tuple[str, ...]
    ineligible: int = 0


class Scoring:
    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        tables: Tables,
        building: Building,
        data: Data,
        modeling: Modeling,
        deployments: Deployments,
    ) -> None:
        self._catalog, self._files, self._tables, self._building = catalog, files, tables, building
        self._data, self._modeling, self._deployments = data, modeling, deployments

    def score_file(
        self,
        candidate: Candidate,
        delivery: Delivery,
        out: Path,
        progress: Progress = silent,
        extras: Collection[Extra] = (),
    ) -> Scored:
        """Write the rows, in order, plus the task's outputs and the extras."""
        check_destination(out, *delivery.files)
        policy = self._deployments.policy(candidate) if {"rank", "decile", "decision"} & set(extras) else None
        end = 0.2 if "reasons" in extras else 0.8
        with connect() as db, self._files.scratch() as folder:
            scores = self.score(db, candidate, delivery, folder, part(progress, 0, end), policy)
            more = [scores.standing(db, policy, extras)] if policy else []
            if "reasons" in extras:
                more.append(self.reasons(db, candidate, scores, folder, part(progress, end, 0.9)))
            summary = self.summary(db, candidate, scores)
            progress(0.9, "Writing the scores")
            given = scores.intake.spelled if holds_text(out) else scores.intake.typed
            write_rows(scores.beside(db, given, *more), out, db)
        return summary

    def score(
        self,
        db: Db,
        candidate: Candidate,
        delivery: Delivery,
        folder: Path,
        progress: Progress,
        policy: Policy | None = None,
    ) -> Scores:
        """Read and score the rows, or refuse them. Give the `policy` if they are to be ranked by it."""
        intake = self.take_in(db, candidate, delivery, folder, part(progress, 0, 0.5), policy)
        if intake.refusal:
            raise intake.refusal
        return self.scores(db, candidate, intake, part(progress, 0.5, 1))

    def scores(self, db: Db, candidate: Candidate, intake: Intake, progress: Progress) -> Scores:
        model = self._modeling.model(candidate)
        return Scores(
            intake, model, candidate.design.key, model.score(db, intake.rows, intake.rows.rows, progress)
        )

    def reasons(
        self, db: Db, candidate: Candidate, scores: Scores, folder: Path, progress: Progress
    ) -> Relation:
        sample = self._data.sample(candidate.design)
        weight = row_weight(sample, candidate.design.settings)
        return scores.reasons(db, sample, weight, folder / "reasons.parquet", progress)

    def summary(self, db: Db, candidate: Candidate, scores: Scores) -> Scored:
        """What whoever uses the scores should know about the rows."""
        rows, reference = scores.intake.rows, self._modeling.reference(candidate)
        wanted = rows.where(eligible(scores.model.population, rows))
        inputs = conform(wanted, scores.model.recipe.inputs)
        found = novelties(db, reference, inputs, candidate.recipe.ignores_case)
        remarks = [
            *scores.intake.remarks,
            *self._feed_faults(db, candidate, rows),
            *novelty_remarks(found, reference),
        ]
        remarks += [*ineligible_remark(scores.ranked), *filter(None, [self.shortfall(db, candidate, scores)])]
        return Scored(scores.eligible, found, tuple(remarks), rows.rows - scores.eligible)

    def shortfall(self, db: Db, candidate: Candidate, scores: Scores) -> str | None:
        """A warning, if the population filter lets nobody in, or far fewer than it did in training."""
        population, rows = scores.model.population, scores.intake.rows.rows
        if not (population and rows) or scores.eligible >= _FAR_FEWER * rows:
            return None
        table = self._files.table(self._source(candidate).table)
        usual = db.value(f"SELECT avg({population.holds(table)}::INT) FROM {table.sql}")
        if scores.eligible and (rows < MIN_ROWS or scores.eligible >= _FAR_FEWER * usual * rows):
            return None
        share = (
            f"Only {percent(scores.eligible / rows)} of the rows pass" if scores.eligible else "No row passes"
        )
        return (
            f"{share} the population filter “{population.formula}”, against {percent(usual)} in training. "
            "Check the columns that it reads."
        )

    def schema(self, candidate: Candidate) -> Schema:
        source, model = self._source(candidate), self._modeling.model(candidate)
        return Schema(
            self._building.lineage(source), self._building.imported(source), model.task.target, model.inputs
        )

    def levels(self, candidate: Candidate) -> dict[str, tuple[str, ...]]:
        """How training spelled each column that the model or its population filter reads."""
        design, levels = candidate.design, self._modeling.reference(candidate).levels
        if not design.population:
            return levels
        with connect() as db:
            whole = filter_levels(db, design.population, self._files.table(self._source(candidate).table))
        return levels | {n: tuple(dict.fromkeys((*each, *levels.get(n, ())))) for n, each in whole.items()}

    def take_in(
        self,
        db: Db,
        candidate: Candidate,
        delivery: Delivery,
        folder: Path,
        progress: Progress,
        policy: Policy | None = None,
    ) -> Intake:
        schema = replace(
            self.schema(candidate), also=(policy.value_column,) if policy and policy.value_column else ()
        )
        intake = take_in(db, schema, delivery, folder, self._tables, progress)
        if not (changes := respellings(db, self.levels(candidate), intake.rows)):
            return intake
        path = folder / "respelled.parquet"
        rows = Table.write(db, respelled(intake.rows, changes), path, intake.rows.columns)
        remarks = [
            f"“{name}” is spelled differently from training, so “{new}” was read as “{old}”, and likewise."
            for name, pairs in changes.items()
            for new, old in islice(pairs.items(), 1)
        ]
        return replace(intake, rows=rows, remarks=(*intake.remarks, *remarks))

    def _source(self, candidate: Candidate) -> Source:
        """It has the ineligible rows too, which a renewal's own table lacks."""
        return self._catalog.get(Source, candidate.design.source).body

    def _feed_faults(self, db: Db, candidate: Candidate, rows: Table) -> list[str]:
        """Signs that a column arrives in other units, empty or recoded, judged on the first rows."""
        model = self._modeling.model(candidate)
        first = Relation(f"(FROM {rows.sql} LIMIT {_ROWS_CHECKED})", rows.columns)
        inputs = watched(
            first.where(eligible(model.population, first)), model.recipe.inputs, candidate.recipe.ignores_case
        )
        db.run(f"CREATE TEMP TABLE checked AS FROM {inputs.sql}")
        drift = measure(db, self._modeling.reference(candidate), Relation("checked", inputs.columns), None)
        return [f"Check “{c.name}” before using these scores: {c.change}." for c in broken_columns(drift)]
