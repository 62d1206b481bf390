"""How the trained models compare."""

from collections.abc import Sequence
from dataclasses import dataclass

from dm_lib.core.words import count, number
from dm_lib.evaluate.leaderboard import Placing
from dm_lib.evaluate.measures import MEASURES, Code, Measure, leading, skill
from dm_lib.learn.registry import intricacy
from dm_lib.report.section import Answer, Block, Grid, Heading, Section, Text
from dm_lib.store.records import Result

_BESIDE: dict[str, tuple[Code, ...]] = {
    "two classes": ("auc", "lift", "log_loss"),
    "many classes": ("log_loss", "misclassified"),
    "regression": ("rmse", "mae", "r2"),
}


@dataclass(frozen=True)
class Entrant:
    label: str
    result: Result
    placing: Placing

    @property
    def is_reference(self) -> bool:
        return self.result.learner.group == "References"


@dataclass(frozen=True)
class Board:
    """Models that were validated on the same folds, the best first."""

    entrants: Sequence[Entrant]
    measure: Measure

    def __getitem__(self, name: str) -> Entrant:
        return next(each for each in self.entrants if each.result.name == name)

    @property
    def models(self) -> list[Entrant]:
        return [each for each in self.entrants if not each.is_reference]

    def spelled(self, entrant: Entrant) -> str:
        return f"{self.measure.spell(entrant.placing.figure.value)} ({self.interval(entrant)})"

    def interval(self, entrant: Entrant) -> str:
        return " to ".join(map(self.measure.spell, entrant.placing.figure.interval))

    def beats(self, one: Entrant, other: Entrant) -> bool:
        """By more than chance allows."""
        return all(
            self.measure.merit(end) > 0 for end in (one.placing.figure - other.placing.figure).interval
        )


def selection_answer(board: Board, name: str) -> Answer:
    """What the selected model achieves, and whether that is more than the references do."""
    own = board[name]
    figure = f"a validation {board.measure.noun} of {board.spelled(own)}"
    if unbeaten := [each for each in board.entrants if each.is_reference and not board.beats(own, each)]:
        rival, best = unbeaten[-1], board.models[0]
        remedy = (
            f"{best.label} is."
            if board.beats(best, rival)
            else "Look for data that says more about the outcome."
        )
        return Answer(
            f"{own.label} has {figure}, which is not measurably better than the {rival.label.lower()}’s "
            f"{board.measure.spell(rival.placing.figure.value)}. {remedy}",
            "warning",
        )
    found, task = own.result.validation, own.placing.rows.task
    if task.kind == "two classes":
        plainly = f"Its best tenth has {found['lift']:.1f} times the average rate of “{task.positive}”."
    elif task.kind == "many classes":
        plainly = f"It names the right class for {1 - found['misclassified']:.0%} of the rows."
    else:
        plainly = (
            f"It misses by {number(found['mae'])} on average, and explains {found['r2']:.0%} of the variance."
        )
    if (best := board.models[0]).placing.figure.value != own.placing.figure.value:
        plainly += (
            f" {best.label} leads it, {'measurably' if board.beats(best, own) else 'but not measurably'}."
        )
    return Answer(f"{own.label} is selected, with {figure}. {plainly}", "good")


def simpler_note(board: Board) -> Text | None:
    """The simplest model that the rows cannot tell from the best."""
    best, *others = board.models
    naive = [each for each in board.entrants if each.result.learner.name() == "baseline"]
    level = [e for e in others if not board.beats(best, e) and all(board.beats(e, each) for each in naive)]
    simpler = [each for each in level if intricacy(each.result.learner) < intricacy(best.result.learner)]
    if not simpler:
        return None
    simplest, spell = min(simpler, key=lambda each: intricacy(each.result.learner)), board.measure.spell
    return Text(
        f"A simpler model is not measurably worse than the best. {simplest.label} has {board.measure.noun} "
        f"{spell(simplest.placing.figure.value)}, against {spell(best.placing.figure.value)}."
    )


def leaderboard_section(board: Board, selected: str, notes: Sequence[str], names: bool = False) -> Section:
    rows = board.entrants[0].placing.rows
    beside = [code for code in _BESIDE[rows.task.kind] if MEASURES[code].title != board.measure.title]
    lead, timed = leading(rows.task), any(each.result.later for each in board.models)
    headings = [
        Heading("Model"),
        *[Heading("Name")] * names,
        Heading(board.measure.title, "number", board.measure.help),
        Heading("95% interval", "number", "From a bootstrap of the validation rows."),
        Heading("To the best", "text", "Level: the difference is within what chance allows."),
        *(Heading(MEASURES[code].title, "number", MEASURES[code].help) for code in beside),
        *[
            Heading(
                f"Later {MEASURES[lead].noun}",
                "number",
                "Trained on earlier rows, tried on the latest.",
            )
        ]
        * timed,
        Heading("Seconds", "number", "Processor time, over all folds."),
        Heading("Size", "number", "Of the stored model."),
    ]

    def row(entrant: Entrant) -> list[object]:
        figures, later = skill(entrant.placing.rows) or {}, entrant.result.later
        return [
            entrant.label + " ✓" * (entrant.result.name == selected),
            *[entrant.result.name] * names,
            board.measure.spell(entrant.placing.figure.value),
            board.interval(entrant),
            "Best" if entrant is board.entrants[0] else "Level" if entrant.placing.level else "Worse",
            *(MEASURES[code].spell(figures[code]) if figures else None for code in beside),
            *[MEASURES[lead].spell(later[lead]) if later else None] * timed,
            f"{entrant.result.seconds:,.1f}",
            file_size(entrant.result.size),
        ]

    basis = f"Every figure comes from the same {count(len(rows), 'row')}, each scored by a model that had not seen it."
    basis = f"✓ marks the selected model. {basis}"
    blocks: list[Block] = [
        *filter(None, [simpler_note(board)]),
        Grid(headings, [*map(row, board.entrants)]),
        Text(" ".join([basis, *notes]), quiet=True),
    ]
    return Section("Models compared on validation rows", blocks)


def file_size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{max(1, round(size / 1e3))} kB"
