"""Drawing a campaign's list from delivered rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from msgspec import Struct, structs

from dm_lib.campaign.outcomes import Keyed
from dm_lib.campaign.plan import Plan, Sizes, asked_limit, sizes
from dm_lib.campaign.results import expected_profit
from dm_lib.campaign.selection import Group, People, Selection
from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.core.table import ROW, Column, Relation, Table, fold, unique_names
from dm_lib.core.words import count
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.policy import Policy
from dm_lib.ingest.read import read_file
from dm_lib.ingest.report import CollectionReport
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.scores import Scores
from dm_lib.store.campaigns import Campaign, Suppressed

NAME, _GROUP = Column("campaign_name", "text"), Column("campaign_group", "text")
_RANK, _START = Column("rank", "integer"), Column("campaign_start", "date")
_PEOPLE = (
    *(Column("position", "integer"), Column("key", "text"), Column("arm", "integer")),
    *(Column(name, "number") for name in ("rank", "score", "value")),
)
_KEYS = "spelled_keys"  # a temporary table, since each use of the spelled rows reads the file again
_GROUP_LABEL = f"[{', '.join(sql.literal(group.label) for group in Group)}][arm + 1]"


class Suppression(Struct, frozen=True):
    """People who must not be contacted. `key` names their column, if the campaign's own name for it does not."""

    rows: Delivery
    key: str | None = None


def read_keyed(
    project: Project, rows: Delivery, named: str | None, usual: str, folder: Path
) -> tuple[Keyed, CollectionReport]:
    """Rows that are matched by key and not scored, with the report of their reading."""
    tables, place = project.tables, Path(mkdtemp(dir=folder))
    if rows.query:
        read = rows.query.read(tables.address(rows.query.address), place, rows.options)
    elif rows.path:
        read = read_file(tables.permitted(Path(rows.path)), place, rows.options)
    else:
        source, table = tables.source(rows.table or "").body, tables.table(rows.table or "")
        keyed = Keyed.of(source.name, table, table, named, usual)
        if any(c.misfits and c.name == keyed.key.name for c in source.report.columns):
            raise UserError(
                f"Some keys of “{source.name}” were lost when it was imported. "
                f"Import it again with “{keyed.key.name}” as text, or give the file itself."
            )
        return keyed, source.report
    return Keyed.of(rows.name, read.table, read.original, named, usual), read.report


def _promise(scores: Scores, economics: Economics | None, value: np.ndarray, who: np.ndarray) -> float | None:
    if not economics:
        return None
    each = expected_profit(economics, scores.ranked[who], value[who], not scores.model.task.classes)
    return float(each.sum()) - economics.fixed_cost


