"""Turning categories into numbers."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from dm_lib.core.errors import UserError
from dm_lib.core.expr import flag
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, listing, number, percent
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Keep, gather, is_text, made, scope
from dm_lib.prepare.steps.evidence import Tally, tally
from dm_lib.prepare.steps.figures import as_number
from dm_lib.prepare.steps.levels import (
    MOST_LEVELS,
    Key,
    Levels,
    among,
    count_levels,
    matched,
    spell,
    tidied,
    translated,
)
from dm_lib.profile.kinds import level_order
from dm_lib.profile.suspects import NO_VALUE

_VERBS = {
    "one-hot": "One-hot encode",
    "target rate": "Target-encode",
    "weight of evidence": "Weigh the evidence in",
    "ordinal": "Number the levels of",
    "automatic": "Encode",
}


class Encode(Step, frozen=True, tag="encode"):
    title = "Encode"
    purpose = (
        "Turn categories into numbers: a 0/1 column for each frequent level (one-hot), the level's place in "
        "an order, or its target rate or weight of evidence, which training rows get out-of-fold."
    )
    group = "Construct"
    stage = Stage.ENCODE

    columns: Annotated[
        tuple[str, ...], Param("Columns", "Leave empty for every text column.", pick="column")
    ] = ()
    method: Annotated[
        Literal["one-hot", "target rate", "weight of evidence", "ordinal", "automatic"],
        Param("Method", "Automatic is one-hot when all the levels fit, otherwise the target rate."),
    ] = "automatic"
    levels: Annotated[
        int,
        Param(
            "Most one-hot levels",
            "Rarer and unseen levels get 0 everywhere.",
            1,
            200,
            when=("method", "one-hot", "automatic"),
            advanced=True,
        ),
    ] = 20
    ignore_case: Annotated[bool, Param("Ignore letter case and outer spaces", advanced=True)] = True
    order: Annotated[
        tuple[str, ...],
        Param("Levels, lowest first", "Leave empty for their natural order.", when=("method", "ordinal")),
    ] = ()
    keep: Keep = False

    def describe(self) -> str:
        return f"{_VERBS[self.method]} {scope(self.columns, 'text column')}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, (lambda c: not c.temporal) if self.columns else is_text)
        most = self.levels if self.method == "one-hot" else MOST_LEVELS
        found = dict(zip(columns, count_levels(training, columns, most, self.ignore_case), strict=True))
        rated = [column for column in columns if self._rates(training, found[column])]
        values = [matched(column, self.ignore_case) for column in rated]
        keys = [[level.key for level in found[column].commonest] for column in rated]
        tallies = dict(zip(rated, tally(training, values, keys), strict=True))

        def change(column: Column) -> Change:
            if column in tallies:
                return self._by_target(column, found[column], tallies[column])
            if self.method == "ordinal":
                return self._ordinal(training, column, found[column])
            return self._one_hot(column, found[column])

        return gather(training, map(change, columns), self.keep)

    def _rates(self, training: Training, levels: Levels) -> bool:
        if self.method == "automatic":
            return training.has_target and levels.distinct > self.levels
        return self.method in ("target rate", "weight of evidence")

    def _name(self, column: Column, suffix: str) -> str:
        return f"{column.name} {suffix}" if self.keep else column.name

    def _one_hot(self, column: Column, levels: Levels) -> Change:
        # Of two levels, the second says nothing that the first does not.
        kept = levels.commonest[: 1 if levels.distinct == 2 else self.levels]
        value = matched(column, self.ignore_case)
        outputs = [made(f"{column.name} = {spell(k.key)}", flag(among(value, [k.key]))) for k in kept]
        return Change(
            column, f"{count(levels.distinct, 'level')} became {count(len(kept), 'column')}", outputs
        )

    def _by_target(self, column: Column, levels: Levels, tallies: Sequence[Tally]) -> Change:
        weigh, first = self.method == "weight of evidence", tallies[0]
        if weigh and not (first.binary and 0 < first.hits.sum() < first.rows.sum()):
            raise UserError(
                "Weight of evidence needs a target with two classes or more. Use the target rate."
            )
        figures = [figure for each in tallies for figure in each.figures(weigh)[0]]
        show = percent if first.binary and not weigh else number
        what = "weights" if weigh else "rates" if first.binary else "means"
        learned = f"{count(levels.distinct, 'level')} became {what} from {show(min(figures))} to {show(max(figures))}"
        suffix = "evidence" if weigh else "rate"
        if first.of:
            learned += f", in a column for each of {count(len(tallies), 'class', 'classes')}"
        elif weigh:
            learned += f"; information value {first.information_value():.3f}"
        named = [
            (f"{column.name} {suffix} of {t.of}" if t.of else self._name(column, suffix), t) for t in tallies
        ]
        return Change(
            column,
            learned,
            [made(name, each.lookup(weigh)) for name, each in named],
            [made(name, each.out_of_fold(weigh)) for name, each in named],
        )

    def _ordinal(self, training: Training, column: Column, levels: Levels) -> Change:
        seen = [level.key for level in levels.present]
        order, how = (self._given(training, column), "as given") if self.order else _natural(seen)
        ranks = {key: float(rank) for rank, key in enumerate(dict.fromkeys(order), 1)}
        learned = f"Numbered from 1 {how}: {listing(map(spell, ranks))}" if ranks else "No levels to number"
        if left := [spell(key) for key in seen if key not in ranks]:
            learned += f". Not in the order, and so missing: {listing(left, most=3)}"
        expr = translated(matched(column, self.ignore_case), list(ranks.items()), None)
        return Change(column, learned, [made(self._name(column, "rank"), expr)])

    def _given(self, training: Training, column: Column) -> list[Key]:
        if not column.numeric:
            return [*(tidied(training, self.order) if self.ignore_case else self.order)]
        if words := [text for text in self.order if as_number(text) is None]:
            raise UserError(f"“{column.name}” holds numbers. Take {listing(words)} out of the order.")
        return [*map(as_number, self.order)]


def _natural(keys: list[Key]) -> tuple[list[Key], str]:
    """The levels in order, without words such as “unknown”, and how that order was found."""
    texts = {spell(key): key for key in keys if spell(key).lower() not in NO_VALUE}
    if known := level_order(list(texts)):
        return [texts[text] for text in known], "in their natural order"
    sizes = {text: _size(text) for text in texts}
    if all(sizes.values()):
        return [texts[text] for text in sorted(texts, key=lambda text: (sizes[text], text))], "by size"
    return [texts[text] for text in sorted(texts)], "alphabetically, for want of a natural order"


def _size(text: str) -> tuple[float, ...]:
    """The first number in a level such as “grade 10” or “under -2.5”, then whether it starts a band."""
    found = re.search(r"((?<!\w)-)?\d[\d,]*(\.\d+)?(e[-+]?\d+)?", text)
    return (float(found[0].replace(",", "")), not text.startswith(("under", "<"))) if found else ()
