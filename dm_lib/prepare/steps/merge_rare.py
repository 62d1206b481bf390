"""Pooling the levels that have too few rows to learn from."""

from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, If
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, percent
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Texts, gather, is_text, made, scope
from dm_lib.prepare.steps.figures import measure, rows_where
from dm_lib.prepare.steps.levels import MOST_LEVELS, Levels, among, count_levels, matched, spell, translated


class MergeRare(Step, frozen=True, tag="merge rare"):
    title = "Merge rare levels"
    purpose = "Pool rare levels, and any that turn up later, into one."
    group = "Clean"
    stage = Stage.RESHAPE

    columns: Texts = ()
    share: Annotated[float, Param("Rarer than", "As a share of the training rows.", 0, 0.5, share=True)] = (
        0.01
    )
    most: Annotated[int | None, Param("Most levels to keep", low=1, high=MOST_LEVELS, advanced=True)] = None
    label: Annotated[str, Param("Call them")] = "other"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.label.strip():
            raise UserError("The merged level has no name. Give it one, such as “other”.")

    def describe(self) -> str:
        return f"Merge the levels under {percent(self.share, 2)} in {scope(self.columns, 'text column')}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_text)
        blanks = [["count(*)", rows_where(among(matched(column), [""]))] for column in columns]
        found = zip(
            columns, count_levels(training, columns, MOST_LEVELS), measure(training, blanks), strict=True
        )
        return gather(training, (self._change(column, levels, *rows) for column, levels, rows in found))

    def _change(self, column: Column, levels: Levels, rows: int, blank: int) -> Change:
        kept = [level for level in levels.present if level.rows / rows >= self.share][: self.most]
        merged = translated(matched(column), [(level.key, spell(level.usual)) for level in kept], self.label)
        rare = count(levels.distinct - len(kept) - bool(blank), "level")
        pooled = count(rows - blank - sum(level.rows for level in kept), "row")
        learned = f"{count(len(kept), 'level')} kept; {rare} in {pooled} became “{self.label}”"
        return Change(
            column,
            learned,
            [made(column.name, If(among(matched(column), [""]), Const(None), merged), "text")],
        )
