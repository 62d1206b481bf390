"""What a recipe's steps learned."""

from collections.abc import Sequence

from dm_lib.core.words import count, listing
from dm_lib.prepare.preview import Preview
from dm_lib.prepare.recipe import FINISHING
from dm_lib.prepare.step import Fit
from dm_lib.report.section import Answer, Grid, Heading


def recipe_answer(preview: Preview, candidates: Sequence[str]) -> str:
    inputs = preview.before.column_names
    left_out = [name for name in candidates if name not in inputs]
    sentence = (
        f"The recipe turns {count(len(inputs), 'column')} into {count(preview.after.num_columns, 'feature')}"
    )
    return f"{sentence}, and leaves out {listing(left_out)}." if left_out else f"{sentence}."


def learned_grid(fit: Fit) -> Grid:
    return Grid([Heading("Column"), Heading("What was learned")], list(fit.learned.items()))


def finishing_note(preview: Preview) -> Answer | None:
    """Which columns the recipe left as text or dates, for the closing steps to turn into numbers."""
    names = [name for fit in preview.fits[-len(FINISHING) :] for name in fit.learned]
    if not names:
        return None
    return Answer(f"No step turns {listing(names)} into numbers, so that is done automatically at the end.")
