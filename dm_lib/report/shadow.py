"""A challenger against the champion, over the batches that both have scored."""

from collections.abc import Sequence

from dm_lib.core.words import count, percent
from dm_lib.monitor.shadow import Comparison, Contest, pooled
from dm_lib.report.delivery import Wording
from dm_lib.report.section import Answer, Block, Grid, Heading, Text, Tone

_LEADS: dict[int, tuple[str, Tone]] = {
    1: ("better than", "good"),
    0: ("not clearly different from", "neutral"),
    -1: ("worse than", "warning"),
}


def shadow_blocks(label: str, compared: Sequence[tuple[str, Comparison]], words: Wording) -> list[Block]:
    """`compared` has each batch's name and comparison, in time order."""
    if not compared:
        text = (
            f"{label} has yet to meet the champion on rows that neither trained on. It scores each new batch."
        )
        return [Answer(text)]
    rows, known = (sum(getattr(each, name) for _, each in compared) for name in ("rows", "known"))
    shares = [(each.agreement, each.rows) for _, each in compared if each.agreement is not None]
    agreement = sum(share * n for share, n in shares) / max(1, sum(n for _, n in shares))
    alike = f" They take the same decision on {percent(agreement)} of the rows." * bool(shares)
    if not (contests := pooled([each for _, each in compared])):
        text = f"{label} has scored {count(rows, 'row')} in shadow.{alike} Only outcomes can tell which is better."
        return [Answer(text)]
    first = contests[0]
    verb, tone = _LEADS[first.lead]
    ours, theirs = (words.spell(first.gauge, value) for value in (first.challenger, first.champion))
    text = f"{label} is {verb} the champion on {count(known, 'outcome')}: "
    text += f"{words.title(first.gauge)} {ours} against {theirs}."
    text += "".join(
        f" Its {words.title(each.gauge).lower()} is {_LEADS[each.lead][0]} the champion’s."
        for each in contests[1:]
        if each.lead not in (0, first.lead)
    )
    lines = [("All batches", each) for each in contests] * (len(compared) > 1)
    lines += [(name, each) for name, own in reversed(compared) for each in own.contests]
    headings = [
        Heading(title) for title in ("Batch", "Figure", "Champion", "Challenger", "Difference (95% interval)")
    ]
    note = "Both are measured on the same rows, which neither trained on, and each at its own cut-off."
    blocks: list[Block] = [
        Answer(text + alike, tone),
        Grid(headings, [(n, *_cells(c, words)) for n, c in lines]),
    ]
    return [*blocks, Text(note, quiet=True)]


def _cells(contest: Contest, words: Wording) -> tuple[str, ...]:
    figures = (
        contest.champion,
        contest.challenger,
        contest.challenger - contest.champion,
        contest.low,
        contest.high,
    )
    ours, theirs, gap, low, high = (words.spell(contest.gauge, value) for value in figures)
    return words.title(contest.gauge), ours, theirs, f"{gap} ({low} to {high})"
