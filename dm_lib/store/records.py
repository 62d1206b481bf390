"""The kinds of record in the catalog, in the order in which a project makes them.

These, and everything that they hold, are the stored format: a field may be added with a default, but
any other change needs a migration. A field named after another record holds that record's id, and one
that ends in `_file` holds a snapshot's name. The business page's record is `plan.brief.Brief`.
"""

from datetime import date
from typing import Literal

from msgspec import Struct, field

from dm_lib.evaluate.measures import Skill
from dm_lib.evaluate.policy import Policy
from dm_lib.ingest.report import CollectionReport
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.split import SplitCounts, SplitSettings
from dm_lib.model.task import Task
from dm_lib.monitor.delivered import Delivered, Gauge
from dm_lib.monitor.verdict import Verdict
from dm_lib.prepare.dataset import Dataset, Effect
from dm_lib.prepare.export import Layout
from dm_lib.prepare.population import Population
from dm_lib.prepare.registry import AnyStep
from dm_lib.prepare.steps.encode import Encode
from dm_lib.profile.notes import ColumnNote
from dm_lib.profile.pins import Pin
from dm_lib.profile.rules import Rule
from dm_lib.store.batches import Baseline, Followed, Shadow
from dm_lib.store.snapshots import StoredTable

MAIN = "main"
Cause = Literal["load", "outcomes", "recheck", "shadow", "discard"]
How = Literal["retrained", "recalibrated"]


class Demo(Struct, frozen=True, tag="demo"):
    """Marks a project whose data is generated."""


class Build(Struct, frozen=True):
    """How a table was made from others, and from which of their versions."""

    dataset: Dataset
    inputs: dict[str, int]
    effects: tuple[Effect, ...]


class Source(Struct, frozen=True, kw_only=True, tag="source"):
    """An imported or built table. A later one of the same name is its next version."""

    name: str
    table: StoredTable
    report: CollectionReport
    misfits: StoredTable | None
    build: Build | None = None


class Profiled(Struct, frozen=True, tag="profiled"):
    source: int
    profile_file: str


class Annotations(Struct, frozen=True, tag="annotations"):
    """What the user has said about a table, which holds for each of its versions."""

    table: str
    notes: tuple[ColumnNote, ...] = ()
    rules: tuple[Rule, ...] = ()
    pins: tuple[Pin, ...] = ()

    @property
    def by_column(self) -> dict[str, ColumnNote]:
        return {note.column: note for note in self.notes}


class Design(Struct, frozen=True, kw_only=True, tag="design"):
    """A table, what to predict from it and for whom, and its stored split.

    The profile, the study and the sample cover training rows only.
    """

    source: int
    name: str
    table: StoredTable
    task: Task
    key: str | None
    population: Population | None
    settings: SplitSettings
    counts: SplitCounts
    split_file: str
    profile_file: str
    study_file: str
    sample: StoredTable
    test_source: int | None = None
    """The supplied test table, whose rows `table` holds after those of `source`."""

    @property
    def cases(self) -> int:
        """How many cases totals are scaled to, unless the economics state a population."""
        return self.counts.population


class Recipe(Struct, frozen=True, tag="recipe"):
    design: int
    steps: tuple[AnyStep, ...]
    edited: bool
    """Whether it is someone's own work, which a new suggestion must not replace."""
    layout: Layout = Layout()

    @property
    def ignores_case(self) -> bool:
        return all(step.ignore_case for step in self.steps if isinstance(step, Encode))


class Answer(Struct, frozen=True, tag="answer"):
    """Whether a dominant column is known before the decision."""

    column: str
    known: bool


class Run(Struct, frozen=True, kw_only=True, tag="run"):
    """One go at training. Its models follow as they finish."""

    design: int
    recipe: int
    reference_file: str
    """The inputs as they were in training, against which scoring notices a changed feed."""


class Result(Struct, frozen=True, kw_only=True, tag="result"):
    """One model of a run, with its settled settings. Its predictions are out-of-fold."""

    run: int
    name: str
    learner: AnyLearner
    why: str = ""
    inputs: tuple[str, ...]
    rows: int
    model_file: str
    predictions_file: str
    validation: Skill
    folds: tuple[Skill, ...]
    later: Skill | None
    seconds: float
    size: int
    """Of the model's file, in bytes."""
    renewed: How | None = None

    @property
    def label(self) -> str:
        return f"{self.learner.label}, {self.renewed}" if self.renewed else self.learner.label


class Remarks(Struct, frozen=True, tag="remarks"):
    """What a run that reached its end sampled, skipped or could not train."""

    run: int
    notes: tuple[str, ...]


class Selection(Struct, frozen=True, tag="selection"):
    model: str


class Opening(Struct, frozen=True, tag="opening"):
    """Somebody saw a model's holdout figures. Until the first time, the holdout is not even scored."""

    model: str
    predictions_file: str


class Deployment(Struct, frozen=True, kw_only=True, tag="deployment"):
    """A model, and through it a dataset definition, bound to a policy and a frozen reference."""

    model: str
    policy: Policy
    promised: Skill
    reference_file: str
    sample: StoredTable
    approval: int | None = None
    name: str = MAIN
    """Those of one name are its versions."""
    challenger: bool = False
    """Whether it was added beside the champion, and not in its place."""

    @property
    def baseline(self) -> Baseline:
        """Its training rows."""
        return Baseline(self.reference_file, self.sample)


class Batch(Struct, frozen=True, kw_only=True, tag="batch"):
    """New rows that a deployment checked. `scored` holds them as given, plus a score if they allowed one."""

    deployment: int
    name: str
    digest: str
    rows: int
    scored: StoredTable | None
    contacts: int
    sample: StoredTable
    drift_file: str
    verdict: Verdict
    delivered: Delivered | None
    remarks: tuple[str, ...]
    first: int | None = None
    """The record that this one revises, with any others in between."""
    cause: Cause = "load"
    identity: str = ""
    """Like `digest`, but equal too for the same rows in another order, or with their outcomes."""
    terms: str = ""
    """A digest of what the check depended on, apart from the rows."""
    days: tuple[date, date] | None = None
    period: str = ""
    """Which piece it is of a table that was cut."""
    inputs: StoredTable | None = None
    """The rows as the model read them, after any table steps."""
    unreadable: dict[str, int] = field(default_factory=dict)
    caveat: str = ""
    """Why it could not be scored, or that few of its rows were eligible."""
    baseline: Baseline | None = None
    followed: Followed | None = None
    estimate: dict[Gauge, float] = field(default_factory=dict)
    promised_profit: float | None = None
    shadows: tuple[Shadow, ...] = ()


class Repeat(Struct, frozen=True, tag="repeat"):
    """A batch's rows were loaded again."""

    batch: int


class DriftReport(Struct, frozen=True, tag="drift report"):
    batch: int
    html_file: str
