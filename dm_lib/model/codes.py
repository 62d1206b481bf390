"""Restoring codes that a spreadsheet or an export has spelled anew: 01234 as 1234, 1 as 1.0, True as 1."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.expr import Call, Const, Expr, If, Lookup, Ref, call, reads, tidy_sql, to_sql
from dm_lib.core.table import Relation
from dm_lib.core.truth import NO, YES
from dm_lib.prepare.population import Population

_MOST_LEVELS = 100_000
_GUARDED = ("=", "+", "-", "@")  # a CSV file that the product wrote may have an apostrophe before these


def are_codes(levels: Sequence[str]) -> bool:
    """Whether any of a column's levels has another spelling that could be restored."""
    tidy = list({level.strip().lower() for level in levels})
    return bool(_by_meaning(tidy)) or any(level.startswith(_GUARDED) for level in tidy)


def restorable(trained: Sequence[str], values: Iterable[str]) -> dict[str, str]:
    """Of these tidy values, those that training never had and that can stand for only one that it did."""
    known = {level.strip().lower(): level for level in trained}
    meant, fresh = _by_meaning(list(known.values())), sorted(set(values) - known.keys())
    guarded = {f"'{tidy}": level for tidy, level in known.items() if tidy.startswith(_GUARDED)}
    changes = {new: old for new in fresh for meaning in _meanings(new) if (old := meant.get(meaning))}
    return changes | {new: guarded[new] for new in fresh if new in guarded}


def respellings(db: Db, trained: Mapping[str, Sequence[str]], rows: Relation) -> dict[str, dict[str, str]]:
    """What is `restorable` in each column of the rows."""
    found = {}
    for name, spelled in trained.items():
        if (column := rows.find(name)) and column.type == "text" and are_codes(spelled):
            levels = db.rows(
                f"SELECT DISTINCT {tidy_sql(column.name)} AS v FROM {rows.sql} WHERE v NOTNULL LIMIT {_MOST_LEVELS}"
            )
            if changes := restorable(spelled, (level for (level,) in levels)):
                found[column.name] = changes
    return found


def foreseen(trained: Sequence[str], codes: Iterable[str]) -> dict[str, str]:
    """What is `restorable` in rows that cannot be looked at: yes and no, and these codes as plain numbers."""
    numbers = [f"{m:.15g}" for code in codes for m in _meanings(code.strip()) if isinstance(m, float)]
    whole = (f"{number}.0" for number in ("0", "1", *numbers) if number.isdigit())
    return restorable(trained, [*YES, *NO, *numbers, *whole])


def filter_levels(db: Db, population: Population, table: Relation) -> dict[str, list[str]]:
    """The levels of the filter's text columns, with those that it turns away, which no model has seen."""
    found = {}
    for column in population.inputs:
        if column.type == "text":
            query = f"SELECT DISTINCT {column.sql} FROM {table.sql} WHERE {column.sql} NOTNULL ORDER BY 1"
            levels = [level for (level,) in db.rows(f"{query} LIMIT {_MOST_LEVELS}")]
            levels = [*named_levels(population.test, column.name), *levels]
            # A column that is either ticked or blank shows only one of its two answers.
            tidy = {level.strip().lower() for level in levels}
            other = [b[0] for a, b in ((YES, NO), (NO, YES)) if len(tidy) == 1 and tidy <= set(a)]
            found[column.name] = [*other, *levels]
    return found


def named_levels(test: Expr, name: str) -> list[str]:
    """The texts that the test compares the column with."""
    match test:
        case Call("equals", sides) if reads(test) == {name}:
            bare = [s.args[0] if isinstance(s, Call) and s.function == "tidy" else s for s in sides]
            texts = [s.value for s in bare if isinstance(s, Const) and isinstance(s.value, str)]
            return texts if Ref(name) in bare else []
        case Call(_, parts):
            return [level for part in parts for level in named_levels(part, name)]
        case If(first, then, otherwise):
            return [level for part in (first, then, otherwise) for level in named_levels(part, name)]
    return []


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
    tidy = {level.strip().lower() for level in levels}
    in_full = {"yes", "no"} <= tidy or {"true", "false"} <= tidy
    answers = in_full or (len(levels) <= 3 and {"yes", "no"} <= spelled.keys())
    return {
        m: found[0] for m, found in spelled.items() if len(found) == 1 and (answers or isinstance(m, float))
    }


def _meanings(level: str) -> list[float | str]:
    meanings: list[float | str] = [words[0] for words in (YES, NO) if level.removesuffix(".0") in words]
    if len(level) < 16 and level.replace(".", "", 1).isdigit():
        with suppress(ValueError):
            meanings.append(float(level))
    return meanings
