"""A look at a target in a file that has no project, and so no stored split."""

from dm_lib.core.db import Db
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation, Table
from dm_lib.model.targets import two_classes
from dm_lib.profile.summary import Profile
from dm_lib.profile.target import TargetStudy, study_target


def survey_target(db: Db, table: Table, described: Profile, target: str, positive: str | None) -> TargetStudy:
    """Study a yes/no or numeric target on every row that has one."""
    column = table.column(target)
    binary = positive is not None or not column.numeric or described.column(column.name).distinct <= 2
    outcome = two_classes(db, table, target, positive).outcome(table) if binary else f"{column.sql}::DOUBLE"
    rows = (
        f"(SELECT *, {ROW}, {outcome} AS {OUTCOME}, (hash({ROW}) >> 32)::BIGINT AS {DRAW} FROM {table.sql})"
    )
    predictors = Relation(rows, tuple(other for other in table.columns if other != column))
    return study_target(db, predictors.where(f"{OUTCOME} IS NOT NULL"), described, binary=binary)
