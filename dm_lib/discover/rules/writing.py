"""Rules and recommendations as rows to write out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation, unique_names
from dm_lib.discover.rules.applying import Offers
from dm_lib.discover.rules.reading import KEYS
from dm_lib.discover.rules.rules import Measured

_COLUMNS = (
    *(Column("antecedent", "text"), Column("consequent", "text"), Column("baskets", "integer")),
    *(Column(name, "number") for name in ("support", "confidence", "lift", "leverage", "conviction")),
)


def rule_rows(rules: Iterable[Measured], folder: Path) -> Relation:
    """The rules in order, with their conditions joined by plus signs. They are staged in the folder."""
    path, encoder = folder / "rules.jsonl", msgspec.json.Encoder()
    with path.open("wb") as file:
        file.writelines(encoder.encode(rule) + b"\n" for rule in rules)
    types = ", ".join(f"{column.name}: '{column.sql_type}'" for column in _COLUMNS[1:])
    staged = (
        f"read_json({sql.source_path(path)}, format = 'newline_delimited', hive_partitioning = false,"
        f" columns = {{antecedent: 'VARCHAR[]', {types}}})"
    )
    return Relation(
        f"(SELECT * REPLACE (array_to_string(antecedent, ' + ') AS antecedent) FROM {staged})", _COLUMNS
    )


def offer_rows(db: Db, made: Offers, rules: Sequence[Measured], key: Column | None, folder: Path) -> Relation:
    """A row for each offer. `key` is the column that named the baskets; without one, they are numbered rows."""
    import pyarrow as pa

    db.register("offers", pa.table({"place": made.baskets, "rank": made.ranks, "rule": made.rules}))
    db.run(f"CREATE OR REPLACE TEMP TABLE offered AS FROM {rule_rows(rules, folder).sql}")
    own = [Column("rank", "integer"), Column("recommended", "text"), Column("confidence", "number")]
    own += [Column("lift", "number"), Column("because", "text")]
    [name] = unique_names([key.name if key else "row"], [column.name for column in own])
    query = (
        f"(SELECT {'k.key' if key else 'o.place + 1'} AS {sql.name(name)}, o.rank + 1 AS rank,"
        " r.consequent AS recommended, r.confidence, r.lift,"
        " coalesce(nullif(r.antecedent, ''), 'best-seller') AS because"
        f" FROM offers o JOIN offered r ON r.rowid = o.rule {f'JOIN {KEYS} k USING (place)' if key else ''}"
        " ORDER BY o.place, o.rank)"
    )
    return Relation(query, (Column(name, key.type if key else "integer"), *own))
