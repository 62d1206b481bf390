"""Outcomes by key: reading a load, laying it over earlier ones, and giving each person one outcome."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from msgspec.structs import replace

from dm_lib.campaign.keys import plain_key
from dm_lib.campaign.selection import Group
from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Column, Relation, fold
from dm_lib.core.words import count, listing
from dm_lib.evaluate.economics import Economics
from dm_lib.model.task import Task, TwoClasses

Absent = Literal["no", "no if contacted", "unknown"]

EVENT = (
    Column("key", "text"),
    Column("outcome", "number"),
    Column("amount", "number"),
    Column("day", "date"),
)


class Reading(Settings, frozen=True):
    """How to take a table of outcomes. What `absent` and `margin` say holds for earlier loads too."""

    absent: Absent
    key: Annotated[str | None, Param("Key", pick="column")] = None
    outcome: Annotated[str | None, Param("Outcome", pick="column")] = None
    amount: Annotated[
        str | None, Param("Amount", "Used in place of the usual value.", pick="numeric column")
    ] = None
    day: Annotated[
        str | None, Param("Date", "Only outcomes in the response window count.", pick="date column")
    ] = None
    margin: Annotated[
        float | None, Param("Margin", "The share of the amount that is profit.", 0, 1, share=True)
    ] = None
    only_hits: Annotated[bool, Param("There is no outcome column: everybody in these rows counts")] = False
    through: Annotated[
        date | None, Param("Complete up to", "The last day that they cover. Empty: today.", advanced=True)
    ] = None
    afresh: Annotated[bool, Param("Discard the outcomes that were loaded before", advanced=True)] = False


@dataclass(frozen=True)
class Keyed:
    """A table from outside the campaign, with types and as it was spelled, and its key."""

    name: str
    typed: Relation
    spelled: Relation
    key: Column
    headed: bool
    """Whether the key has the name that was expected, and is not merely the only column."""

    @classmethod
    def of(cls, name: str, typed: Relation, spelled: Relation, named: str | None, usual: str) -> "Keyed":
        key = spelled.column(named) if named else spelled.find(usual)
        if not key and len(spelled.columns) > 1:
            raise UserError(
                f"“{name}” has no column “{usual}”. Say which holds the key: {listing(spelled.names, 'or')}."
            )
        return cls(name, typed, spelled, key or spelled.columns[0], bool(key))

    @property
    def keys(self) -> str:
        """A query for each row's plain key."""
        return f"SELECT {plain_key(self.key.sql)} AS key FROM {self.spelled.sql}"

    def heading(self, known: str) -> str:
        """A query for the key column's heading, if `known` has it as a key: then the file has no header."""
        return f"SELECT DISTINCT key FROM {known} WHERE key = {plain_key(sql.literal(self.key.name))}"


def completed(reading: Reading, given: Keyed, task: Task, economics: Economics | None) -> Reading:
    """With the columns that the model and its economics know by name. Refuses to guess at more."""
    rows, only_hits = given.typed, reading.only_hits or len(given.typed.columns) == 1
    realised, margin = economics.realised_column if economics else None, reading.margin
    amount = reading.amount or (realised if realised and rows.find(realised) else None)
    outcome = reading.outcome or (task.target if rows.find(task.target) else None)
    if not task.classes:
        outcome, amount = outcome or amount, None
        margin = margin if margin is not None or not economics else economics.amount_margin
    elif amount and margin is None and economics and fold(amount) != fold(realised or ""):
        raise UserError(
            f"“{amount}” may be revenue and not profit. Give its margin, which is 100% if it is profit."
        )
    if not outcome and not (only_hits and task.classes):
        raise UserError(
            f"“{given.name}” has no column “{task.target}”. Say which column holds the outcome"
            f"{', or that everybody in it counts' * bool(task.classes)}."
        )
    if not outcome and reading.absent == "unknown":
        raise UserError(
            "These rows say yes for some people and no for nobody. Say that an absent key means no, "
            "or load the others too."
        )
    if reading.through and reading.through > date.today():
        raise UserError(f"Outcomes cannot be complete up to {reading.through}. Give today or an earlier day.")
    through = reading.through or date.today()
    return replace(reading, outcome=outcome, amount=amount, margin=margin, through=through)


