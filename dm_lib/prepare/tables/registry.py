"""Every step that a dataset definition can hold, in the order in which the page offers them."""

from typing import get_args

from dm_lib.prepare.tables.aggregate import Aggregate, Pivot
from dm_lib.prepare.tables.append import Append
from dm_lib.prepare.tables.duplicates import Deduplicate
from dm_lib.prepare.tables.formula import Compute, KeepRows
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.join import Join
from dm_lib.prepare.tables.outcome import Outcome
from dm_lib.prepare.tables.snapshot import Snapshot

AnyTableStep = (
    Join | Append | Aggregate | Pivot | Deduplicate | Compute | KeepRows | Snapshot | History | Outcome
)
TABLE_STEPS: tuple[type[AnyTableStep], ...] = get_args(AnyTableStep)
