"""A column that the user works out from others."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from dm_lib.core.errors import UserError
from dm_lib.core.expr import reads, to_sql
from dm_lib.core.formula.parser import parse
from dm_lib.core.params import Param
from dm_lib.core.table import RESERVED_NAMES, Column, fold
from dm_lib.core.words import count, number
from dm_lib.prepare.step import Fit, Stage, Step, Training, Transform
from dm_lib.prepare.steps.changes import Keep, made
from dm_lib.prepare.steps.figures import measure

Parsed = TypeVar("Parsed")


class Formula(Step, frozen=True, tag="formula"):
    title = "Formula"
    purpose = "Work out a column from others, such as spend per visit."
    group = "Construct"
    stage = Stage.CONSTRUCT

    name: Annotated[str, Param("Name", "The name of an existing column replaces it.")] = ""
    formula: Annotated[
        str, Param("Formula", "Such as if(visits > 0, [net spend] / visits, 0).", formula=True, long=True)
    ] = ""
    keep: Keep = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.name.strip() and self.formula.strip()):
            raise UserError("The column needs a name and a formula. Give both.")

    def describe(self) -> str:
        return f"Work out “{self.name.strip()}” as {' '.join(self.formula.split())}"

    def fit(self, training: Training) -> Fit:
        expr, type = read(training, self.formula, parse).as_column()
        replaced = training.rows.find(self.name)
        name = replaced.name if replaced else self.name.strip()
        if not replaced and fold(name) in map(fold, [*training.origins, *RESERVED_NAMES]):
            raise UserError(f"The name “{name}” is reserved, or belongs to a dropped column. Choose another.")
        value = to_sql(expr)
        [(missing, low, high)] = measure(
            training, [[f"count(*) - count({value})", f"min({value})", f"max({value})"]]
        )
        learned = f"Missing in {count(missing, 'row')}"
        if type == "number" and low is not None:
            learned = f"From {number(low)} to {number(high)}; {learned.lower()}"
        drops = () if self.keep else tuple(sorted(reads(expr) - {name}))
        return Fit(Transform((made(name, expr, type),), drops), {name: learned})


def read(training: Training, text: str, parser: Callable[[str, Sequence[Column]], Parsed]) -> Parsed:
    """The parsed text. A column that an earlier step took away is told apart from one that never was."""
    try:
        return parser(text, training.rows.columns)
    except UserError as refusal:
        for name in training.origins:
            if fold(str(refusal)).startswith(fold(f"There is no column “{name}”")):
                training.column(name)
        raise
