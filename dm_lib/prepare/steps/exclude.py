"""Leaving columns out of the model."""

from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import fold
from dm_lib.core.words import listing
from dm_lib.prepare.step import Fit, Step, Training, Transform


class Exclude(Step, frozen=True, tag="exclude"):
    title = "Exclude"
    purpose = "Keep columns out of the model, along with anything that earlier steps made from them."

    columns: Annotated[tuple[str, ...], Param("Columns", pick="column")] = ()

    def __post_init__(self) -> None:
        if not self.columns:
            raise UserError("No column is chosen. Choose at least one to exclude.")

    def describe(self) -> str:
        return f"Exclude {listing(self.columns)}"

    def fit(self, training: Training) -> Fit:
        excluded = {fold(name) for name in self.columns}
        drops = tuple(
            name
            for name in training.rows.names
            if excluded & {fold(origin) for origin in (name, *training.origins[name])}
        )
        return Fit(Transform(drops=drops), dict.fromkeys(drops, "Left out"))
