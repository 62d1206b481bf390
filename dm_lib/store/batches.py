"""What a batch's record holds, and the records around it. They are part of the stored format."""

from datetime import date

from msgspec import Struct

from dm_lib.campaign.outcomes import Absent
from dm_lib.monitor.shadow import Comparison
from dm_lib.store.snapshots import StoredTable


class Baseline(Struct, frozen=True):
    """What batches are held against: a `Reference`, and a sample of its rows with their scores."""

    reference_file: str
    sample: StoredTable


class Reset(Struct, frozen=True, kw_only=True, tag="reference reset"):
    """From here on a deployment's batches are held against these batches; or with none, its training rows."""

    deployment: int
    baseline: Baseline
    batches: tuple[int, ...]
    reason: str


class Followed(Struct, frozen=True, kw_only=True):
    """A batch's outcomes so far."""

    table: StoredTable
    """For each of its rows, in order: `outcome` and `amount` if any were given, and whether it was `contacted`."""
    absent: Absent = "unknown"
    events: StoredTable | None = None
    """Those that came by key, for the next load to be laid over."""
    late: bool = False
    """Whether they came after the scores, so that acting on those may have changed them."""
    window: int = 0
    open_until: date | None = None
    """The last day of the response window, if they do not cover all of it."""
    campaign: str | None = None
    """One with a control group that contacted some of the rows."""
    remarks: tuple[str, ...] = ()
    """On the last load."""


class Shadow(Struct, frozen=True):
    """A challenger's scores for a batch. `comparison` is None if it trained on all of the rows."""

    version: int
    scores: StoredTable | None
    comparison: Comparison | None = None
    refusal: str = ""
    """Why it has no scores."""


class Taken(Struct, frozen=True, kw_only=True, tag="file taken"):
    """A file of a watched folder has been dealt with, for the deployment of this name."""

    deployment: str
    file: str
    stamp: str
    """Its size and the time of its last change; empty for one that is in no folder."""
    refusal: str = ""
