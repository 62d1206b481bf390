"""What a network says about each new row."""

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.discover.dependencies.network import BIT, Network


def scored_rows(db: Db, network: Network, codes: np.ndarray, predict: str | None) -> Relation:
    """Each row's likelihood, then the likeliest state of the column to predict and of every unknown value."""
    import pyarrow as pa

    found = network.infer(codes)
    cells = {
        Column("log_likelihood", "number"): pa.array(found.log_likelihood / BIT),
        Column("log_likelihood_gain", "number"): pa.array(
            (found.log_likelihood - network.independent(codes)) / BIT
        ),
    }
    for place, variable in sorted(enumerate(network.variables), key=lambda each: each[1].name != predict):
        chosen = variable.name == predict
        if not (blank := (codes[place] >= 0) & (not chosen)).all():
            own = network.infer(codes, hiding=place) if chosen else found
            states = pa.array(variable.states).take(pa.array(own.states[place], mask=blank))
            cells[Column(f"likeliest_{variable.name}", "text")] = states
            chances = own.chances[place].astype(float).round(6)
            cells[Column(f"chance_{variable.name}", "number")] = pa.array(chances, mask=blank)
    db.register("inferred", pa.table({f"c{n}": values for n, values in enumerate(cells.values())}))
    names = ", ".join(f"c{n} AS {sql.name(column.name)}" for n, column in enumerate(cells))
    return Relation(f"(SELECT {names} FROM inferred)", tuple(cells))
