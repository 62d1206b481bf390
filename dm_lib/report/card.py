"""A model's card: what it is, why it is set up so, what to expect of it, and where it is weak."""

from collections.abc import Iterator, Mapping, Sequence

from dm_lib.core.params import Field, declared
from dm_lib.core.words import count, number, percent
from dm_lib.evaluate.measures import MEASURES, leading
from dm_lib.learn.combinations import Combination
from dm_lib.learn.learner import Learner
from dm_lib.report.later import later_warning
from dm_lib.report.leaderboard import Board, Entrant, file_size
from dm_lib.report.section import Block, Grid, Heading, Section, Text

_FEW_CASES = 100


def technique_blocks(learner: Learner) -> list[Block]:
    facts = [("What it does", learner.purpose), ("It assumes", learner.assumes), ("It suits", learner.suits)]
    return [Grid([Heading("Technique"), Heading(learner.title)], facts)]


def settings_blocks(entrant: Entrant) -> list[Block]:
    result = entrant.result
    made = (
        f"It learned from {count(result.rows, 'row')} and {count(len(result.inputs), 'column')}, in "
        f"{result.seconds:,.1f} seconds of processor time, and takes {file_size(result.size)}."
    )
    rows = list(_settings(result.learner))
    blocks: list[Block] = [Grid([Heading("Model"), Heading("Settings")], rows)] * bool(rows)
    return [*blocks, Text(f"{result.why} {made}".strip())]


def outlook_blocks(
    board: Board, entrant: Entrant, importance: Mapping[str, float], doubts: Sequence[str]
) -> list[Block]:
    """`doubts` are what the project knows against the model."""
    facts = [
        ("Expected accuracy", _accuracy(board, entrant)),
        ("Robustness", " ".join(_robustness(entrant, importance))),
        ("Known shortcomings", " ".join([entrant.result.learner.shortcomings, *_scarcity(entrant), *doubts])),
    ]
    return [Grid([Heading("Outlook"), Heading(entrant.label)], facts)]


def card_section(
    board: Board, entrant: Entrant, importance: Mapping[str, float], doubts: Sequence[str]
) -> Section:
    outlook, technique = (
        outlook_blocks(board, entrant, importance, doubts),
        technique_blocks(entrant.result.learner),
    )
    return Section("Model card", [*outlook, *technique, *settings_blocks(entrant)])


def _settings(learner: Learner) -> Iterator[tuple[str, str]]:
    if isinstance(learner, Combination):
        for member in learner.members:
            yield from _settings(member)
        return
    fields = [
        f
        for f in declared(type(learner))
        if not f.param.when or getattr(learner, f.param.when[0]) in f.param.when[1:]
    ]
    if fields:
        yield (
            learner.label,
            "; ".join(f"{f.param.label}: {_spelled(f, getattr(learner, f.name))}" for f in fields),
        )


def _spelled(field: Field, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return percent(value) if field.param.share else number(value)
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value or "none")


def _accuracy(board: Board, entrant: Entrant) -> str:
    text = f"On rows like the training rows, expect {board.measure.noun} {board.spelled(entrant)}."
    for other in (each for each in board.entrants if each.is_reference and each is not entrant):
        text += f" The {other.label.lower()} has {board.measure.spell(other.placing.figure.value)}."
    if len(board.models) > 1:
        text += " Choosing among models on these rows flatters the winner a little; the holdout does not."
    return text


def _robustness(entrant: Entrant, importance: Mapping[str, float]) -> Iterator[str]:
    result, code = entrant.result, leading(entrant.placing.rows.task)
    measure, folds = MEASURES[code], sorted(fold[code] for fold in result.folds)
    if len(folds) > 1:
        low, high = measure.spell(folds[0]), measure.spell(folds[-1])
        yield f"From fold to fold, its {measure.noun} runs from {low} to {high}."
    if warning := later_warning(result):
        yield warning.text
    elif result.later:
        yield f"It holds up on the latest rows, with {measure.spell(result.later[code])}."
    name, share = next(iter(importance.items()))
    if share:
        yield f"It leans most on “{name}”, for {percent(share, 0)} of its movement."


def _scarcity(entrant: Entrant) -> Iterator[str]:
    rows = entrant.placing.rows
    for place, name in enumerate(rows.task.classes):
        if (cases := int((rows.outcome == place).sum())) < _FEW_CASES:
            yield f"“{name}” has only {count(cases, 'row')}, so figures about it are uncertain."
