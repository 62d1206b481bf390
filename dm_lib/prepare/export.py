"""A table as a recipe leaves it, laid out for another tool."""

from collections.abc import Sequence
from typing import Annotated

from dm_lib.core import sql
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import DRAW, ROW, Column, Relation, unique_names
from dm_lib.prepare.recipe import Prepared, conform, plain
from dm_lib.prepare.step import Transform


class Layout(Settings, frozen=True):
    first: Annotated[tuple[str, ...], Param("Columns to put first", "The rest follow.", pick="column")] = ()
    sort_by: Annotated[
        tuple[str, ...], Param("Sort rows by", "Leave empty to keep their order.", pick="column")
    ] = ()
    descending: Annotated[bool, Param("Highest first")] = False


def training_rows(prepared: Prepared, rows: Relation, beside: Sequence[Column], sampled: bool) -> Relation:
    """The rows that the recipe was fitted on, out-of-fold where it learned from the target.

    `rows` carries ROW and DRAW, and so does the result. The `beside` columns come along untouched.
    """
    if sampled and is_sampled(prepared):
        kept = f"(SELECT {ROW} FROM {prepared.rows.sql})"
        rows = Relation(f"(FROM {rows.sql} JOIN {kept} USING ({ROW}))", rows.columns)
    transforms = [step.fit.for_training or step.fit.transform for step in prepared.steps]
    inputs = (
        [rows.column(name) for name in prepared.steps[0].before.names]
        if prepared.steps
        else prepared.recipe.inputs
    )
    return _transformed(rows, inputs, transforms, beside, prepared)


def new_rows(prepared: Prepared, rows: Relation, beside: Sequence[Column]) -> Relation:
    """Like `training_rows`, for rows that the recipe has not seen. There is one for each."""
    return _transformed(rows, prepared.recipe.inputs, prepared.recipe.transforms, beside, prepared)


def is_sampled(prepared: Prepared) -> bool:
    return any(step.fit.keep for step in prepared.steps)


def laid_out(rows: Relation, layout: Layout, shuffled: bool) -> Relation:
    """`shuffled` says that the rows are no longer in the order of ROW. Sorting is spared otherwise."""
    columns = tuple(dict.fromkeys([*map(rows.column, layout.first), *rows.columns]))
    keys = [sql.name(rows.column(name).name) + " DESC" * layout.descending for name in layout.sort_by]
    order = f"ORDER BY {', '.join([*keys, ROW])}" if keys or shuffled else ""
    return Relation(f"(FROM {rows.sql} {order})", columns)


def _transformed(
    rows: Relation,
    inputs: Sequence[Column],
    transforms: Sequence[Transform],
    beside: Sequence[Column],
    prepared: Prepared,
) -> Relation:
    # Columns that no step touched go round the steps, and so keep their type and every digit.
    made = {output.column.name for transform in transforms for output in transform.outputs}
    untouched = [rows.column(name) for name in prepared.rows.names if name not in made]
    spare = {column: f"__spare_{n}" for n, column in enumerate([*beside, *untouched])}
    copies = "".join(f", {sql.name(column.name)} AS {alias}" for column, alias in spare.items())
    carry = (ROW, DRAW, *spare.values())
    result = plain(
        conform(Relation(f"(SELECT *{copies} FROM {rows.sql})", rows.columns), inputs, carry), carry
    )
    for transform in transforms:
        result = transform.apply(result, carry)

    sources = [*beside, *(c if c.name in made else rows.column(c.name) for c in prepared.rows.columns)]
    cells = [
        spare[c] if n < len(beside) or c.name not in made else sql.name(c.name) for n, c in enumerate(sources)
    ]
    names = unique_names([*(column.name for column in beside), *prepared.rows.names])
    select = ", ".join(f"{cell} AS {sql.name(name)}" for cell, name in zip(cells, names, strict=True))
    columns = tuple(Column(name, source.type) for name, source in zip(names, sources, strict=True))
    return Relation(f"(SELECT {select}, {ROW}, {DRAW} FROM {result.sql})", columns)
