"""The profile of a table: exact statistics for each column, and what looks wrong."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec import structs

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import Column, Relation
from dm_lib.profile import checks, columns, counts
from dm_lib.profile.counts import Numbers
from dm_lib.profile.summary import ColumnProfile, Profile

VIF_ROWS = 20_000
VIF_COLUMNS = 300
LARGEST_VIF = 1e6  # stands for an exact dependence


def profile(db: Db, relation: Relation, progress: Progress = silent) -> Profile:
    rows = db.value(f"SELECT count(*) FROM {relation.sql}")
    described: dict[str, ColumnProfile] = {}
    samples: dict[str, np.ndarray] = {}
    for column, sample in _describe_each(db, relation, rows):
        progress(0.9 * len(described) / len(relation.columns), f"Describing “{column.name}”")
        described[column.name] = column
        if sample is not None and len(samples) < VIF_COLUMNS:
            samples[column.name] = sample
    progress(0.9, "Checking quality")
    for name, vif in _inflation(samples).items():
        described[name] = structs.replace(described[name], vif=vif)
    ordered = tuple(described[name] for name in relation.names)
    found = Profile(rows=rows, columns=ordered, duplicates=_duplicates(db, relation, ordered))
    return structs.replace(found, findings=checks.run_checks(found))


def _describe_each(
    db: Db, relation: Relation, rows: int
) -> Iterator[tuple[ColumnProfile, np.ndarray | None]]:
    """Each column, and for a measurement its values in a fixed sample of the rows."""
    chosen = np.random.default_rng(0).choice(rows, min(rows, VIF_ROWS), replace=False)
    ordered = [column for column in relation.columns if column.numeric or column.temporal]

    def describe(column: Column, fetched: np.ndarray) -> tuple[ColumnProfile, np.ndarray | None]:
        sample = counts.as_floats(fetched[chosen])
        described = columns.describe_numbers(column, Numbers.of(fetched), rows)
        return described, _measurements(described, sample)

    with ThreadPoolExecutor() as pool:  # NumPy sorts on one core, but lets go of the interpreter
        for batch in counts.batches(ordered, rows, counts.NUMBER_CELLS):
            yield from pool.map(describe, batch, counts.fetch_numbers(db, relation, batch))
    others = [column for column in relation.columns if not (column.numeric or column.temporal)]
    for batch in counts.batches(others, rows, counts.TEXT_CELLS):
        for column, texts in zip(batch, counts.count_texts(db, relation, batch, rows), strict=True):
            yield columns.describe_texts(column, texts, rows), None


def _measurements(column: ColumnProfile, sample: np.ndarray) -> np.ndarray | None:
    if column.kind not in ("discrete", "continuous") or not column.deviation:
        return None
    # Columns that share a placeholder or a wild row would seem to move together.
    suspect = np.isin(sample, [code.value for code in column.placeholders])
    if outliers := column.outliers:
        suspect |= (sample < outliers.low) | (sample > outliers.high)
    return np.where(suspect, np.nan, sample / column.deviation)


def _inflation(samples: dict[str, np.ndarray]) -> dict[str, float]:
    """Variance inflation factors. A missing value counts as its column's mean, which can only blur a link."""
    varied = {name: x for name, x in samples.items() if np.fmax.reduce(x) > np.fmin.reduce(x)}
    centred = [np.nan_to_num(x - np.nanmean(x)) for x in varied.values()]
    if len(centred) < 2 or len(centred[0]) < 5 * len(centred):
        return {}
    strengths, directions = np.linalg.eigh(np.corrcoef(centred))
    factors = (directions**2 / np.maximum(strengths, 1e-12)).sum(axis=1)
    return dict(zip(varied, np.minimum(factors, LARGEST_VIF).tolist(), strict=True))


def _duplicates(db: Db, relation: Relation, described: Sequence[ColumnProfile]) -> int:
    """Rows that repeat an earlier one, by a 64-bit hash of every column."""
    if not described or any(column.distinct == column.rows for column in described):
        return 0
    [hashes] = db.arrays(f"SELECT hash({', '.join(map(sql.name, relation.names))}) AS h FROM {relation.sql}")
    hashes.sort()
    return int((hashes[1:] == hashes[:-1]).sum())
