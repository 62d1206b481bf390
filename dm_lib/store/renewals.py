"""The record of renewing a live model. Like those in `records`, it is the stored format."""

from msgspec.structs import replace

from dm_lib.prepare.editing import without_excluding
from dm_lib.store.records import Design, How, Recipe


class Renewal(Design, frozen=True, kw_only=True, tag="renewal"):
    """The rows and split of a run that renews a champion. The project's own design stays as it is.

    `source` says how new rows are read and assembled, while `table` holds the rows that were gathered.
    """

    how: How
    parent: str
    """The model that was renewed."""
    parent_cases: int
    parent_file: str
    """Its predictions for the holdout, or if there is none for the `judged` rows."""
    judged: tuple[int, int]
    """The range of rows whose out-of-fold scores give the cut-off and the reference."""
    levelled: bool
    """Whether those rows are the latest, and so set the level of a refitted model's scores too."""
    batches: tuple[int, ...]
    """The first records of the batches that `table` holds or supersedes."""
    admitted: tuple[str, ...] = ()
    """Columns that the recipe leaves out only for never varying, and that have since begun to."""
    account: str
    """Which rows were used for what, in sentences."""

    @property
    def cases(self) -> int:
        """The parent's, so that the two models' totals can be compared."""
        return self.parent_cases

    def refitted(self, recipe: Recipe) -> Recipe:
        if not self.admitted:
            return recipe
        return replace(recipe, steps=tuple(without_excluding(recipe.steps, self.admitted)))
