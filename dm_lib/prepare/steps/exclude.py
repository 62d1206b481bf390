"""Leaving columns out of the model."""

from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import fold
from dm_lib.core.words import listing
from dm_lib.prepare.step import Fit, Stage, Step, Training, Transform


class Exclude(Step, frozen=True, tag="exclude"):
    title = "Exclude"
    purpose = "Keep columns out of the model, for a reason that you give."
    group = "Select columns"
    stage = Stage.EXCLUDE

    columns: Annotated[tuple[str, ...], Param("Columns", pick="column")] = ()
    derived: Annotated[bool, Param("Also leave out whatever earlier steps made from them")] = True

    def __post_init__(self) -> None:
        if not self.columns:
            raise UserError("No column is chosen. Choose at least one to exclude.")

    def describe(self) -> str:
        return f"Exclude {listing(self.columns)}"

    def fit(self, training: Training) -> Fit:
        training.pick(self.columns, lambda _: True)  # notes any name that is unknown
        excluded = {fold(name) for name in self.columns}
        drops = tuple(
            name
            for name in training.rows.names
            if excluded
            & {fold(origin) for origin in (name, *(training.origins[name] if self.derived else ()))}
        )
        return Fit(Transform(drops=drops), dict.fromkeys(drops, "Left out"))