@dataclass(frozen=True)
class Draft:
    """The work of one campaign's making."""

    project: Project
    db: Db
    folder: Path
    name: str
    plan: Plan

    def draw(self, delivery: Delivery, suppress: Sequence[Suppression], progress: Progress) -> Campaign:
        project, db, plan = self.project, self.db, self.plan
        live, candidate = project.deployments.require_live(), project.deployments.scorer
        policy, start = live.body.policy, plan.start or date.today()
        asked_limit(plan, policy.economics)  # to refuse before the long work
        if not (key := plan.key or candidate.design.key):
            raise UserError("Outcomes are matched by key, and the model has none. Name a key column.")
        lists = [self._read(each, key) for each in suppress]
        scores = project.scoring.score(db, candidate, delivery, self.folder, part(progress, 0, 0.5), policy)
        if not (column := scores.intake.spelled.find(key)):
            raise UserError(f"“{delivery.name}” lacks the key “{key}”. Add it, or name another key column.")
        progress(0.5, "Choosing whom to contact")
        db.run(
            f"CREATE TEMP TABLE {_KEYS} AS SELECT {column.sql}::VARCHAR AS key FROM {scores.intake.spelled.sql}"
        )
        scores = replace(scores, key=column.name)
        selection, suppressed = self._select(scores, policy, lists)
        value, top = self._values(scores, policy.economics), selection.group == Group.CONTACT

        progress(0.6, "Storing the scores")
        own = {"arm": selection.group, "rank": selection.rank, "score": scores.ranked.copy(), "value": value}
        db.register("chosen", own)
        people = self._write("SELECT position, key, chosen.* FROM people POSITIONAL JOIN chosen", _PEOPLE)
        scored = self._beside(scores, self._keyed(scores, scores.intake.rows), self._marks(people.sql, start))
        everyone = self._write(scored.query, scored.columns)
        contacts, spelled = self._lists(scores, selection.listed, people, start, part(progress, 0.7, 1))
        remarks = (*project.scoring.summary(db, candidate, scores).remarks, *selection.sizes.remarks)
        keep = project.files.keep_table
        return Campaign(
            name=self.name,
            deployment=live.id,
            source=delivery.name,
            plan=plan,
            key=column.name,
            start=start,
            counts=tuple(np.bincount(selection.group, minlength=len(Group)).tolist()),
            suppressed=suppressed,
            promised=float(scores.ranked[top].mean()),
            promised_profit=_promise(scores, policy.economics, value, top),
            remarks=remarks,
            inputs=everyone.names[: len(scores.intake.rows.columns)],
            scores=keep("tables", everyone),
            people=keep("batches", people),
            contacts=keep("tables", contacts),
            spelled=keep("batches", spelled),
        )

    def _read(self, suppression: Suppression, key: str) -> Keyed:
        """A closing row that looks like a note may be somebody's key, so it is kept."""
        rows = suppression.rows
        rows = structs.replace(rows, options=structs.replace(rows.options, keep_trailing=True))
        return read_keyed(self.project, rows, suppression.key, key, self.folder)[0]

    def _select(
        self, scores: Scores, policy: Policy, lists: Sequence[Keyed]
    ) -> tuple[Selection, tuple[Suppressed, ...]]:
        worth = scores.worth(self.db, policy)
        ranks = scores.ranks(self.db, policy.apply(scores.ranked, worth)[0])
        people = People(self.db, _KEYS, ranks)
        suppressed = tuple(
            Suppressed(each.name, *people.suppress(f"{each.keys} UNION ALL {each.heading('people')}"))
            for each in lists
        )
        for given, each in zip(lists, suppressed, strict=True):
            if not (each.keys or given.headed):
                raise UserError(
                    f"The suppression list “{each.name}” holds only “{given.key.name}”, which is neither a key in "
                    f"“{scores.key}” nor that column’s name. Check it, or leave the list out."
                )
            if each.keys and not each.matched:
                raise UserError(
                    f"The suppression list “{each.name}” has {count(each.keys, 'key')}, and none is in “{scores.key}”. "
                    "Check its key column, or leave the list out."
                )

        def divide(positions: np.ndarray) -> Sizes:
            _, best = policy.apply(scores.ranked[positions], None if worth is None else worth[positions])
            return sizes(self.plan, policy.economics, len(positions), best)

        return people.select(self.plan.seed or self.name.lower(), divide), suppressed

    def _values(self, scores: Scores, economics: Economics | None) -> np.ndarray:
        """What one unit of each row's outcome is worth, as far as is known now."""
        rows = scores.intake.rows
        if not (economics and scores.model.task.classes):
            return np.full(rows.rows, economics.amount_margin if economics else 1.0)
        if not economics.value_column:
            return np.full(rows.rows, float(economics.usual_value))
        usual, column = self.project.data.average_value(economics) or 0.0, rows.find(economics.value_column)
        if economics.realised_column or not (column and column.numeric):
            return np.full(rows.rows, usual)
        filled = f"coalesce({column.sql}::DOUBLE, {sql.literal(usual)})"
        return self.db.arrays(f"SELECT {filled} FROM {rows.sql}")[0]

    def _keyed(self, scores: Scores, rows: Relation) -> Relation:
        """The rows, with the key as it was spelled if reading it as a number has changed it."""
        typed, both = rows.column(scores.key or ""), f"{rows.sql} r POSITIONAL JOIN {_KEYS} s"
        changed = f"r.{sql.name(typed.name)}::VARCHAR IS DISTINCT FROM nullif(trim(s.key), '')"
        if typed.type == "text" or not self.db.value(f"SELECT bool_or({changed}) FROM {both}"):
            return rows
        columns = tuple(Column(c.name, "text") if c == typed else c for c in rows.columns)
        return Relation(f"(SELECT r.* REPLACE (s.key AS {sql.name(typed.name)}) FROM {both})", columns)

    def _beside(self, scores: Scores, rows: Relation, *more: Relation) -> Relation:
        """These tables get scored again, so a model's input keeps its name, and an added column gives way."""
        whole = scores.beside(self.db, rows, *more)
        inputs, names, own = {fold(c.name) for c in scores.model.inputs}, list(whole.names), len(rows.columns)
        for n, name in enumerate([*rows.names, *whole.names[own:]]):
            if fold(name) in inputs:
                names[n] = name if n < own else unique_names([f"campaign_{name}"], names)[0]
        columns = tuple(Column(name, c.type) for name, c in zip(names, whole.columns, strict=True))
        return Relation(f"(FROM ({whole.query}) AS t({', '.join(map(sql.name, names))}))", columns)

    def _marks(self, people: str, start: date) -> Relation:
        cells = {
            _RANK: "rank::BIGINT",
            _GROUP: _GROUP_LABEL,
            NAME: sql.literal(self.name),
            _START: sql.literal(start),
        }
        select = ", ".join(f"{cell} AS {column.name}" for column, cell in cells.items())
        return Relation(f"(SELECT {select} FROM {people})", tuple(cells))

    def _lists(
        self, scores: Scores, positions: np.ndarray, people: Table, start: date, progress: Progress
    ) -> tuple[Table, Table]:
        """The rows at these positions, with types and as they were spelled."""
        place = np.full(people.rows, np.nan)
        place[positions] = np.arange(len(positions))
        self.db.register("listing", {ROW: place})

        def listed(rows: Relation) -> Table:
            beside = f"({rows.query}) r POSITIONAL JOIN listing l"
            return self._write(
                f"SELECT r.* FROM {beside} WHERE l.{ROW} NOTNULL ORDER BY l.{ROW}", rows.columns
            )

        intake, more = scores.intake, [self._marks(listed(people).sql, start)]
        few = replace(scores, values=scores.values[positions])
        if self.plan.reasons:
            explained = replace(few, intake=replace(intake, rows=listed(intake.rows)))
            scorer = self.project.deployments.scorer
            more.append(self.project.scoring.reasons(self.db, scorer, explained, self.folder, progress))

        def finished(rows: Relation) -> Table:
            whole = self._beside(few, listed(rows), *more)
            return self._write(whole.query, whole.columns)

        return finished(self._keyed(scores, intake.typed)), finished(intake.spelled)

    def _write(self, query: str, columns: Sequence[Column]) -> Table:
        return Table.write(self.db, query, Path(mkdtemp(dir=self.folder), "rows.parquet"), columns)
