"""Putting each delivered row in one group. Nothing here depends on the order of the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dm_lib.campaign.keys import plain_key
from dm_lib.campaign.plan import Sizes
from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError


class Group(IntEnum):
    """The numbers are stored. The first four hold each person who could be contacted, once."""

    CONTACT = 0
    CONTROL = 1
    SAMPLE = 2
    BELOW_THE_CUTOFF = 3
    SUPPRESSED = 4
    REPEATED_KEY = 5
    NO_KEY = 6
    NOT_ELIGIBLE = 7

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ").replace("cutoff", "cut-off")


@dataclass(frozen=True)
class Selection:
    """An entry for each delivered row. Only the first four groups have a rank, which counts from 1."""

    group: np.ndarray
    rank: np.ndarray
    sizes: Sizes

    @property
    def listed(self) -> np.ndarray:
        """The positions of the rows to contact, the best first."""
        positions = np.flatnonzero(contacted(self.group))
        return positions[np.argsort(self.rank[positions])]


def contacted(group: np.ndarray) -> np.ndarray:
    return np.asarray((group == Group.CONTACT) | (group == Group.SAMPLE))


class People:
    """The delivered rows by key, in the connection's table `people`. `ranks` is NaN for the ineligible."""

    def __init__(self, db: Db, spelled: str, ranks: np.ndarray) -> None:
        """`spelled` is a table with each row's `key`."""
        self._db, self._rows = db, len(ranks)
        db.register("standing", {"position": np.arange(len(ranks)), "place": ranks})
        keys = f"(SELECT {plain_key('key')} AS key FROM {spelled})"
        db.run(f"CREATE TEMP TABLE people AS FROM {keys} POSITIONAL JOIN standing")
        self._suppressed = np.zeros(len(ranks), bool)

    def suppress(self, keys: str) -> tuple[int, int]:
        """Leave out everybody whom this query's one column names. Gives its keys, and how many matched."""
        self._db.run(f"CREATE OR REPLACE TEMP TABLE barred AS SELECT DISTINCT key FROM ({keys}) t(key)")
        (positions,) = self._db.arrays("SELECT position FROM people SEMI JOIN barred USING (key)")
        self._suppressed[positions] = True
        matched = self._db.value("SELECT count(*) FROM barred SEMI JOIN people USING (key)")
        return self._db.value("SELECT count(key) FROM barred"), matched

    def select(self, seed: str, divide: Callable[[np.ndarray], Sizes]) -> Selection:
        """`divide` is given the positions of those who could be contacted. A person's best row stands for them."""
        group, rank = np.full(self._rows, Group.REPEATED_KEY, np.int8), np.full(self._rows, np.nan)
        for condition, reason in (("key ISNULL", Group.NO_KEY), ("place ISNULL", Group.NOT_ELIGIBLE)):
            group[self._db.arrays(f"SELECT position FROM people WHERE {condition}")[0]] = reason
        group[self._suppressed] = Group.SUPPRESSED
        order, draw = self._db.arrays(f"""
            SELECT arg_min(position, place), md5_number_lower({sql.literal(seed)} || ' ' || key) FROM people
            WHERE key NOTNULL AND place NOTNULL GROUP BY key ORDER BY min(place)""")
        free = ~self._suppressed[order]
        order, draw = order[free], draw[free]
        if not len(order):
            raise UserError(
                "Every row is suppressed, not eligible or without a key. Check the rows and the lists."
            )
        sizes = divide(order)
        top, rest = np.split(order, [sizes.selected])
        group[top], group[rest], rank[order] = (
            Group.CONTACT,
            Group.BELOW_THE_CUTOFF,
            np.arange(len(order)) + 1,
        )
        group[top[_lowest(draw[: len(top)], sizes.control)]] = Group.CONTROL
        group[rest[_lowest(draw[len(top) :], sizes.sample)]] = Group.SAMPLE
        return Selection(group, rank, sizes)


def _lowest(draws: np.ndarray, n: int) -> np.ndarray:
    return np.argpartition(draws, n - 1)[:n] if n else np.arange(0)
