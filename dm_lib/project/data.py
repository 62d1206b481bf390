"""Data understanding: choosing what to predict, which fixes the split."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import OUTCOME, Column, Relation, Table, fold
from dm_lib.core.words import listing
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.predictions import Predictions, with_values
from dm_lib.learn.split import TRAINING, SplitSettings, make_split, row_weight, with_split
from dm_lib.learn.supplied import stacked
from dm_lib.learn.survey import study_task
from dm_lib.model.targets import Aim, aim_of, holds_numbers, task_of
from dm_lib.model.task import Task
from dm_lib.prepare.population import population_of
from dm_lib.prepare.preview import write_sample
from dm_lib.prepare.tables.outcome import Outcome
from dm_lib.profile.describe import profile
from dm_lib.profile.keys import likely_key
from dm_lib.profile.rules import Rule, check_rules
from dm_lib.profile.summary import Profile
from dm_lib.profile.target import TargetStudy
from dm_lib.project.building import Building
from dm_lib.project.business import Business
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Design, Source
from dm_lib.store.snapshots import Snapshots

D = TypeVar("D", bound=Design)


class Choice(Struct, frozen=True):
    """What to predict from which table, and for whom. `population` is a condition; empty means everyone."""

    table: str
    target: str
    positive: str | None = None
    key: str | None = None
    settings: SplitSettings = SplitSettings()
    population: str = ""
    aim: Aim | None = None

    @classmethod
    def behind(cls, design: Design) -> "Choice":
        population = design.population.formula if design.population else ""
        task = design.task
        return cls(
            design.name, task.target, task.positive, design.key, design.settings, population, aim_of(task)
        )


class Data:
    def __init__(self, catalog: Catalog, files: Snapshots, tables: Tables, building: Building) -> None:
        self._catalog, self._files, self._tables, self._building = catalog, files, tables, building

    @property
    def design(self) -> Entry[Design] | None:
        return self._catalog.latest(Design)

    def require_design(self) -> Entry[Design]:
        if not self.design:
            raise UserError("No target is chosen yet. Choose one on the Data page, or run “dm train”.")
        return self.design

    @property
    def stale(self) -> str | None:
        """Why the design no longer describes the data, if so."""
        newer = self.newer(self.design.body) if self.design else None
        return f"There is a newer version of {listing(newer)}." if newer else None

    def newer(self, design: Design) -> list[str]:
        """The tables behind a design that have had a newer version since."""
        newer: list[str] = []
        for used in filter(None, (design.source, design.test_source)):
            latest = self._tables.source(self._catalog.get(Source, used).body.name)
            newer += self._building.outdated(latest.body) or [latest.body.name] * (latest.id != used)
        return list(dict.fromkeys(newer))

    def design_of(self, table: str) -> Design | None:
        """The design, if its target is in this table."""
        return self.design.body if self.design and self.design.body.name == table else None

    def likely_settings(self, table: str) -> SplitSettings:
        """A table of several cut-off dates is split by them, with room for the outcome's window."""
        build = self._tables.source(table).body.build
        steps = [step for step in build.dataset.steps if step.enabled] if build else []
        outcome = next((step for step in steps if isinstance(step, Outcome)), None)
        described = self._tables.profile(table)
        if not (outcome and described and outcome.cutoff and self._tables.table(table).find(outcome.cutoff)):
            return SplitSettings()
        several = described.column(outcome.cutoff).distinct > 1
        return SplitSettings(time=outcome.cutoff, window=outcome.days) if several else SplitSettings()

    def likely_key(self, table: str, besides: Sequence[str] = ()) -> str | None:
        described, taken = self._tables.profile(table), {fold(name) for name in besides}
        return likely_key(c for c in (described.columns if described else ()) if fold(c.name) not in taken)

    def completed(self, choice: Choice, keep: Sequence[str] = ()) -> Choice:
        """With the likely key and time column, where it names none. Those in `keep` are meant as predictors."""
        self._tables.describe(choice.table)
        settings, dated = choice.settings, self.likely_settings(choice.table)
        if dated.time and not settings.time and settings.pick == "at random":
            settings = replace(settings, time=dated.time, window=dated.window)
        taken = [*filter(None, (choice.target, settings.time, settings.weight)), *keep]
        return replace(choice, key=choice.key or self.likely_key(choice.table, taken), settings=settings)

    def likely_target(self, table: str) -> str | None:
        """The last column of a profiled table that has two values, however they are spelled."""
        described = self._tables.profile(table)
        for column in reversed(described.columns if described else ()):
            if column.distinct - sum(len(spelling.variants) for spelling in column.spellings) == 2:
                return column.name
        return None

    def task_for(self, table: str, target: str, aim: Aim | None = None) -> Task:
        """The task that choosing this target would give."""
        return _task(self._tables.table(table), target, aim)

    def is_numeric(self, table: str, target: str) -> bool:
        """Whether the column can be predicted as an amount."""
        return _is_numeric(self._tables.table(table), target)

    def findings(self, table: str) -> list[Finding]:
        """What import, the profile and the user's rules say of a table, and the study if the target is in it."""
        source, described = self._tables.source(table), self._tables.profile(table)
        findings = [*source.body.report.findings, *(described.findings if described else ())]
        findings += _broken(self._tables.table(table), self._tables.annotations(table).rules)
        if self.design and self.design.body.source == source.id:
            findings += self.study(self.design.body).findings
        return findings

    def choose_target(self, choice: Choice, progress: Progress = silent) -> Entry[Design]:
        """Split the latest version of the table, and study the target on the training side."""
        source, test = self.current(choice.table), None
        table, settings = self._files.table(source.body.table), choice.settings
        if settings.test_table:
            test = self.current(settings.test_table)
            settings = replace(settings, test_table=test.body.name)
            if test.id == source.id:
                raise UserError(f"“{test.body.name}” cannot be its own test table. Choose another, or none.")
        if settings.weight:
            settings = replace(settings, weight=table.column(settings.weight).name)
        with connect() as db, self._files.scratch() as folder:
            progress(0, "Setting the holdout aside")
            task = task_of(db, table, choice.target, choice.positive, choice.aim)
            key = choice.key and table.column(choice.key).name
            population = population_of(choice.population, table, task.target)
            # The same choices give the same split, so models that were trained on it stay comparable.
            chosen = (source.id, test and test.id, task, key, population, settings)
            if (known := self.design) and _choices(known.body) == chosen:
                return known

            stored, start = source.body.table, table.rows if test else None
            if test:
                given = self._files.table(test.body.table)
                table = stacked(db, table, given, test.body.name, folder / "stacked.parquet")
            counts = make_split(db, table, task, key, population, settings, folder / "split.parquet", start)
            if test:
                table = self._files.table(stored := self._files.keep_table("designs", table))
            split_file = self._files.keep("designs", folder / "split.parquet")
            design = Design(
                source=source.id,
                name=source.body.name,
                table=stored,
                task=task,
                key=key,
                population=population,
                settings=settings,
                counts=counts,
                split_file=split_file,
                profile_file="",
                study_file="",
                sample=stored,
                test_source=test.id if test else None,
            )
            design = self.studied(db, design, part(progress, 0.2, 1))
        return self._catalog.add(design)

    def studied(self, db: Db, design: D, progress: Progress, sampled: str = "true") -> D:
        """With the profile and study of its training rows, and a sample of those that meet `sampled`."""
        task, settings, rows = design.task, design.settings, self.rows(design)
        # What follows reads the rows many times, and the join with the split runs on one core.
        db.run(f"CREATE TEMP TABLE training AS FROM {rows.where(TRAINING).sql}")
        training = Relation("training", rows.columns)
        studied = _without(training, task.target, design.key, settings.weight, *self.outcomes(design.source))
        described, study = _study(db, studied, task, row_weight(rows, settings), progress)
        study = study.sparing(settings.time and rows.column(settings.time).name)
        with self._files.scratch() as folder:
            sample = write_sample(db, training.where(sampled), folder / "sample.parquet")
            return replace(
                design,
                profile_file=self._files.save("designs", described),
                study_file=self._files.save("designs", study),
                sample=self._files.keep_table("designs", sample),
            )

    def current(self, name: str) -> Entry[Source]:
        """A built table is built again if what it reads has changed."""
        source = self._tables.source(name)
        if source.body.build and self._building.outdated(source.body):
            return self._building.build(name, source.body.build.dataset)
        return source

    def sample(self, design: Design) -> Relation:
        """A few of the training rows, for previews."""
        return self._files.table(design.sample)

    def rows(self, design: Design) -> Relation:
        """All of the design's rows, carrying ROW, OUTCOME, FOLD and DRAW."""
        return with_split(self._files.table(design.table), self._files.path(design.split_file))

    def predictors(self, design: Design, realised: str | None = None) -> Relation:
        """The training rows, with only those columns that no role keeps out of a model."""
        roles = (design.task.target, design.key, design.settings.time, design.settings.weight, realised)
        return _without(self.rows(design).where(TRAINING), *roles, *self.outcomes(design.source))

    def outcomes(self, source: int) -> frozenset[str]:
        """The columns that table steps made from what happened afterwards. No model may read them."""
        return self._building.lineage(self._catalog.get(Source, source).body).outcomes

    def average_value(self, economics: Economics) -> float | None:
        """What an average response is worth. A value column gives it only once there are training rows."""
        if not economics.value_column:
            return economics.value
        if not self.design:
            return None
        design = self.design.body
        rows, weight = self.rows(design).where(TRAINING), row_weight(self.rows(design), design.settings)
        return _average(rows, economics.value_in(rows), f"{weight} * {design.task.hit(OUTCOME)}")

    def valued(self, design: Design, predictions: Predictions) -> Predictions:
        """With each row's own value, if the economics take that from a column."""
        economics = Business(self._catalog).brief.economics
        if not (economics and economics.value_column):
            return predictions
        table = self._files.table(design.table)
        return with_values(predictions, table, economics.value_in(table))

    def training_profile(self, design: Design) -> Profile:
        return self._files.load(design.profile_file, Profile)

    def study(self, design: Design) -> TargetStudy:
        return self._files.load(design.study_file, TargetStudy)


