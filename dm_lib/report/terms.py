"""A model's own terms: a regression's coefficients, or a scorecard's points."""

import math
from collections.abc import Collection, Sequence
from itertools import groupby

from dm_lib.core.words import count, listing, number, series
from dm_lib.explain.points import ANYTHING_ELSE, Line, Scale
from dm_lib.learn.regress.exhibits import COEFFICIENTS, ERROR, P_VALUE, RATIOS, REMARK
from dm_lib.model.model import Exhibit, Model
from dm_lib.model.predictor import Calibration, Mapped, Weighted
from dm_lib.report.cells import cell_text
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Section, Style, Text

_LEAST_P = 0.0001
_MOST_LEVELS = 12
_MOST_MARKS = 16
_STYLES: dict[str, Style] = {
    **dict.fromkeys(["Step", "Coefficients"], "integer"),
    **dict.fromkeys(["t", "z", "AIC", "SBC", "Log-likelihood"], "ratio"),
    "Information value": "decimal",
}


def exhibit_section(model: Model, reexpressed: Sequence[str], private: Collection[str] = ()) -> Section:
    """The model's exhibits, without the levels of `private` columns."""
    blocks: list[Block] = []
    for exhibit in (part for whole in model.exhibits for part in _narrowed(whole)):
        blocks.append(_block(exhibit, private))
        notes = [exhibit.note, *(_cautions(model, reexpressed) if exhibit.title == COEFFICIENTS else ())]
        blocks += [Text(note, quiet=True) for note in notes if note]
    return Section("The model’s terms", blocks)


def scorecard_section(
    lines: Sequence[Line], scale: Scale, private: Collection[str] = (), every_level: bool = False
) -> Section:
    """A long list of levels is cut short. With `every_level`, a further table has them all."""
    settings, task = scale.settings, scale.model.task
    headings = [
        *(Heading("Characteristic"), Heading("Bin"), Heading("Points", "integer")),
        Heading("Rows", "percent", "The bin’s share of the training rows."),
        Heading("Rate", "percent", f"The share of the bin’s rows that are “{task.positive}”."),
        Heading("WoE", "decimal", "Weight of evidence: the log of the bin’s odds over the odds of all rows."),
    ]
    rows = [
        (f.characteristic, _bin(line, private), f.points, f.share, f.rate, f.evidence)
        for line in lines
        for f in [line.figures]
    ]
    good, bad = task.classes[:: 1 if settings.per_point < 0 else -1]
    doubling = math.log(2) / abs(scale.margin_at(1) - scale.margin_at(0))
    odds = math.exp(math.copysign(1, settings.per_point) * scale.margin_at(settings.base))
    answer = (
        f"Add the base points and one bin’s points from each characteristic. At {count(settings.base, 'point')} "
        f"the odds of “{good}” to “{bad}” are {number(odds)} to 1, and every {number(doubling)} more double them."
    )
    blocks: list[Block] = [Answer(answer), Grid(headings, rows, "Scorecard"), _scale(lines, scale)]
    long = [line for line in lines if len(line.phrases) > _MOST_LEVELS and line.inputs.isdisjoint(private)]
    cut = {line.figures.characteristic for line in long}
    if cut and every_level:
        whole = [line for line in lines if line.figures.characteristic in cut]
        levels = [(n.figures.characteristic, level, n.figures.points) for n in whole for level in n.phrases]
        blocks.append(
            Grid([headings[0], Heading("Level"), headings[2]], sorted(levels), "Every level’s points")
        )
    for exhibit in scale.model.exhibits[1:]:
        blocks += [_block(exhibit, private), Text(exhibit.note, quiet=True)]
    return Section("The scorecard", blocks)


