"""Gathering the rows that renew a model, and giving each its part: to learn from, to judge by, or held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.core.words import count
from dm_lib.learn.split import row_weight
from dm_lib.learn.supplied import converted, widest
from dm_lib.model.task import Task
from dm_lib.prepare.population import eligible
from dm_lib.store.records import Design

_PART = '" part"'
_COPIED = 0.95  # how closely the outcomes of like rows must agree for them to be copies
_REPEATED = 0.8  # likewise, those of one key for them to be one event
_DAY = 86_400


class Role(IntEnum):
    """In the order in which the rows are stored."""

    UNUSED = -1
    LEARNED = 0
    JUDGED = 1
    """Learned from too. Their out-of-fold scores give the cut-off and the reference."""
    WAITING = 2
    """Kept for a later retraining."""
    HELD_OUT = 3


@dataclass(frozen=True)
class Need:
    """How many outcomes something takes, and how many of those must be of the rarer kind."""

    rows: int
    rarer: int

    def met(self, task: Task, outcome: np.ndarray) -> bool:
        return len(outcome) >= self.rows and _rarer(task, outcome) >= self.rarer

    def insist(self, task: Task, outcome: np.ndarray, doing: str, remedy: str) -> None:
        if not self.met(task, outcome):
            kind = f"are “{task.positive}” and as many are not" if task.classes else "differ from the rest"
            raise UserError(
                f"{doing} needs at least {self.rows} new outcomes, of which {self.rarer} {kind}. "
                f"There are {len(outcome):,}, with {_rarer(task, outcome):,} of the rarer kind. {remedy}"
            )


LEAST = Need(100, 20)
AMPLE = Need(500, 100)
_A_SIDE = Need(20, 5)


@dataclass(frozen=True)
class Part:
    name: str
    rows: Relation


@dataclass(frozen=True)
class Pool:
    """Parts stacked in one table, with an entry in each array for each of its rows."""

    table: Table
    task: Task
    part: np.ndarray
    outcome: np.ndarray
    """NaN for a row that is of no use."""
    copied: np.ndarray
    """Whether an earlier part has the very same row and outcome."""
    moment: np.ndarray
    """In days, if the time column holds dates; NaN if there is none."""
    draw: np.ndarray
    """Random, and equal for rows that share a key."""

    @property
    def usable(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.outcome))

    def repeats_outcomes(self, rows: np.ndarray) -> bool:
        """Whether a key that comes again among these rows mostly has its last outcome again.

        Its rows then tell of one event, which a model could learn by heart and be praised for foreseeing.
        """
        order = np.flatnonzero(rows)[np.argsort(self.draw[rows], kind="stable")]
        again = self.draw[order[1:]] == self.draw[order[:-1]]
        before, after = self.outcome[order[:-1][again]], self.outcome[order[1:][again]]
        varied = len(before) >= _A_SIDE.rows and np.ptp(before) and np.ptp(after)
        return bool(varied and np.corrcoef(before, after)[0, 1] >= _REPEATED)

    def latest(self, among: np.ndarray) -> np.ndarray:
        """Of these rows, those of the last parts that have ample outcomes between them; or all."""
        for first in np.unique(self.part[among])[::-1]:
            if AMPLE.met(self.task, self.outcome[rows := among & (self.part >= first)]):
                return np.asarray(rows)
        return among

    def order(self, rows: np.ndarray, in_order: bool) -> np.ndarray:
        """What sorts these rows by time: the time column, their place if they are `in_order`, or their part."""
        moments = self.moment[rows]
        if not np.isnan(moments).any() and np.ptp(moments):
            return self.moment
        return np.arange(len(rows)) if in_order else self.part

    def end_of(self, rows: np.ndarray, order: np.ndarray, share: float) -> np.ndarray | None:
        """About the last share of these rows, with ties kept together; None if either side would be too thin."""
        steps, sizes = np.unique(order[rows], return_counts=True)
        if len(steps) < 2:
            return None
        before = np.cumsum(sizes)[:-1] / sizes.sum()
        end = rows & (order >= steps[1 + np.abs(1 - share - before).argmin()])
        return end if all(_A_SIDE.met(self.task, self.outcome[side]) for side in (end, rows & ~end)) else None

    def drawn(self, rows: np.ndarray, share: float) -> np.ndarray:
        if (found := self.end_of(rows, self.draw, share)) is None:
            raise UserError(
                f"The {count(rows.sum(), 'new outcome')} are too alike, or of too few keys, to hold some out. "
                "Load more outcomes first."
            )
        return found

    def arranged(self, db: Db, roles: np.ndarray, path: Path) -> Table:
        """The rows that are used, by role and otherwise in order."""
        db.register("roles", {"role": roles.astype(np.int8)})
        cells = ", ".join(f"t.{sql.name(name)}" for name in self.table.names)
        query = f"""SELECT {cells} FROM {self.table.numbered.sql} t POSITIONAL JOIN roles r
                    WHERE r.role >= 0 ORDER BY r.role, t.{ROW}"""
        return Table.write(db, query, path, self.table.columns)


def pooled(db: Db, design: Design, parts: Sequence[Part], fillers: dict[str, str], path: Path) -> Pool:
    """Of the design's columns, those that every part has. `fillers` is SQL for any that a part may lack."""
    task, settings = design.task, design.settings
    columns = [
        widest(column, [each for part in parts if (each := part.rows.find(column.name))])
        for column in design.table.columns
        if column.name in fillers or all(part.rows.find(column.name) for part in parts)
    ]
    columns = [_target(task) if column.name == task.target else column for column in columns]
    selects = (
        f"SELECT {', '.join(_cell(db, task, part, c, fillers) for c in columns)}, {n} AS {_PART} FROM {part.rows.sql}"
        for n, part in enumerate(parts)
    )
    table = Table.write(db, " UNION ALL ".join(selects), path, columns)
    time = table.find(settings.time) if settings.time else None
    moment = "NULL" if not time else f"epoch({time.sql}) / {_DAY}" if time.temporal else time.sql
    key = f"{sql.name(design.key)}::VARCHAR" if design.key else "NULL"
    usable = f"{eligible(design.population, table)} AND {row_weight(table, settings)} > 0"
    cells = ", ".join(
        sql.name(n) for n in table.names if n != task.target and (n == design.key or n not in fillers)
    )
    # The same customers may well come back unchanged, but then some of them have another outcome.
    return Pool(
        table,
        task,
        *db.arrays(f"""
        WITH rows AS (
            SELECT {ROW}, {_PART} AS part, CASE WHEN {usable} THEN {task.outcome(table)} END AS outcome,
                   hash({cells}) AS cells, ({moment})::DOUBLE AS moment,
                   md5_number_lower('renewal:' || coalesce({key}, 'row ' || {ROW})) AS draw
            FROM {table.sql}),
        firsts AS (
            SELECT cells, min(part) AS first, arg_min(mean, part) AS before
            FROM (SELECT cells, part, avg(outcome) AS mean FROM rows GROUP BY ALL) GROUP BY cells),
        paired AS (FROM rows JOIN firsts USING (cells)),
        parts AS (SELECT part, corr(before, outcome) AS agreement FROM paired WHERE part > first GROUP BY part)
        SELECT part, outcome, part > first AND coalesce({sql.finite("agreement")} >= {_COPIED}, false), moment, draw
        FROM paired LEFT JOIN parts USING (part) ORDER BY {ROW}"""),
    )


def _target(task: Task) -> Column:
    return Column(task.target, "text" if task.classes else "number")


def _cell(db: Db, task: Task, part: Part, column: Column, fillers: dict[str, str]) -> str:
    given = part.rows.find(column.name)
    if column.name == task.target:
        names = ", ".join(map(sql.literal, task.classes))
        cell = f"[{names}][{task.outcome(part.rows)}::INT + 1]" if names else task.outcome(part.rows)
    elif given and (
        column.name not in fillers or db.value(f"SELECT count({given.sql}) FROM {part.rows.sql}")
    ):
        cell = converted(db, part.rows, part.name, given, column)
    else:
        cell = fillers[column.name]
    return f"({cell})::{column.sql_type} AS {sql.name(column.name)}"


def _rarer(task: Task, outcome: np.ndarray) -> int:
    if not len(outcome):
        return 0
    if not task.classes:
        return int(len(outcome) - np.unique(outcome, return_counts=True)[1].max())
    hits = int((outcome == task.classes.index(task.positive)).sum())
    return min(hits, len(outcome) - hits)
