"""What a snapshot is made from."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from dm_lib.core.table import Relation
from dm_lib.evaluate.predictions import Predictions
from dm_lib.monitor.delivered import Delivered
from dm_lib.monitor.drift import Drift
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.verdict import Verdict

SAMPLE_ROWS = 5_000


@dataclass(frozen=True)
class Results:
    """The rows whose outcome is known. `notes` are sentences that qualify any figure from them."""

    known: Predictions
    cutoff: float = 0.5
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Subject:
    reference: Reference
    drift: Drift
    samples: tuple[Relation, Relation]
    """Of the reference and of the batch. They hold the inputs and `SCORE_COLUMN`; either may lack some."""
    verdict: Verdict | None = None
    delivered: Delivered | None = None
    results: Results | None = None
    unreadable: dict[str, int] | None = None
    name: str = "Drift report"
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    metadata: dict[str, str] = field(default_factory=dict)

    @property
    def has_model(self) -> bool:
        """Two files can be compared without one, and then no column has an importance."""
        return any(column.importance for column in self.reference.columns)