def _bin(line: Line, private: Collection[str]) -> str:
    if not line.inputs.isdisjoint(private):
        return "values withheld"
    rest = [phrase for phrase in line.phrases if phrase in ("missing", ANYTHING_ELSE)]
    named = [phrase for phrase in line.phrases if phrase not in rest]
    if len(named) > _MOST_LEVELS:
        return ", or ".join([series(named, "or", _MOST_LEVELS // 2), *rest])
    return series([*named, *rest], "or", len(line.phrases))


def _scale(lines: Sequence[Line], scale: Scale) -> Grid:
    """Round totals, from below the lowest that the card can give to above the highest."""
    points = [
        [n.figures.points for n in own] for _, own in groupby(lines, lambda n: n.figures.characteristic)
    ]
    base, step = scale.settings.base, scale.settings.doubling
    low, high = sum(map(min, points)) - base, sum(map(max, points)) - base
    step *= max(1, math.ceil((high - low) / step / _MOST_MARKS))
    totals = [base + step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    chances = [(1 + math.tanh(scale.margin_at(total) / 2)) / 2 for total in totals]
    formula = (
        f"1 ÷ (1 + exp(−({scale.margin_at(0):.6f} + {scale.margin_at(1) - scale.margin_at(0):.8f} × points)))"
    )
    headings = [
        Heading("Total points", "integer"),
        Heading(f"Probability of “{scale.model.task.positive}”", "percent", formula.replace("+ -", "− ")),
    ]
    return Grid(headings, list(zip(totals, chances, strict=True)), "From points to probability")


def _narrowed(exhibit: Exhibit) -> list[Exhibit]:
    """Tested coefficients are too wide for a page. So remarks fill empty cells, and odds ratios go apart."""
    if ERROR not in exhibit.headings:
        return [exhibit]
    rows = [dict(zip(exhibit.headings, row, strict=True)) for row in exhibit.rows]
    rows = [row | {ERROR: row.get(REMARK) or row[ERROR]} for row in rows]

    def part(
        title: str, headings: list[str], kept: list[dict[str, str | float | None]], note: str
    ) -> Exhibit:
        return Exhibit(title, tuple(headings), tuple(tuple(row[h] for h in headings) for row in kept), note)

    parts = [
        part(exhibit.title, [h for h in exhibit.headings if h not in (*RATIOS, REMARK)], rows, exhibit.note)
    ]
    if rated := [row for row in rows if row.get(RATIOS[0]) is not None]:
        note = "How many times greater the odds are for one more unit of the term, with a 95% interval."
        parts.append(
            part("Odds ratios", [h for h in exhibit.headings if h in ("Class", "Term", *RATIOS)], rated, note)
        )
    return parts


def _block(exhibit: Exhibit, private: Collection[str]) -> Block:
    """A single row of numbers is shown as figures."""
    worded = [all(isinstance(row[n], str) for row in exhibit.rows) for n in range(len(exhibit.headings))]
    headings = [
        Heading(title, "text" if words else _STYLES.get(title, "number"))
        for title, words in zip(exhibit.headings, worded, strict=True)
    ]
    rows = [
        [_cell(*pair, private) for pair in zip(exhibit.headings, row, strict=True)] for row in exhibit.rows
    ]
    if len(rows) == 1 and not any(worded):
        return Figures(
            [Figure(h.title, cell_text(v, h.style)) for h, v in zip(headings, rows[0], strict=True)]
        )
    return Grid(headings, rows, exhibit.title)


def _cell(heading: str, value: str | float | None, private: Collection[str]) -> str | float | None:
    if isinstance(value, str):
        return next((f"{name} = (withheld)" for name in private if value.startswith(f"{name} = ")), value)
    return f"< {_LEAST_P}" if heading == P_VALUE and value is not None and value < _LEAST_P else value


def _cautions(model: Model, reexpressed: Sequence[str]) -> list[str]:
    """What stands between the coefficients and the table's own units."""
    notes = []
    if reexpressed:
        notes.append(
            f"The recipe scales, transforms or encodes {listing(reexpressed)}. Their coefficients are for one unit "
            "of the prepared number, which for a date is a day."
        )
    match model.predictor:
        case Weighted((Mapped(function="exp"),)):
            notes.append("These figures are for the logarithm of the amount, so 0.1 means about 10% more.")
    if (line := model.calibration) != Calibration():
        shift = f"adds {line.offsets[0]:z.3f}" if len(line.offsets) == 1 else "shifts each class"
        notes.append(
            f"These are the coefficients as fitted. Calibration then multiplies their sum by {line.slope:.3f} and "
            f"{shift}, which changes the probabilities but not the order of the log-odds."
        )
    return notes
