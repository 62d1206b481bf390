"""Expert rules: their numbers, how often they fire, and the verdicts that they reach."""

from collections.abc import Iterator, Sequence

import numpy as np

from dm_lib.core.words import count, percent
from dm_lib.explain.segments import Seen
from dm_lib.model.families.rules import Beliefs
from dm_lib.model.task import Task
from dm_lib.report.section import Answer, Block, Grid, Heading, Section, Text

_BALANCED = "Balanced evidence"
_VERDICT = "The verdict is the class with the largest belief minus disbelief."


def expert_sections(
    beliefs: Beliefs, predicates: Sequence[str], seen: Seen, task: Task, note: str
) -> list[Section]:
    """`predicates` has the formula of each feature."""
    verdicts, rows, agreed = beliefs.verdicts(seen.features), [], 0.0
    for verdict in np.unique(verdicts)[::-1]:
        group = seen.group(np.flatnonzero(verdicts == verdict))
        right = None if verdict < 0 else float(_by_class(group.actual)[verdict])
        actual, score = (float(_by_class(x)[_positive(task)]) for x in (group.actual, group.score))
        rows.append((_BALANCED if verdict < 0 else task.classes[verdict], group.share, right, actual, score))
        agreed += group.share * (right or 0)
    figures = ("Rows", "Right", f"Actually “{task.positive}”", f"Mean score for “{task.positive}”")
    reading = f"{_VERDICT} It ignores how common each class is; the calibrated score allows for that. {note}"
    blocks: list[Block] = [
        Answer(
            f"With {count(len(predicates), 'condition')}, the verdict is right for {percent(agreed)} of rows."
        ),
        Grid([Heading("Verdict"), *(Heading(title, "percent") for title in figures)], rows),
        Text(reading, quiet=True),
    ]
    numbers = ("Belief", "Disbelief", "Belief if not", "Disbelief if not")
    headings = [Heading("Condition"), Heading("Holds", "percent"), Heading("Unknown", "percent")]
    headings += [Heading("Class"), *(Heading(title, "decimal") for title in numbers)]
    table = Grid(headings, list(_numbers(beliefs, predicates, seen, task)))
    return [Section("Verdicts", blocks), Section("Expert rules", [table])]


def fired_section(
    beliefs: Beliefs, predicates: Sequence[str], row: np.ndarray, score: np.ndarray, task: Task
) -> Section:
    """The justification for one row: its features and its calibrated scores, each as an array of one row."""
    (verdict,), (balance,), chances = beliefs.verdicts(row), beliefs.balance(row), _by_class(score.ravel())
    fired = [
        (predicates[rule.feature], "Holds" if row[0, rule.feature] else "Does not hold", name, *added)
        for rule in beliefs.rules
        for name, added in zip(task.classes, rule.added(row)[0].T.tolist(), strict=True)
        if any(added)
    ]
    said = "The evidence is balanced" if verdict < 0 else f"The verdict is “{task.classes[verdict]}”"
    adds = [Heading("Belief", "decimal"), Heading("Disbelief", "decimal")]
    totals = [Heading("Class"), Heading("Belief minus disbelief", "decimal"), Heading("Score", "percent")]
    blocks: list[Block] = [
        Answer(
            f"{said}, and the calibrated score for “{task.positive}” is {percent(chances[_positive(task)])}."
        ),
        Grid([Heading("Condition"), Heading("Here"), Heading("Class"), *adds], fired)
        if fired
        else Text("No rule fired."),
        Grid(totals, list(zip(task.classes, balance.tolist(), chances.tolist(), strict=True))),
    ]
    return Section("The rules that fired", blocks)


def _numbers(
    beliefs: Beliefs, predicates: Sequence[str], seen: Seen, task: Task
) -> Iterator[tuple[object, ...]]:
    for rule in beliefs.rules:
        x = seen.features[:, rule.feature]
        shares = [float(np.average(case, weights=seen.weight)) for case in (np.abs(x) > 0, np.isnan(x))]
        by_class = zip(
            task.classes, rule.belief, rule.disbelief, rule.else_belief, rule.else_disbelief, strict=True
        )
        spoken: list[tuple[object, ...]] = [each for each in by_class if any(each[1:])]
        for numbers in spoken or [(None,) * 5]:
            yield predicates[rule.feature], *shares, *numbers


def _by_class(shares: np.ndarray) -> np.ndarray:
    return shares if len(shares) > 1 else np.append(1 - shares, shares)


def _positive(task: Task) -> int:
    return task.classes.index(str(task.positive))
