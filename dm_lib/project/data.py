"""Data understanding: choosing what to predict, which fixes the split."""

from collections.abc import Sequence
from functools import lru_cache

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import OUTCOME, Column, Relation, Table, fold, write_parquet
from dm_lib.core.words import listing
from dm_lib.evaluate.economics import Economics
from dm_lib.learn.split import TRAINING, SplitSettings, make_split, with_split
from dm_lib.model.task import Task, two_classes
from dm_lib.prepare.dataset import Dataset
from dm_lib.profile.describe import profile
from dm_lib.profile.rules import Rule, check_rules
from dm_lib.profile.summary import Profile
from dm_lib.profile.target import TargetStudy, study_target
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Design
from dm_lib.store.snapshots import Snapshots


class Data:
    def __init__(self, catalog: Catalog, files: Snapshots, tables: Tables) -> None:
        self._catalog, self._files, self._tables = catalog, files, tables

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
        used = self.design.body.sources if self.design else {}
        newer = [name for name, id in used.items() if self._tables.source(name).id != id]
        return f"A newer version of {listing(newer)} has been imported." if newer else None

    def dataset_on(self, table: str) -> Dataset:
        """The current dataset if this is its base table, so that its joins stay; otherwise the table alone."""
        current = self.design.body.dataset if self.design else None
        return current if current and current.base == table else Dataset(table)

    def likely_key(self, table: str, besides: Sequence[str] = ()) -> str | None:
        """The first identifier that every row of a profiled table has."""
        described, taken = self._tables.profile(table), {fold(name) for name in besides}
        keys = [c for c in described.columns if c.kind == "identifier" and not c.missing] if described else []
        return next((column.name for column in keys if fold(column.name) not in taken), None)

    def likely_target(self, table: str) -> str | None:
        """The last column of a profiled table that has two values, however they are spelled."""
        described = self._tables.profile(table)
        for column in reversed(described.columns if described else ()):
            if column.distinct - sum(len(spelling.variants) for spelling in column.spellings) == 2:
                return column.name
        return None

    def task_for(self, table: str, target: str) -> Task:
        """The task that choosing this target would give by default."""
        return _task(self._tables.table(table), target)

    def findings(self, table: str) -> list[Finding]:
        """What import, the profile and the user's rules say of a table, and the study if the target is in it."""
        source, described = self._tables.source(table), self._tables.profile(table)
        findings = [*source.body.report.findings, *(described.findings if described else ())]
        findings += _broken(self._tables.table(table), self._tables.annotations(table).rules)
        if self.design and self.design.body.sources[self.design.body.dataset.base] == source.id:
            findings += self.study(self.design.body).findings
        return findings

    def choose_target(
        self,
        dataset: Dataset,
        target: str,
        positive: str | None = None,
        key: str | None = None,
        settings: SplitSettings | None = None,
        progress: Progress = silent,
    ) -> Entry[Design]:
        """Assemble the latest tables, split their rows, and study the target on the training side."""
        settings = settings or SplitSettings()
        sources = {name: self._tables.source(name) for name in dataset.sources}
        with connect() as db, self._files.scratch() as folder:
            progress(0, "Setting the holdout aside")
            stored, matched = sources[dataset.base].body.table, tuple[float, ...]()
            if dataset.steps:
                assembly = dataset.assemble(db, self._files.table(stored), self._tables.all())
                path = folder / "assembled.parquet"
                assembled = Table.at(path, assembly.rows.columns, write_parquet(db, assembly.query, path))
                stored, matched = self._files.keep_table("designs", assembled), assembly.matched
            table = self._files.table(stored)

            task = two_classes(db, table, target, positive)
            key = key and table.column(key).name
            if key == task.target:
                raise UserError(
                    f"“{key}” cannot be both the target and the key. Choose another key, or none."
                )
            counts = make_split(db, table, task, key, settings, folder / "split.parquet")
            split_file = self._files.keep("designs", folder / "split.parquet")
            training = with_split(table, self._files.path(split_file)).where(TRAINING)
            described, study = _study(db, _without(training, task.target, key), part(progress, 0.2, 1))
        design = Design(
            dataset=dataset,
            sources={name: entry.id for name, entry in sources.items()},
            matched=matched,
            table=stored,
            task=task,
            key=key,
            settings=settings,
            counts=counts,
            split_file=split_file,
            profile_file=self._files.save("designs", described),
            study_file=self._files.save("designs", study),
        )
        # The same choices give the same split, so models that were trained on it stay comparable.
        if self.design and _choices(self.design.body) == _choices(design):
            return self.design
        return self._catalog.add(design)

    def rows(self, design: Design) -> Relation:
        """All of the design's rows, carrying ROW, OUTCOME, FOLD and DRAW."""
        return with_split(self._files.table(design.table), self._files.path(design.split_file))

    def predictors(self, design: Design, realised: str | None = None) -> Relation:
        """The training rows, with only those columns that no role keeps out of a model."""
        roles = (design.task.target, design.key, design.settings.time, realised)
        return _without(self.rows(design).where(TRAINING), *roles)

    def average_value(self, economics: Economics) -> float | None:
        """What an average response is worth. A value column gives it only once there are training rows."""
        if not economics.value_column:
            return economics.value
        if not self.design:
            return None
        rows = self.rows(self.design.body)
        return _average(rows.where(f"{TRAINING} AND {OUTCOME} = 1"), economics.value_in(rows))

    def training_profile(self, design: Design) -> Profile:
        return self._files.load(design.profile_file, Profile)

    def study(self, design: Design) -> TargetStudy:
        return self._files.load(design.study_file, TargetStudy)


# These are safe to remember between clicks, since a relation names immutable files.
@lru_cache(maxsize=16)
def _task(table: Table, target: str) -> Task:
    with connect() as db:
        return two_classes(db, table, target)


@lru_cache(maxsize=16)
def _broken(table: Table, rules: tuple[Rule, ...]) -> tuple[Finding, ...]:
    with connect() as db:
        return check_rules(db, table, rules)


@lru_cache(maxsize=16)
def _average(rows: Relation, column: Column) -> float:
    with connect() as db:
        return float(db.value(f"SELECT coalesce(avg({column.sql}), 0) FROM {rows.sql}"))


def _choices(design: Design) -> tuple[object, ...]:
    return design.dataset, design.sources, design.task, design.key, design.settings


def _without(relation: Relation, *names: str | None) -> Relation:
    dropped = {relation.find(name) for name in names if name}
    return Relation(relation.sql, tuple(column for column in relation.columns if column not in dropped))


def _study(db: Db, training: Relation, progress: Progress) -> tuple[Profile, TargetStudy]:
    if not training.columns:
        raise UserError("The table has nothing but the target and the key. Add columns to predict from.")
    # Both read the rows many times, and the join with the split runs on one core.
    db.run(f"CREATE TEMP TABLE training AS FROM {training.sql}")
    rows = Relation("training", training.columns)
    described = profile(db, rows, part(progress, 0, 0.6))
    return described, study_target(db, rows, described, binary=True, progress=part(progress, 0.6, 1))
