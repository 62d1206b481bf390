"""What a model relies on, how its score follows each input, and why a row scores as it does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dm_lib.core.words import listing, number, percent
from dm_lib.explain.background import spelled
from dm_lib.explain.dependence import Dependence
from dm_lib.explain.reasons import Reason
from dm_lib.model.task import Task
from dm_lib.report.section import Answer, Block, Chart, Figure, Figures, Grid, Heading, Section, Text

SLIGHT = 0.0005
"""A share of importance that would show as none."""

_MOST_INPUTS = 12
_MOST_CLASSES = 5


@dataclass(frozen=True)
class Subject:
    """The score that is explained: an amount, or the probability of one class."""

    task: Task
    about: str | None

    @property
    def title(self) -> str:
        return f"Probability of “{self.about}”" if self.task.classes else f"Predicted {self.task.target}"

    @property
    def meaning(self) -> str:
        if self.task.classes:
            return f"The score is the probability that “{self.task.target}” is “{self.about}”."
        return f"The score is the predicted “{self.task.target}”."

    def of(self, scores: np.ndarray) -> np.ndarray:
        many = len(self.task.classes) > 2
        return scores[..., self.task.classes.index(str(self.about))] if many else scores

    def spell(self, score: float) -> str:
        return percent(score) if self.task.classes else number(score)


def importance_section(importance: Mapping[str, float]) -> Section:
    used = [(name, share) for name, share in importance.items() if share >= SLIGHT]
    if not used:
        return Section("Importance", [Answer("This model gives every row the same score.", "warning")])
    leading = dict(used[:3])
    blocks: list[Block] = [
        Answer(f"The model relies most on {listing(leading)} ({percent(sum(leading.values()), 0)} in all)."),
        Grid(
            [
                Heading("Column"),
                Heading("Share", "bar", "How far scores move when this column alone is shuffled."),
            ],
            used[:_MOST_INPUTS],
        ),
    ]
    rest = sum(share for _, share in used[_MOST_INPUTS:])
    others = f"The other columns share {percent(rest, 0)}. " * bool(rest)
    caution = "This is what the model uses, which need not be a cause. Columns that repeat one another share credit."
    return Section("Importance", [*blocks, Text(others + caution, quiet=True)])


def dependence_chart(found: Dependence, subject: Subject) -> Chart:
    from dm_lib.report import explain_charts

    spread, scores = found.spread, subject.of(found.scores).tolist()
    name, share = spread.column.name, bool(subject.task.classes)
    caption = "The average score if every row had this value, and kept its others."
    missing = float(subject.of(found.when_missing))
    if spread.ordered and len(scores) > 2:
        chart: Any = explain_charts.curve(found, scores, subject.title, share=share)
        caption += " Grey bars show where the rows are."
        if spread.gaps:
            caption += f" Where it is missing ({percent(spread.gaps)} of rows): {subject.spell(missing)}."
    else:
        levels = [*zip(found.values, spread.shares[found.places].tolist(), scores, strict=True)]
        levels += [(None, spread.gaps, missing)] * bool(spread.gaps)
        if not spread.ordered:
            levels.sort(key=lambda level: -level[2])
        bars = [(f"{spelled(value)} ({percent(rows, 0)})", score) for value, rows, score in levels]
        chart = explain_charts.levels(bars, subject.title, share=share)
        caption += " In brackets, each value’s share of the rows."
        if len(spread.values) > len(scores):
            caption += f" These are the {len(scores)} commonest of {len(spread.values):,}."
    return Chart(f"How the score follows {name}", chart, caption)


def what_if_section(
    subject: Subject, scores: np.ndarray, usual: np.ndarray, reasons: Sequence[Reason], points: int | None
) -> Section:
    """`scores` are the row's, and `usual` the average row's."""
    from dm_lib.report import explain_charts

    figures = [Figure(subject.title, subject.spell(float(subject.of(scores))))]
    if points is not None:
        figures.append(Figure("Points", f"{points:,}"))
    figures.append(Figure("Average of sampled rows", subject.spell(float(subject.of(usual)))))
    blocks: list[Block] = [Figures(figures)]
    if points is not None:
        blocks.append(
            Text(f"{subject.meaning} The reasons speak of that, and not of the points.", quiet=True)
        )
    if scores.ndim:
        likeliest = sorted(zip(subject.task.classes, scores.tolist(), strict=True), key=lambda pair: -pair[1])
        blocks.append(Grid([Heading("Class"), Heading("Probability", "bar")], likeliest[:_MOST_CLASSES]))
    if reasons:
        unit = "Effect on the log-odds" if subject.task.classes else f"Effect on {subject.task.target}"
        effects = [(f"{reason.input}: {spelled(reason.value)}", reason.effect) for reason in reasons]
        caption = "Each bar compares this row with the same row at that column’s usual values."
        blocks.append(Text("\n".join(f"{reason}." for reason in reasons[:3])))
        blocks.append(Chart("Why", explain_charts.effects(effects, unit), caption))
    return Section("What if", blocks)


def top_rows_section(
    subject: Subject,
    key: str,
    keys: Sequence[object],
    scores: np.ndarray,
    reasons: Sequence[Sequence[Reason]],
) -> Section:
    headings = [Heading(key), Heading("Score", "percent" if subject.task.classes else "number")]
    rows = [
        (str(name), score, "\n".join(map(str, own)))
        for name, score, own in zip(keys, subject.of(scores).tolist(), reasons, strict=True)
    ]
    note = (
        f"{subject.meaning} These are the highest in a sample of the training rows, whose outcomes the model "
        "has seen. “Typical” is the median, or the commonest value."
    )
    return Section("Top rows", [Text(note, quiet=True), Grid([*headings, Heading("Main reasons")], rows)])
