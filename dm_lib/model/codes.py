"""Restoring codes that a spreadsheet or an export has spelled anew: 01234 as 1234, 1 as 1.0, True as 1."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.expr import Lookup, Ref, call, tidy_sql, to_sql
from dm_lib.core.table import Relation
from dm_lib.core.truth import NO, YES

_MOST_LEVELS = 100_000


def are_codes(levels: Sequence[str]) -> bool:
    """Whether any of a column's levels has another spelling that could be restored."""
    return bool(_by_meaning(list({level.strip().lower() for level in levels})))


def respellings(db: Db, trained: Mapping[str, Sequence[str]], rows: Relation) -> dict[str, dict[str, str]]:
    """For each column, the values that training never had and that can stand for only one that it did."""
    found = {}
    for name, spelled in trained.items():
        known = {level.strip().lower(): level for level in spelled}
        meant = _by_meaning(list(known.values()))
        if meant and (column := rows.find(name)) and column.type == "text":
            levels = db.rows(
                f"SELECT DISTINCT {tidy_sql(column.name)} AS v FROM {rows.sql} WHERE v NOTNULL LIMIT {_MOST_LEVELS}"
            )
            fresh = sorted(level for (level,) in levels if level not in known)
            changes = {new: old for new in fresh for meaning in _meanings(new) if (old := meant.get(meaning))}
            if changes:
                found[column.name] = changes
    return found


def respelled(rows: Relation, changes: dict[str, dict[str, str]]) -> str:
    """A SELECT of the rows with those values restored."""
    lookups = {
        name: Lookup(call("tidy", Ref(name)), tuple(c), tuple(c.values()), None)
        for name, c in changes.items()
    }
    cells = [
        f"{to_sql(call('coalesce', lookup, Ref(name)))} AS {sql.name(name)}"
        for name, lookup in lookups.items()
    ]
    return f"SELECT * REPLACE ({', '.join(cells)}) FROM {rows.sql}"


def _by_meaning(levels: Sequence[str]) -> dict[float | str, str]:
    """The numbers and the answers that just one of the levels spells."""
    spelled: dict[float | str, list[str]] = defaultdict(list)
    for level in levels:
        for meaning in _meanings(level.strip().lower()):
            spelled[meaning].append(level)
    # Among other letters, Y and N may well be codes.
    answers = len(levels) <= 3 and {"yes", "no"} <= spelled.keys()
    return {
        m: found[0] for m, found in spelled.items() if len(found) == 1 and (answers or isinstance(m, float))
    }


def _meanings(level: str) -> list[float | str]:
    meanings: list[float | str] = [words[0] for words in (YES, NO) if level.removesuffix(".0") in words]
    if len(level) < 16 and level.replace(".", "", 1).isdigit():
        with suppress(ValueError):
            meanings.append(float(level))
    return meanings
