"""What the selection steps share: their candidates, the rows that they study, and their verdict."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.words import count, number
from dm_lib.prepare.sampling.pool import Pool, shuffle
from dm_lib.prepare.step import Fit, Plot, Sheet, Stage, Step, Training, Transform
from dm_lib.profile.sample import Variable

FEWEST_ROWS = 5000  # a sample is never cut below this, however many columns there are
BINS = 10
LEVELS = 200
LEVEL_ROWS = 5  # rarer levels count as one, so an identifier tells nothing


class Selection(Step, frozen=True):
    group = "Select columns"
    stage = Stage.REDUCE

    columns: Annotated[
        tuple[str, ...],
        Param("Candidates", "Leave empty for every column. Columns not named here stay.", pick="column"),
    ] = ()

    def study(self, training: Training, cells: int, *, even: bool = False) -> Pool:
        """The candidates, in as many rows as make about so many `cells`."""
        columns = training.pick(self.columns, lambda _: True)
        return shuffle(training, 0, columns, most_rows(cells, len(columns)), even=even)

    def study_target(self, training: Training, cells: int, *, even: bool = False) -> Pool:
        training.need_target()
        pool = self.study(training, cells, even=even)
        if not np.ptp(pool.outcome):
            raise UserError("The target has one value in the rows studied. Add rows, or sample fewer away.")
        return pool


class Ranking(Selection, frozen=True):
    """A selection that gives each candidate a figure, and keeps the highest."""

    keep: Annotated[Literal["the best", "those above a threshold"], Param("Keep")] = "the best"
    top: Annotated[int, Param("How many", low=1, when=("keep", "the best"))] = 20
    threshold: Annotated[
        float,
        Param(
            "Threshold", "In the unit of the table of figures.", 0, when=("keep", "those above a threshold")
        ),
    ] = 0.0

    @property
    def rule(self) -> str:
        if self.keep == "the best":
            return f"Keep the best {count(self.top, 'column')}"
        return f"Keep columns above {number(self.threshold)}"

    def rank(self, pool: Pool, heading: str, figures: Sequence[float], floor: float = -1) -> Fit:
        """The verdict on these figures. None at or under `floor` is kept, unless it is the best of all."""
        order = np.argsort(np.negative(figures), kind="stable").tolist()
        passing = (
            order[: self.top]
            if self.keep == "the best"
            else [n for n in order if figures[n] > self.threshold]
        )
        chosen = [n for n in passing if figures[n] > floor]
        notes = {} if chosen else dict.fromkeys(order[:1], "none passed, and this is the best")
        return verdict(pool, heading, {n: figures[n] for n in order}, chosen or order[:1], notes)


def most_rows(cells: int, columns: int) -> int:
    return max(FEWEST_ROWS, cells // max(columns, 20))


def verdict(
    pool: Pool,
    heading: str,
    figures: dict[int, float | None],
    chosen: Collection[int],
    notes: dict[int, str],
    plots: Sequence[Plot] = (),
) -> Fit:
    """The fit that keeps the `chosen` positions among the pool's variables, listed as `figures` has them."""
    learned, rows, chosen = {}, [], set(chosen)
    for n, figure in figures.items():
        name, fate, note = pool.variables[n].name, "Kept" if n in chosen else "Dropped", notes.get(n)
        reasons = [figure is not None and f"{heading[0].lower()}{heading[1:]} {number(figure)}", note]
        learned[name] = f"{fate}: {'; '.join(reason for reason in reasons if reason)}"
        rows.append((name, figure, f"{fate}: {note}" if note else fate))
    basis = (
        f"all {pool.total:,}"
        if len(pool) == pool.total
        else f"a sample of {len(pool):,} of the {pool.total:,}"
    )
    title = f"{len(chosen):,} of {count(len(rows), 'column')} kept, judged on {basis} training rows"
    drops = tuple(variable.name for n, variable in enumerate(pool.variables) if n not in chosen)
    sheet = Sheet(title, ("Column", heading, "Verdict"), rows)
    return Fit(Transform(drops=drops), learned, exhibits=[sheet, *plots])


def bins(variable: Variable) -> np.ndarray:
    """Each row's level or tenth, numbered from the fullest. Gaps have their own."""
    codes = variable.commonest(LEVELS, BINS)
    return np.asarray(np.minimum(codes, np.count_nonzero(np.bincount(codes)[:LEVELS] >= LEVEL_ROWS)))


def coded(pool: Pool) -> np.ndarray:
    """The bins of every variable, a row for each."""
    return np.array([bins(variable) for variable in pool.variables], int).reshape(-1, len(pool))


def standardised(values: np.ndarray) -> np.ndarray:
    """Z-scores, with a gap as the mean. A column that does not vary is all 0."""
    known = values[~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        return np.zeros(len(values))
    scale = np.abs(known).max()  # or squares could overflow
    centred = np.where(np.isnan(values), 0, values / scale - (known / scale).mean())
    return np.asarray(centred / centred.std())
