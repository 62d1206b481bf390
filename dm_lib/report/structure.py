"""What trees, rule lists and expert rules say, and how long they take to say it."""

from collections.abc import Sequence

from dm_lib.core.words import count, number, percent
from dm_lib.explain.bits import Bits
from dm_lib.explain.segments import Group, Segment
from dm_lib.model.task import ManyClasses, Task, TwoClasses
from dm_lib.report.section import Answer, Figure, Figures, Grid, Heading, Section, Style, Text
from dm_lib.report.tree import tree_chart

_MOST_RULES = 100
_RULES_A_TABLE = 25  # a page wraps the text of a table only up to this length


def tree_sections(root: Segment, task: Task, note: str) -> list[Section]:
    def reading(group: Group) -> tuple[float, str, int]:
        size = group.actual[top := int(group.score.argmax())]
        return size, _outcome(task, size, top), top

    leaves = sorted(root.leaves, key=lambda leaf: (-leaf.group.score.max(), -leaf.group.share))
    opening = f"The tree sorts rows into {count(len(leaves), 'group')}. {_best(leaves[0], root, task)}"
    shown = leaves[:_MOST_RULES]
    cut = f"These are {len(shown)} of {len(leaves):,} rules. " * (len(shown) < len(leaves))
    return [
        Section("Tree", [Answer(opening), tree_chart(root, _measure(task), reading)]),
        Section(
            "Rules, the best first",
            [*_rules(shown, task), Text(f"{cut}No row meets two rules. {note}", quiet=True)],
        ),
    ]


def list_section(root: Segment, task: Task, note: str) -> Section:
    rules = sum(bool(each.phrases) for each in root.children)
    opening = f"The list has {count(rules, 'rule')}. {_best(root.children[0], root, task)}"
    order = (
        "Read from the top: the first rule that holds decides, and its figures are of the rows left to it."
    )
    return Section(
        "Rules", [Answer(opening), *_rules(root.children, task), Text(f"{order} {note}", quiet=True)]
    )


def length_section(model: Bits, nothing: Bits, note: str) -> Section:
    saved = 1 - model.total / nothing.total
    answer = (
        Answer(f"The rules pay for themselves: they shorten the description by {percent(saved)}.", "good")
        if saved > 0
        else Answer("The rules take as many bits as they save, or more. Try a smaller model.", "warning")
    )
    figures = [
        Figure("Bits for the rules", f"{model.rules:,.0f}", "Their shape, conditions and predictions."),
        Figure(
            "Bits for exceptions", f"{model.exceptions:,.0f}", "What it takes to put their mistakes right."
        ),
        Figure("Bits in all", f"{model.total:,.0f}"),
        Figure("With no model", f"{nothing.total:,.0f}", "One prediction for all, and its exceptions."),
    ]
    how = "The bits that it takes to tell somebody every row’s outcome. Fewer are better."
    return Section("Description length", [answer, Figures(figures), Text(f"{how} {note}", quiet=True)])


def _rules(segments: Sequence[Segment], task: Task) -> list[Grid]:
    many = isinstance(task, ManyClasses)
    style: Style = "percent" if task.classes else "number"
    headings = [Heading("No.", "integer"), Heading("If"), *[Heading("Then")] * many]
    headings += [
        Heading("Rows", "percent"),
        Heading("Actual", style, _measure(task)),
        Heading("Score", style),
    ]
    rows = []
    for place, each in enumerate(segments, 1):
        group, top = each.group, int(each.group.score.argmax())
        words = "; and ".join(each.phrases) or ("Otherwise" if len(segments) > 1 else "Always")
        figures = (group.share, float(group.actual[top]), float(group.score[top]))
        rows.append((place, words, *task.classes[top : top + many], *figures))
    return [Grid(headings, rows[n : n + _RULES_A_TABLE]) for n in range(0, len(rows), _RULES_A_TABLE)]


def _best(best: Segment, root: Segment, task: Task) -> str:
    if not best.phrases:
        return "No condition tells the rows apart."
    top = int(best.group.score.argmax())
    show = percent if task.classes else number
    what = f"the mean “{task.target}”"
    if task.classes:
        what = f"the share of “{task.classes[top if isinstance(task, ManyClasses) else 1]}”"
    return (
        f"Where {' and '.join(best.phrases)} ({percent(best.group.share)} of rows), {what} is "
        f"{show(best.group.actual[top])}, against {show(root.group.actual[top])} overall."
    )


def _measure(task: Task) -> str:
    if isinstance(task, TwoClasses):
        return f"Share of “{task.positive}”"
    return "Likeliest class and its share" if task.classes else f"Mean “{task.target}”"


def _outcome(task: Task, size: float, top: int) -> str:
    if isinstance(task, ManyClasses):
        return f"{percent(size, 0)} {task.classes[top]}"
    return percent(size) if task.classes else number(size)
