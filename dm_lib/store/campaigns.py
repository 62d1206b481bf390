"""The records of campaigns, and of tables written to a database. They are part of the stored format."""

from datetime import date, timedelta

from msgspec import Struct

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.campaign.results import Results
from dm_lib.store.snapshots import StoredTable

CAMPAIGN = "Campaign"  # the format of the tables that a campaign makes; their source is its name


class Suppressed(Struct, frozen=True):
    """A suppression list: its distinct keys, and how many of them the campaign's rows had."""

    name: str
    keys: int
    matched: int


class Campaign(Struct, frozen=True, kw_only=True, tag="campaign"):
    """A list that a deployment's champion drew from some rows."""

    name: str
    deployment: int
    source: str
    plan: Plan
    key: str
    start: date
    counts: tuple[int, ...]
    """The rows in each `Group`."""
    suppressed: tuple[Suppressed, ...]
    promised: float
    """The mean score of the contacts above the cut-off."""
    promised_profit: float | None
    remarks: tuple[str, ...]
    inputs: tuple[str, ...]
    """The columns of `scores` that were delivered."""
    scores: StoredTable
    people: StoredTable
    """For each row of `scores`: its position, plain key, group, rank, score and value."""
    contacts: StoredTable
    spelled: StoredTable
    """The contacts, with each cell as it was delivered."""

    @property
    def end(self) -> date:
        """The last day of the response window."""
        return self.start + timedelta(self.plan.window - 1)


class Outcomes(Struct, frozen=True, kw_only=True, tag="campaign outcomes"):
    """One load. `events` and `results` take in the loads before it."""

    campaign: int
    source: str
    reading: Reading
    complete: bool
    """Whether they cover the whole response window."""
    matched: int
    margin: float | None
    """The share of amounts that counted as profit, if there were any."""
    events: StoredTable
    results: Results
    cautions: tuple[str, ...]
    """Why the results may mislead."""
    remarks: tuple[str, ...]


class Withdrawal(Struct, frozen=True, tag="campaign withdrawal"):
    """The list was never used, so the campaign leaves the results, and frees its name."""

    campaign: int


class Written(Struct, frozen=True, tag="written"):
    """A version of a table went to a database, into its table `target`."""

    source: int
    target: str
    existing: str
