"""Baskets from a table: from its order lines, or from each row's values."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import ROW, Relation, Table
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.settings import BasketSetup
from dm_lib.discover.states import UNKNOWN, Variable, encode, fit_variables, training
from dm_lib.profile.kinds import name_words
from dm_lib.profile.summary import ColumnProfile

KEYS = "basket_keys"
"""The temporary table in which `order_lines` leaves each basket's `key` and `place`."""
MOST_LEVELS = 100

_YES, _NO = {"1", "true", "t", "yes", "y", "x"}, {"0", "false", "f", "no", "n"}
# The likeliest names first.
_BASKET = (
    "basket|cart",
    "invoice|order|transaction|receipt|bill|ticket|tid",
    "session|visit",
    "customer|member|user",
)
_ITEM = (
    "(item|product|article) ?(name|description)|description",
    "item|product|article",
    "stock|sku|page|title",
)
_QUANTITY = ("quantity|qty|units",)


class Lines(Struct, frozen=True):
    """How many order lines there are, and why some hold no item of any basket."""

    rows: int
    blank: int
    cancelled: int
    repeated: int
    merged: tuple[str, ...] = ()  # two spellings of one item, if any has several
    split_baskets: bool = False  # whether some baskets' keys differ only in letter case or outer spaces


def suggest_setup(
    columns: Sequence[ColumnProfile], usable: Sequence[str], basket: str | None, item: str | None
) -> BasketSetup:
    """Order lines if the columns' names or the user say so, and otherwise the values of the usable columns."""
    repeating = [c for c in columns if 1 < c.distinct < 0.9 * c.present and c.name not in (basket, item)]
    chosen = bool(basket or item)
    basket = basket or _named([c for c in repeating if c.kind != "date"], _BASKET)
    item = item or _named([c for c in repeating if c.name != basket], _ITEM)
    if len(columns) == 2 and [c.name for c in columns] == ["basket", "item"]:
        basket, item = "basket", "item"
    if chosen or (basket and item):
        return BasketSetup("order lines", basket, item, _named([c for c in columns if c.numeric], _QUANTITY))
    return BasketSetup("attributes", columns=tuple(usable))


def _named(columns: Sequence[ColumnProfile], patterns: Sequence[str]) -> str | None:
    names = {column.name: " ".join(name_words(column.name)) for column in columns}
    for pattern in patterns:
        for name, words in names.items():
            if re.fullmatch(f"({pattern})s?( ?(id|no|nr|num|number|code|key))?", words):
                return name
    return None


def check_setup(rows: Relation, setup: BasketSetup) -> None:
    if setup.layout == "attributes":
        if len(set(setup.columns)) < 2:
            raise UserError(
                "Rules need two columns or more. Choose them, or name a basket and an item column. "
                "If each line of the file is a basket, import it as one basket a line (--baskets)."
            )
    elif not (setup.basket and setup.item):
        raise UserError("Order lines need a column for the basket and one for the item. Choose both.")
    elif rows.column(setup.basket) == rows.column(setup.item):
        raise UserError(f"“{setup.item}” cannot be both the basket and the item. Choose two columns.")
    elif setup.quantity and not rows.column(setup.quantity).numeric:
        raise UserError(f"“{setup.quantity}” holds no numbers, so it cannot be the quantity. Choose another.")


