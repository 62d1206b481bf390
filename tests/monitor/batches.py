"""Generated customers, and the shortest way from columns to a `Drift`."""

import numpy as np
import pyarrow as pa

from dm_lib.monitor.drift import measure
from dm_lib.monitor.reference import freeze
from tests.support import make_table


def customers(rows=4_000, seed=0, **replaced):
    rng = np.random.default_rng(seed)
    return {
        "income": rng.lognormal(10, 0.6, rows),
        "age": rng.integers(18, 90, rows),
        "balance": rng.normal(0, 900, rows),
        "channel": rng.choice(["web", "mail", "phone"], rows, p=[0.5, 0.3, 0.2]).tolist(),
    } | replaced


def blanked(values, share, seed=0):
    return pa.array(values, mask=np.random.default_rng(seed).random(len(values)) < share)


def compared(db, folder, before, after, importance=None, scores=None):
    """The reference and the drift. Importance is shared equally, and scores are even, unless given."""
    training, batch = make_table(folder, before), make_table(folder, after)
    scores = scores or [np.linspace(0, 1, table.rows) for table in (training, batch)]
    old, new = (make_table(folder, {"score": side}) for side in scores)
    reference = freeze(db, training, old, importance or dict.fromkeys(before, 1 / len(before)))
    return reference, measure(db, reference, batch, new if set(before) <= set(after) else None)
