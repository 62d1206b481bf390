"""The test design, and how the trained models compare."""

from collections.abc import Mapping

from dm_lib.core.words import count, series
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.report.lift import USEFUL_AUC
from dm_lib.report.section import Answer, Grid, Heading, Section
from dm_lib.store.records import Design, Result

_MATERIAL_AUC = 0.03
_MATERIAL_ERROR = 1.15
_MOST_INPUTS = 10


def design_text(design: Design) -> str:
    """How the rows were split, in a sentence or two."""
    counts, settings = design.counts, design.settings
    if settings.by_time:
        how = f"the latest by “{settings.time}”" if settings.time else "the last in the file"
    else:
        how = f"picked at random by “{design.key}”" if design.key else "picked at random"
    text = f"{count(counts.training, 'training row')} are validated in {settings.folds} folds. "
    text += (
        f"The holdout is {count(counts.holdout, 'row')}, {how}." if counts.holdout else "There is no holdout."
    )
    unused = {
        "outside the population": counts.ineligible,
        "with no outcome": counts.unlabelled,
        "whose outcome window reaches into the holdout": counts.too_recent,
    }
    left_out = series(f"{count(rows, 'row')} {why}" for why, rows in unused.items() if rows)
    return f"{text} Left out: {left_out}." if left_out else text


def later_warning(result: Result) -> Answer | None:
    """The out-of-time figures, if they are materially worse than those from shuffled rows."""
    later, mixed = result.later, result.validation
    if not later:
        return None
    codes: tuple[Code, ...] = ("auc", "lift") if "auc" in later else ("rmse", "mae")
    if "auc" in later:
        worse = mixed["auc"] - later["auc"] >= _MATERIAL_AUC
    else:
        worse = later["rmse"] > _MATERIAL_ERROR * mixed["rmse"]
    figures = series(f"{MEASURES[code].noun} {MEASURES[code].spell(later[code])}" for code in codes)
    usual = series(MEASURES[code].spell(mixed[code]) for code in codes)
    text = (
        "Expect less in a new period. Trained on earlier rows and tried on the latest fifth, this model has "
        f"{figures}, against {usual} when periods are mixed. Promise the later figures."
    )
    return Answer(text, "warning") if worse else None


def selection_answer(label: str, result: Result) -> Answer:
    skill = result.validation
    if "auc" not in skill:
        return Answer(f"{label} is selected: its validation RMSE is {skill['rmse']:.4g}.", "good")
    if skill["auc"] < USEFUL_AUC:
        return Answer(
            f"{label} ranks hardly better than chance, with a validation AUC of {skill['auc']:.3f}. "
            "Look for data that says more about the outcome.",
            "warning",
        )
    return Answer(
        f"{label} is selected: its best tenth responds at {skill['lift']:.1f} times the average rate, "
        f"and its validation AUC is {skill['auc']:.3f}.",
        "good",
    )


def importance_section(importance: Mapping[str, float]) -> Section:
    used = [(name, share) for name, share in importance.items() if share >= 0.0005]
    headings = [
        Heading("Column"),
        Heading("Share", "bar", "How far scores move when this column alone is shuffled."),
    ]
    return Section(
        "Importance", [Grid(headings, used[:_MOST_INPUTS], "What the selected model relies on most")]
    )