def order_lines(db: Db, rows: Table, setup: BasketSetup, known: Sequence[str] = ()) -> tuple[Baskets, Lines]:
    """The baskets, in the order in which they first appear. Items not among the `known` ones follow those."""
    key, item = (rows.column(name or "") for name in (setup.basket, setup.item))
    quantity = rows.find(setup.quantity) if setup.quantity else None
    cancelled = f"coalesce({quantity.sql} <= 0, false)" if quantity and quantity.numeric else "false"
    name = f"nullif(trim({item.sql}::VARCHAR), '')"
    lines = f"(SELECT {key.sql} AS key, {name} AS name, {cancelled} AS cancelled, {ROW} FROM {rows.sql})"
    filled = "key IS NOT NULL AND name IS NOT NULL"
    db.run(
        f"CREATE OR REPLACE TEMP TABLE basket_lines AS FROM {lines} WHERE {filled} AND NOT cancelled;"
        f"CREATE OR REPLACE TEMP TABLE {KEYS} AS SELECT key, (row_number() OVER (ORDER BY min({ROW})) - 1)::INT"
        " AS place FROM basket_lines GROUP BY key;"
        "CREATE OR REPLACE TEMP TABLE basket_items AS SELECT name, count(*) AS n,"
        " (row_number() OVER (ORDER BY n DESC, name) - 1)::INT AS code FROM basket_lines GROUP BY name"
    )
    owners, codes = db.arrays(
        f"SELECT place, code FROM basket_lines JOIN {KEYS} USING (key) JOIN basket_items USING (name)"
    )
    names = [name for (name,) in db.rows("SELECT name FROM basket_items ORDER BY code")]
    items, places = _places(names, known)
    db.run("DROP TABLE basket_lines")
    baskets = Baskets.of(items, owners, places[codes], int(owners.max(initial=-1)) + 1)
    dropped = db.value(f"SELECT count(*) FROM {lines} WHERE cancelled") if quantity else 0
    blank, repeated = rows.rows - len(codes) - dropped, len(codes) - len(baskets.members)
    respelled = ((items[p], name) for name, p in zip(names, places, strict=True) if items[p] != name)
    split = key.type == "text" and db.value(f"SELECT count(DISTINCT lower(trim(key))) < count(*) FROM {KEYS}")
    return baskets, Lines(rows.rows, blank, dropped, repeated, next(respelled, ()), split)


def plain(name: str) -> str:
    """The form in which two items count as the same."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _places(names: Sequence[str], known: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """All the items, and the place of each name. A new item is spelled as in the first of its names."""
    forms = [plain(name) for name in names]
    places = {plain(name): place for place, name in enumerate(known)}
    usual = dict(zip(reversed(forms), reversed(names), strict=True))
    new = sorted(usual.keys() - places.keys(), key=usual.__getitem__)
    places |= {form: place for place, form in enumerate(new, len(known))}
    return [*known, *(usual[form] for form in new)], np.array([places[form] for form in forms], np.int32)


def attributes(db: Db, rows: Table, variables: Sequence[Variable]) -> Baskets:
    """A basket for each row. If every column is a flag, the items are the columns that are ticked."""
    flags = all({state.lower() for state in variable.states} <= _YES | _NO for variable in variables)
    items, columns = list[str](), list[int]()
    places = np.empty((rows.rows, len(variables)), np.int32)
    for column, (variable, codes) in enumerate(zip(variables, encode(db, rows, variables), strict=True)):
        states = variable.states
        if flags:
            own = [len(items) if state.lower() in _YES else UNKNOWN for state in states]
            items.append(variable.name)
        else:
            own = list(range(len(items), len(items) + len(states)))
            items += [f"{variable.name}: {state}" for state in states]
            columns += [column] * len(states)
        places[:, column] = np.array([*own, UNKNOWN])[codes]
    every = Baskets(tuple(items), np.arange(rows.rows + 1) * len(variables), places.ravel())
    return replace(every.keeping(every.members != UNKNOWN), columns=tuple(columns))


def read_baskets(
    db: Db, rows: Table, setup: BasketSetup, holdout: float
) -> tuple[Baskets, Lines | None, list[Variable]]:
    """The baskets to mine. Columns are cut into items without a look at the rows that will be held out."""
    check_setup(rows, setup)
    if setup.layout == "attributes":
        names = dict.fromkeys(rows.column(name).name for name in setup.columns)
        variables = fit_variables(db, training(rows, holdout), names, setup.ranges, MOST_LEVELS)
        baskets, lines = attributes(db, rows, variables), None
    else:
        (baskets, lines), variables = order_lines(db, rows, setup), []
    if baskets.sizes.max(initial=0) < 2:
        raise UserError(
            "No basket holds two items, so there can be no rules. Check which columns give the basket and "
            "the item, or the separator of a file with one basket a line."
        )
    return baskets, lines, variables
