"""Dropping rows and columns that are not fit to learn from."""

from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Expr, Ref, call, reads, to_sql
from dm_lib.core.formula.parser import condition
from dm_lib.core.params import Param
from dm_lib.core.words import count, listing, percent
from dm_lib.prepare.step import Fit, Stage, Step, Training, Transform
from dm_lib.prepare.steps.changes import AnyColumns, is_any, scope
from dm_lib.prepare.steps.figures import gaps, measure, rows_where
from dm_lib.prepare.steps.formula import read
from dm_lib.prepare.steps.levels import matched


class DropRows(Step, frozen=True, tag="drop rows"):
    title = "Drop rows"
    purpose = "Train without the rows that have gaps or meet a condition. New rows are all still scored."
    group = "Clean"
    stage = Stage.CLEAN

    columns: Annotated[tuple[str, ...], Param("With a gap in any of", pick="column")] = ()
    formula: Annotated[
        str, Param("Or where", "A condition, such as age < 18 or [net spend] < 0.", formula=True)
    ] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.columns or self.formula.strip()):
            raise UserError("Nothing says which rows to drop. Choose columns, or write a condition.")

    def describe(self) -> str:
        with_gaps = [f"with a gap in {listing(self.columns, 'or', 4)}"] if self.columns else []
        where = [f"where {self.formula.strip()}"] if self.formula.strip() else []
        return f"Drop the training rows {', or '.join(with_gaps + where)}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_any) if self.columns else []
        tests: list[Expr] = [call("is_null", Ref(column.name)) for column in columns]
        causes = ["for a gap"] * len(tests)
        if self.formula.strip():
            tests.append(read(training, self.formula, condition))
            causes.append("by the condition")
        learned: dict[str, str] = {}
        counts = measure(training, [[rows_where(test)] for test in tests])
        for test, cause, (rows,) in zip(tests, causes, counts, strict=True):
            for name in sorted(reads(test)):
                said = f"{count(rows, 'row')} dropped {cause}"
                learned[name] = f"{learned[name]}; {said}" if name in learned else said
        return Fit(learned=learned, keep=without(training, tests))


class DropSparse(Step, frozen=True, tag="drop sparse"):
    title = "Drop sparse columns"
    purpose = "Leave out columns that are mostly missing, or that never vary."
    group = "Clean"
    stage = Stage.EXCLUDE

    columns: AnyColumns = ()
    share: Annotated[float, Param("Missing in more than", low=0, high=1, share=True)] = 0.8
    constant: Annotated[
        bool, Param("Also drop constant columns", "One value among gaps is a flag, and not a constant.")
    ] = True

    def describe(self) -> str:
        also = " or constant" if self.constant else ""
        return f"Drop {scope(self.columns, 'column')} if over {percent(self.share)} missing{also}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_any)
        values = [to_sql(matched(column)) for column in columns]
        aggregates = [
            ["count(*)", gaps(column), f"min({value}) = max({value})" if self.constant else "false"]
            for column, value in zip(columns, values, strict=True)
        ]
        learned = {}
        for column, (rows, missing, same) in zip(columns, measure(training, aggregates), strict=True):
            if missing / rows > self.share:
                learned[column.name] = f"Dropped: missing in {percent(missing / rows)} of the rows"
            elif same and not missing:
                learned[column.name] = f"Dropped: the same in all {count(rows, 'row')}"
        return Fit(Transform(drops=tuple(learned)), learned)


def without(training: Training, tests: list[Expr]) -> str | None:
    """A SELECT of the training rows in which none of the tests is known to hold."""
    if not tests:
        return None
    return f"FROM {training.rows.sql} WHERE ({' OR '.join(map(to_sql, tests))}) IS NOT TRUE"
