"""The settings that sampling steps share."""

from typing import Annotated, Literal

from dm_lib.core.params import Param
from dm_lib.core.words import count, percent
from dm_lib.prepare.step import Stage, Step

ROWS = "Rows"  # what a row step has learned stands under this, in place of a column's name
MOST_ROWS = 10_000_000


class Sampling(Step, frozen=True, kw_only=True):
    group = "Select rows"
    stage = Stage.EXCLUDE

    seed: Annotated[
        int, Param("Seed", "The same seed gives the same sample.", 0, 2**31 - 1, advanced=True)
    ] = 1


class SizedSampling(Sampling, frozen=True):
    size: Annotated[Literal["a share", "a number of rows"], Param("Size is")] = "a share"
    share: Annotated[
        float, Param("Share of the training rows", "", 0.0001, 1, when=("size", "a share"), share=True)
    ] = 0.5
    rows: Annotated[
        int,
        Param("Rows", "Taken in each fold.", 1, MOST_ROWS, when=("size", "a number of rows")),
    ] = 10_000

    @property
    def amount(self) -> str:
        return f"{percent(self.share, 2)} of the rows" if self.size == "a share" else count(self.rows, "row")

    def wanted(self, total: int) -> int:
        """How many rows to take of `total`. It can be more than there are."""
        return share_of(total, self.share) if self.size == "a share" else self.rows


def share_of(total: int, share: float) -> int:
    """The nearest whole number, and at least one."""
    return max(1, int(total * share + 0.5))
