"""What the routes outside a project share: a model's outputs, and a safe place to work them out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, Relation
from dm_lib.model.model import Model
from dm_lib.model.scored import score_columns, with_scores


def outputs_for(db: Db, model: Model, rows: Relation) -> pa.Table:
    """The outputs alone, for rows that have been read already."""
    try:
        scores = model.score(db, rows)
    except (duckdb.DataError, duckdb.InvalidInputException, OSError) as error:  # Arrow passes on an OSError
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"The model could not score these rows ({cause}). Check them, and the model."
        ) from None
    nothing = Relation(f"range({len(scores)})", ())
    return db.arrow(with_scores(db, nothing, model.task, scores, model.population).query)


def beside_outputs(db: Db, model: Model, names: Sequence[str]) -> tuple[list[str], tuple[Column, ...]]:
    """The names as they would stand in a scored file, and the columns that would follow them."""
    rows = Relation("", tuple(Column(name, "text") for name in dict.fromkeys(names)))
    none = np.empty((0, len(score_columns(model.task))))
    scored = with_scores(db, rows, model.task, none, model.population)
    kept = dict(zip(rows.names, scored.names, strict=False))
    return [kept[name] for name in names], scored.columns[len(kept) :]


@contextmanager
def sealed(*files: Path, threads: int | None = None) -> Iterator[Db]:
    """A connection that can reach no file but these, and no network."""
    allowed = ", ".join(f"{sql.source_path(file)}, {sql.literal(str(file))}" for file in files)
    with connect() as db:
        if threads:
            db.run(f"SET threads = {threads}")
        db.run(
            f"SET allowed_paths = [{allowed}]; SET enable_external_access = false; SET lock_configuration = true"
        )
        yield db
