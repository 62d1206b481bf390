"""The step that mends a quality finding."""

import re

from dm_lib.core.finding import Finding
from dm_lib.prepare.step import Step
from dm_lib.prepare.steps.change_type import ChangeType
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.impute import Impute
from dm_lib.prepare.steps.mark_missing import MarkMissing
from dm_lib.prepare.steps.outliers import Outliers
from dm_lib.prepare.steps.placeholders import Placeholders
from dm_lib.prepare.steps.recode import Recode, line
from dm_lib.profile.summary import ColumnProfile


def remedy(finding: Finding, column: ColumnProfile | None) -> Step | None:
    """None where no column step helps. `column` describes the finding's column in the training rows."""
    if finding.column is None:
        return None
    names, reason = (finding.column,), finding.message
    match finding.code:
        case "leak" | "dominant":
            return Exclude(names, reason=reason)
        case "constant" | "empty" | "identifier" | "free-text":
            # What is made from such a column, such as an identifier's prefix, may well predict.
            return Exclude(names, derived=False, reason=reason)
        case "missing" | "infinite" | "infinite-values" | "missing-marks" | "misfits" if column:
            return _fill(column, reason)
        case "placeholder" if column and column.placeholders:
            return Placeholders(
                names, tuple(str(found.value) for found in column.placeholders), reason=reason
            )
        case "outliers" if column and column.outliers:
            low = float(column.outliers.low) if column.outliers.low != column.minimum else None
            high = float(column.outliers.high) if column.outliers.high != column.maximum else None
            return Outliers(names, "given limits", low=low, high=high, reason=reason)
        case "spelling" if column:
            return _respell(column, reason)
        case "mixed-types" if column and column.stray_rows:
            return _retype(column, reason)
    return None


def _fill(column: ColumnProfile, reason: str) -> Step:
    if column.type in ("date", "timestamp"):
        return MarkMissing((column.name,), reason=reason)
    if not column.numeric:
        return Impute((column.name,), "constant", indicator=False, reason=reason)
    return Impute((column.name,), "mode" if column.kind == "nominal" else "median", reason=reason)


def _respell(column: ColumnProfile, reason: str) -> Step | None:
    pairs = ((str(variant.value), group.usual) for group in column.spellings for variant in group.variants)
    lines = [line(old.strip(), new.strip()) for old, new in pairs if not re.search("[\r\n]", old + new)]
    return Recode((column.name,), "\n".join(dict.fromkeys(lines)), reason=reason) if lines else None


def _retype(column: ColumnProfile, reason: str) -> Step:
    def rows_with(mark: str) -> int:
        """Three digits after a mark could be thousands, and so show nothing."""
        decimals = re.compile(rf"\d[{mark}](\d{{1,2}}|\d{{4,}})\s*$")
        return sum(found.rows for found in column.frequent if decimals.search(str(found.value)))

    return ChangeType(
        (column.name,), decimal="comma" if rows_with(",") > rows_with(".") else "point", reason=reason
    )
