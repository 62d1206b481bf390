"""The kinds of record in the catalog, in the order in which a project makes them.

These, and everything that they hold, are the stored format: a field may be added with a default, but
any other change needs a migration. A field named after another record holds that record's id, and one
that ends in `_file` holds a snapshot's name. The business page's record is `plan.brief.Brief`.
"""

from msgspec import Struct

from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.skill import Skill
from dm_lib.ingest.report import CollectionReport
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.split import SplitCounts, SplitSettings
from dm_lib.model.task import Task
from dm_lib.monitor.verdict import Delivered, Verdict
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.registry import AnyStep
from dm_lib.profile.notes import ColumnNote
from dm_lib.profile.pins import Pin
from dm_lib.profile.rules import Rule
from dm_lib.store.snapshots import StoredTable


class Demo(Struct, frozen=True, tag="demo"):
    """Marks a project whose data is generated."""


class Source(Struct, frozen=True, kw_only=True, tag="source"):
    """An imported table. A later one of the same name is its next version."""

    name: str
    table: StoredTable
    report: CollectionReport
    misfits: StoredTable | None


class Profiled(Struct, frozen=True, tag="profiled"):
    source: int
    profile_file: str


class Annotations(Struct, frozen=True, tag="annotations"):
    """What the user has said about a table, which holds for each of its versions."""

    table: str
    notes: tuple[ColumnNote, ...] = ()
    rules: tuple[Rule, ...] = ()
    pins: tuple[Pin, ...] = ()


class Design(Struct, frozen=True, kw_only=True, tag="design"):
    """The assembled rows, what to predict from them, and their stored split.

    The profile and the study cover training rows only.
    """

    dataset: Dataset
    sources: dict[str, int]
    matched: tuple[float, ...]
    table: StoredTable
    task: Task
    key: str | None
    settings: SplitSettings
    counts: SplitCounts
    split_file: str
    profile_file: str
    study_file: str


class Recipe(Struct, frozen=True, tag="recipe"):
    design: int
    steps: tuple[AnyStep, ...]
    edited: bool
    """Whether it is someone's own work, which a new suggestion must not replace."""


class Answer(Struct, frozen=True, tag="answer"):
    """Whether a dominant column is known before the decision."""

    column: str
    known: bool


class Result(Struct, frozen=True, kw_only=True):
    """One model of a run. Its predictions are out-of-fold for training rows."""

    learner: AnyLearner
    model_file: str
    predictions_file: str
    validation: Skill
    fold_aucs: tuple[float, ...]
    later: Skill | None
    seconds: float


class Run(Struct, frozen=True, kw_only=True, tag="run"):
    design: int
    recipe: int
    inputs: tuple[str, ...]
    rows: int
    results: tuple[Result, ...]
    refusals: tuple[str, ...]


class Selection(Struct, frozen=True, tag="selection"):
    model: str


class Opening(Struct, frozen=True, tag="opening"):
    """Somebody saw a model's holdout figures."""

    model: str


class Deployment(Struct, frozen=True, kw_only=True, tag="deployment"):
    """A model, and through it a dataset definition, bound to a policy and a frozen reference."""

    model: str
    policy: Policy
    promised: Skill
    ignore_case: bool
    reference_file: str
    sample: StoredTable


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


class DriftReport(Struct, frozen=True, tag="drift report"):
    batch: int
    html_file: str
