"""The tables that explain a regression."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from dm_lib.core.words import count, listing
from dm_lib.learn.regress.design import REDUNDANT, Design
from dm_lib.learn.regress.estimate import Estimate
from dm_lib.learn.regress.likelihood import Criterion
from dm_lib.learn.regress.stepwise import Stage
from dm_lib.model.model import Exhibit

COEFFICIENTS = "Coefficients"
P_VALUE = "p-value"
ERROR = "Standard error"
RATIOS = ("Odds ratio", "Ratio from", "Ratio to")
REMARK = "Remark"

_INFLATED = 10

Cell = str | float | None


def penalised(design: Design, coefficients: np.ndarray) -> Exhibit:
    """`coefficients` has a row for the intercept and every feature, and a column for each output."""
    examples, places = design.examples, range(len(design.centre))
    own = design.unscaling(places) @ coefficients
    columns = {"Coefficient": own, "Per standard deviation": _blank(coefficients, [0])}
    if len(examples.classes) == 2:
        columns[RATIOS[0]] = _ratio(own)
    remarks = {n: "Dropped by the penalty" for n in places if not coefficients[n + 1].any()}
    remarks |= {n: design.why_not(n) for n in places if not design.factor[n]}
    note = (
        "The penalty pulls coefficients towards zero on purpose, so standard errors and p-values would mislead. "
        "For those, train with the method “plain”. Every level of a category has a coefficient, so read the "
        "differences between levels."
    )
    return _table(design, places, examples.classes if examples.many else (), columns, remarks, note)


def tested(design: Design, found: Estimate, offered: Sequence[int], selected: bool) -> Exhibit:
    """`offered` holds the features of the model's inputs, whether or not they have a coefficient."""
    from scipy import stats

    examples, (rows, size) = design.examples, found.likelihood.x.shape
    back = design.unscaling(found.places)
    own, each = back @ found.coefficients, np.kron(back, np.eye(found.coefficients.shape[1]))
    error = np.sqrt(np.abs(((each @ found.covariance) * each).sum(axis=1))).reshape(own.shape)
    held = np.flatnonzero(found.separated).tolist()
    error = _blank(np.where(error > 0, error, np.nan), [0, *held] * bool(held))
    law = stats.norm() if examples.classes else stats.t(rows - size)
    reach = law.ppf(0.975) * error
    columns = {
        "Coefficient": own,
        ERROR: error,
        "z" if examples.classes else "t": own / error,
        P_VALUE: 2 * law.sf(np.abs(own / error)),
        "95% from": own - reach,
        "95% to": own + reach,
    }
    if examples.classes:
        ratios = zip(RATIOS, (own, own - reach, own + reach), strict=True)
        columns |= {title: _blank(_ratio(values), held) for title, values in ratios}
    remarks = {n: design.why_not(n) for n in offered if n not in found.places}
    remarks |= {found.places[row - 1]: "Separating" for row in held if row}
    note = _reading(design, found, selected, REDUNDANT in remarks.values())
    return _table(design, found.places, examples.classes[1:] if examples.many else (), columns, remarks, note)


def overall(found: Estimate) -> Exhibit:
    likelihood, best = found.likelihood, found.likeliest
    rows, nothing = len(likelihood.x), likelihood.only([0])
    explained = 1 - likelihood.misfit(best) / nothing.misfit(nothing.maximum(nothing.zeros))
    figures = {"McFadden’s R²": explained}
    if likelihood.linear:
        figures = {"R²": explained, "Adjusted R²": 1 - (1 - explained) * (rows - 1) / (rows - best.size)}
    figures["Log-likelihood"] = -likelihood.deviance(best) / 2
    figures |= {"AIC": likelihood.criterion("AIC", best), "SBC": likelihood.criterion("SBC", best)}
    note = (
        f"From {count(rows, 'training row')} and {count(best.size, 'coefficient')}. Lower AIC and SBC are better, "
        "among models of the same rows and target."
    )
    return Exhibit("Fit", tuple(figures), (tuple(figures.values()),), note)


def trace(stages: Sequence[Stage], criterion: Criterion) -> Exhibit:
    return Exhibit(
        "Selection",
        ("Step", "Move", "Coefficients", criterion),
        tuple((n, stage.move, stage.coefficients.size, stage.value) for n, stage in enumerate(stages)),
        f"Each step takes the move that lowers {criterion} most, until none does. Validation repeated the "
        "selection inside every fold.",
    )


def _reading(design: Design, found: Estimate, selected: bool, redundant: bool) -> str:
    examples = design.examples
    separating = [examples.columns[n].name for n in compress(found.places, found.separated[1:])]
    tangled = design.inflation(found.places) > _INFLATED
    entangled = [examples.columns[n].name for n in compress(found.places, tangled)]
    notes = {
        f"Other terms nearly repeat {listing(entangled)} (variance inflation over {_INFLATED}), so do not read "
        "such a coefficient alone.": bool(entangled),
        "A level is compared with its category’s reference level, or else with the levels not listed.": any(
            " = " in column.name for column in examples.columns
        ),
        "A redundant term follows from earlier ones, whose coefficients include its effect.": redundant,
        f"Each class is compared with {listing(examples.classes[:1])}.": examples.many,
        "The rows have weights, so the standard errors are robust (sandwich) ones.": found.robust,
        "The same rows chose the inputs, so the p-values are too small and the intervals too narrow.": selected,
        f"Some rows’ class follows without exception from {listing(separating)}. Such a term has no finite best "
        "coefficient, so it is held back, and neither it nor the intercept is tested. "
        "Look for a rare level or a leak.": bool(separating),
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _table(
    design: Design,
    places: Sequence[int],
    classes: Sequence[str],
    columns: dict[str, np.ndarray],
    remarks: dict[int, str],
    note: str,
) -> Exhibit:
    """A row for each term and class. A feature that has only a remark keeps its place among the others."""
    figures = dict(zip([-1, *places], np.stack(list(columns.values()), axis=-1), strict=True))
    rows: list[tuple[Cell, ...]] = []
    for output, lead in enumerate([(name,) for name in classes] or [()]):
        for n in sorted({*figures, *remarks}):
            values = figures[n][output].tolist() if n in figures else [np.nan] * len(columns)
            cells = (value if np.isfinite(value) else None for value in values)
            term = design.examples.columns[n].name if n >= 0 else "Intercept"
            rows.append((*lead, term, *cells, *[remarks.get(n, "")] * bool(remarks)))
    headings = (*["Class"] * bool(classes), "Term", *columns, *[REMARK] * bool(remarks))
    return Exhibit(COEFFICIENTS, headings, tuple(rows), note)


def _ratio(log_odds: np.ndarray) -> np.ndarray:
    """The intercept has none."""
    return _blank(np.exp(np.where(log_odds < 700, log_odds, np.nan)), [0])


def _blank(values: np.ndarray, rows: Sequence[int]) -> np.ndarray:
    return np.where(np.isin(np.arange(len(values)), rows)[:, None], np.nan, values)