# These are safe to remember between clicks, since a relation names immutable files.
@lru_cache(maxsize=16)
def _task(table: Table, target: str, aim: Aim | None) -> Task:
    with connect() as db:
        return task_of(db, table, target, aim=aim)


@lru_cache(maxsize=16)
def _is_numeric(table: Table, target: str) -> bool:
    with connect() as db:
        return holds_numbers(db, table, table.column(target))


@lru_cache(maxsize=16)
def _broken(table: Table, rules: tuple[Rule, ...]) -> tuple[Finding, ...]:
    with connect() as db:
        return check_rules(db, table, rules)


@lru_cache(maxsize=16)
def _average(rows: Relation, column: Column, weight: str) -> float:
    mean = f"sum({column.sql}::DOUBLE * {weight}) / nullif(sum({weight}), 0)"
    with connect() as db:
        return float(db.value(f"SELECT coalesce({mean}, 0) FROM {rows.sql} WHERE {column.sql} IS NOT NULL"))


def _choices(design: Design) -> tuple[object, ...]:
    return design.source, design.test_source, design.task, design.key, design.population, design.settings


def _without(relation: Relation, *names: str | None) -> Relation:
    dropped = {relation.find(name) for name in names if name}
    return Relation(relation.sql, tuple(column for column in relation.columns if column not in dropped))


def _study(
    db: Db, training: Relation, task: Task, weight: str, progress: Progress
) -> tuple[Profile, TargetStudy]:
    if not training.columns:
        raise UserError("The table has nothing but the target and the key. Add columns to predict from.")
    described = profile(db, training, part(progress, 0, 0.6))
    return described, study_task(db, training, described, task, weight, part(progress, 0.6, 1))
