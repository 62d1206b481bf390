"""The test design, and how the trained models compare."""

import statistics
from collections.abc import Mapping, Sequence

from dm_lib.core.words import count, percent, series
from dm_lib.report.lift import AUC_HELP, LIFT_HELP, USEFUL_AUC
from dm_lib.report.section import Answer, Block, Grid, Heading, Section, Text
from dm_lib.store.records import Design, Result

_MATERIAL_AUC = 0.03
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
    later, validation = result.later, result.validation
    if not later or validation.auc - later.auc < _MATERIAL_AUC:
        return None
    return Answer(
        f"Expect less in a new period. Trained on earlier rows and tried on the latest fifth, this model has "
        f"an AUC of {later.auc:.3f} and a top-decile lift of {later.lift:.2f}, against {validation.auc:.3f} and "
        f"{validation.lift:.2f} when periods are mixed. Promise the lower figures.",
        "warning",
    )


def selection_answer(label: str, result: Result) -> Answer:
    skill = result.validation
    if skill.auc < USEFUL_AUC:
        return Answer(
            f"{label} ranks hardly better than chance, with a validation AUC of {skill.auc:.3f}. "
            "Look for data that says more about the outcome.",
            "warning",
        )
    return Answer(
        f"{label} is selected: its best tenth responds at {skill.lift:.1f} times the average rate, "
        f"and its validation AUC is {skill.auc:.3f}.",
        "good",
    )


def leaderboard_section(results: Mapping[str, Result], notes: Sequence[str] = ()) -> Section:
    """Models by label, in the order given. All were validated on the same folds."""
    timed = any(result.later for result in results.values())
    headings = [
        Heading("Model"),
        Heading("AUC", "decimal", AUC_HELP),
        Heading("± between folds", "decimal", "The standard deviation of the folds’ AUCs."),
        Heading("Top-decile lift", "ratio", LIFT_HELP),
        *[Heading("AUC on later rows", "decimal", "Trained on earlier rows, tried on the latest fifth.")]
        * timed,
        Heading("Seconds", "ratio", "Fitting, over all folds."),
    ]
    rows = [
        [
            label,
            result.validation.auc,
            statistics.stdev(result.fold_aucs) if len(result.fold_aucs) > 1 else None,
            result.validation.lift,
            *[result.later.auc if result.later else None] * timed,
            result.seconds,
        ]
        for label, result in results.items()
    ]
    blocks: list[Block] = [Grid(headings, rows), *(Text(note, quiet=True) for note in notes)]
    return Section("Models compared on validation rows", blocks)


def importance_section(importance: Mapping[str, float]) -> Section:
    used = [(name, share) for name, share in importance.items() if share >= 0.0005]
    headings = [
        Heading("Column"),
        Heading("Share", "bar", "How far scores move when this column alone is shuffled."),
    ]
    return Section(
        "Importance", [Grid(headings, used[:_MOST_INPUTS], "What the selected model relies on most")]
    )


def sampling_note(rows: int, design: Design) -> list[str]:
    share = rows / design.counts.training
    return [f"To bound time and memory, training used a random {percent(share)} of the rows."] * (share < 1)