def events(db: Db, given: Keyed, reading: Reading, task: Task, people: str, by_class: bool = False) -> str:
    """A query for the load's rows as `EVENT`s, whether or not `people` has their keys.

    An outcome is 1 for the positive class and 0 for any other; or `by_class`, the place of its class.
    """
    if len(given.typed.columns) == 1:
        cells = "1::DOUBLE AS outcome, NULL::DOUBLE AS amount, NULL::DATE AS day"
        return f"SELECT key, {cells} FROM ({given.keys} UNION ALL {given.heading(people)})"
    if db.rows(given.heading(people)):
        raise UserError(
            f"The first row of “{given.name}” was taken for its header. Set the header line to 0."
        )
    amount = _checked(db, given, reading.amount, "DOUBLE", "amounts")
    day = _checked(db, given, reading.day, "DATE", "dates")
    if not reading.outcome:
        outcome = f"coalesce({amount} > 0, true)"
    elif task.classes:
        outcome = _hit(db, given, given.typed.column(reading.outcome), task, by_class)
    else:
        outcome = _checked(db, given, reading.outcome, "DOUBLE", "amounts")
    cells = f"({outcome})::DOUBLE AS outcome, {amount} AS amount, {day} AS day"
    return f"FROM ({given.keys}) POSITIONAL JOIN (SELECT {cells} FROM {given.typed.sql})"


def overlaid(earlier: str, later: str) -> str:
    """A query for the earlier events that stand. A later one replaces its key's, except those of other days."""
    return f"""FROM {earlier} e ANTI JOIN {later} l
               ON e.key = l.key AND (e.day ISNULL OR l.day ISNULL OR e.day = l.day)"""


def in_window(start: date, end: date) -> str:
    """A condition on events. One with no date is taken to be in it."""
    return f"coalesce(day BETWEEN {sql.literal(start)} AND {sql.literal(end)}, true)"


def followed(people: str, events: str, window: str, absent: Absent, amounts: bool) -> str:
    """A query for those of `people` who could be contacted, each with one outcome and one amount."""
    blank = {
        "no": "0",
        "no if contacted": f"CASE WHEN arm IN ({Group.CONTACT:d}, {Group.SAMPLE:d}) THEN 0 END",
        "unknown": "NULL",
    }[absent]
    # Where only the yeses of the uncontacted are known, counting them would give a rate of 100%.
    outcome = f"coalesce(outcome, {blank})" + f" + {blank}" * (absent == "no if contacted")
    amount = "CASE WHEN outcome > 0 THEN net END"  # a refund lessens a response, and is not one
    return f"""SELECT p.*, ({outcome})::DOUBLE AS outcome, {amount} AS amount
               FROM {people} p LEFT JOIN (
                   SELECT key, {"sum" if amounts else "max"}(outcome * {window}::INT) AS outcome,
                          sum(amount) FILTER ({window} AND (outcome > 0 OR amount < 0)) AS net
                   FROM {events} GROUP BY key) USING (key)
               WHERE arm <= {Group.BELOW_THE_CUTOFF:d}"""


def _hit(db: Db, given: Keyed, column: Column, task: Task, by_class: bool) -> str:
    """By the model's own classes, or else as yes and no. The two are never mixed."""
    rows, strays = given.typed, list[str]()
    plain = [TwoClasses(column.name, "yes", "no")] * (not by_class or len(task.classes) == 2)
    for words in (replace(task, target=column.name), *plain):
        outcome = words.outcome(rows)
        unread = f"FROM {rows.sql} WHERE {column.sql} NOTNULL AND {outcome} ISNULL"
        if not (found := db.rows(f"SELECT DISTINCT {column.sql}::VARCHAR {unread} ORDER BY 1 LIMIT 3")):
            return outcome if by_class else words.hit(outcome)
        strays = strays or [value for (value,) in found]
    raise UserError(
        f"“{column.name}” holds {listing(strays)}. Give each outcome as {listing(task.classes[::-1], 'or')}, "
        "or leave it blank."
    )


def _checked(db: Db, given: Keyed, name: str | None, sql_type: str, what: str) -> str:
    """SQL for a column of numbers or of dates, which may be empty."""
    if not name:
        return f"NULL::{sql_type}"
    column = given.typed.column(name)
    fits = column.temporal if sql_type == "DATE" else column.numeric
    if not fits and (filled := db.value(f"SELECT count({column.sql}) FROM {given.typed.sql}")):
        raise UserError(
            f"“{column.name}” has {count(filled, 'value')}, not all {what}. Choose another column."
        )
    return f"{column.sql}::{sql_type}" if fits else f"NULL::{sql_type}"
