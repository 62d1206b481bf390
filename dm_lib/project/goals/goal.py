"""What a goal other than prediction must say for itself. Pages, commands, reports and storage are shared.

A goal is a subclass of `Goal`, an instance of it called `GOAL` in a module of this package, and a line in
`registry`. Its algorithms live in `dm_lib.discover`, and its sections in `dm_lib.report`. The module must
import in a moment, so pandas, SciPy, scikit-learn, statsmodels and Altair stay inside functions.

The methods are called in this order. Those that get a `Db` run in a worker or a command. The others run on a
click, and only arrange what was stored.

    Data         suggest -> the set-up form -> prepare
    Preparation  preparation
    Modeling     the method form -> fit -> inputs, watched, names -> modeling, views
    Evaluation   evaluation, views, and the criteria on `measures`
    Deployment   score; check -> batch, trend

Whatever a goal gives as a Struct is stored as JSON and is part of the project format. It holds no NaN or
infinity (use None), keeps bulk numbers in `model.arrays.Array`, and holds no row of the user's data, since
reviewers can read it. Bad input is refused with a `UserError`. The same input gives the same result.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.params import Settings
from dm_lib.core.progress import Progress
from dm_lib.core.table import Relation, Table
from dm_lib.core.words import number, percent
from dm_lib.monitor.verdict import Verdict
from dm_lib.profile.summary import ColumnProfile
from dm_lib.report.section import Block, Section

S = TypeVar("S", bound=Settings)  # the set-up: which columns play which role
P = TypeVar("P", bound=Struct)  # what preparing the rows found and did
H = TypeVar("H", bound=Settings)  # the method: how to fit
M = TypeVar("M", bound=Struct)  # the model: all that scoring needs
A = TypeVar("A", bound=Struct)  # the assessment: all else that the sections show
C = TypeVar("C", bound=Struct)  # the figures of one checked batch
V = TypeVar("V", bound=Settings)  # the settings of one view


@dataclass(frozen=True)
class Described:
    """A table's profile, with the kinds that the user has noted in place of the guessed ones."""

    rows: int
    columns: tuple[ColumnProfile, ...]
    key: str | None = None
    """The column that most likely says whose row it is."""

    @property
    def usable(self) -> list[ColumnProfile]:
        """The numbers and categories that vary: no key, identifier, free text or date."""
        return [c for c in self.columns if not c.dull and c.kind != "date" and c.name != self.key]


@dataclass(frozen=True)
class Measure:
    """A figure by which models are listed, and on which a success criterion can be stated."""

    name: str
    """As people read it, such as `Silhouette`. It is stored, so it never changes."""
    help: str
    higher_is_better: bool
    usual: float
    """The bar that a new criterion starts with."""
    share: bool = False
    """A number from 0 to 1, shown as a percentage."""

    def spell(self, value: float) -> str:
        return percent(value) if self.share else number(round(value, 3) or value)

    def demand(self, value: float) -> str:
        return f"{self.name} is at {'least' if self.higher_is_better else 'most'} {self.spell(value)}"

    def meets(self, measured: float | None, value: float) -> bool | None:
        if measured is None:
            return None
        return round(measured, 9) >= value if self.higher_is_better else round(measured, 9) <= value


@dataclass(frozen=True)
class Kept:
    """Rows to store beside a model, written with `Table.write` in the fit's folder. Users can download them."""

    table: Table
    private: bool = True
    """Whether these are rows of the user's data, which reviewers may not see. Rules, say, are not."""


@dataclass(frozen=True)
class Fit(Generic[M, A]):
    title: str
    """A few words that tell this model from others, such as `k-means, 4 segments`."""
    model: M
    assessment: A
    measures: Mapping[str, float | None]
    """By `Measure.name`. One that is None or left out cannot be checked."""
    tables: Mapping[str, Kept] = field(default_factory=dict)
    """By a name that people read, such as `Ranked rows`."""


@dataclass(frozen=True)
class Mined(Generic[S, H, M, A]):
    """A stored model, with what it was made from."""

    setup: S
    method: H
    model: M
    assessment: A
    names: tuple[str, ...] = ()
    """What `Goal.names` gave, in the same order, with the user's changes. Show and write these."""
    table: Callable[[str], Table] = field(default=dict[str, Table]().__getitem__)
    """One of `Fit.tables`; read it with `core.db.connect()`. A private one is refused to a reviewer."""
    carried: Callable[[type[Any]], Iterable[Any]] = field(default=lambda _: ())
    """Given its type, each `Checked.carried` of this model's batches, the last loaded first."""


@dataclass(frozen=True)
class View(Generic[V]):
    """A tab in which the user looks into a model: a small form, and below it what `show` makes of its values.

    A text field with `Param(pick="option")` offers `options[its name]`. It may be optional, or a tuple.
    A `Settings` with no fields gives no form. Views are not part of reports.
    """

    title: str
    start: V
    show: Callable[[V], Sequence[Block]]
    options: Mapping[str, Sequence[str]] = field(default_factory=dict)
    page: Literal["modeling", "evaluation"] = "modeling"
    private: bool = False
    """Whether it shows rows of the user's data. Reviewers do not get such a view."""


@dataclass(frozen=True)
class Output:
    """What scoring gives. `rows` may read temporary or registered tables of the `Db`, or files in the folder."""

    rows: Relation
    beside: bool
    """True: one row for each row given, in order, with only the new columns, to be written beside the user's.
    False: the rows are the whole file, as recommendations or a forecast are."""
    remarks: tuple[str, ...] = ()
    """Sentences for whoever uses the file."""


@dataclass(frozen=True)
class Checked(Generic[C]):
    verdict: Verdict
    """`fine`, `watch`, `retrain` or `fix the feed`, in whole sentences that end with what to do."""
    figures: C
    carried: Struct | None = None
    """What later scoring and checks should know of this batch. No section shows it."""


class Goal(ABC, Generic[S, P, H, M, A, C]):
    """The `rows` that methods get have passed the user's row filter, and there is at least one.

    They keep the file's order and can select `ROW`. They have all of the table's columns, not only those of
    the set-up. In new rows, a column that training had has training's name, and its type if it is an input.
    `folder` is empty scratch space.
    """

    key: ClassVar[str]
    """The name of its module, and its word in `dm mine`."""
    title: ClassVar[str]
    """For the goal picker, such as `Find segments`."""
    question: ClassVar[str]
    """What it answers, such as `Which groups of similar rows are there?`"""
    scoring: ClassVar[str]
    """One sentence on what to give for scoring, and what comes back."""
    measures: ClassVar[tuple[Measure, ...]]
    """The main one first."""

    setup: type[S]
    """Every field has a `Param`, which gives its widget, its option in `dm mine` and its docs.

    A field that names columns has a `pick`; those names are checked and spelled as in the table before a goal
    sees them. No two fields of `setup` and `method` share a name, and none has that of an option which the
    command has already, such as `where`, `exclude` or `sheet`.
    """
    method: type[H]
    """Likewise. `method()` must work, and give the fit that most users want."""
    prepared: type[P]
    model: type[M]
    assessment: type[A]
    figures: type[C]

    @abstractmethod
    def suggest(self, table: Described, given: Mapping[str, Any]) -> S:
        """A set-up that works on this table, or a `UserError` that says what the table lacks.

        `given` holds the fields that a command's user has chosen, and is empty on a page. They will replace
        those of the result, so it is needed only where one choice bears on another.
        """

    @abstractmethod
    def prepare(self, db: Db, rows: Table, setup: S, progress: Progress) -> P:
        """Refuse a set-up that cannot work, or say what fitting will do to the rows. It should be quick."""

    @abstractmethod
    def preparation(self, setup: S, prepared: P) -> Section:
        """What is done to the rows: scaling, gaps, duplicate dates. Every section opens with an `Answer`."""

    @abstractmethod
    def fit(self, db: Db, rows: Table, setup: S, method: H, folder: Path, progress: Progress) -> Fit[M, A]:
        """Fit one model, and assess it."""

    @abstractmethod
    def inputs(self, mined: Mined[S, H, M, A]) -> Sequence[str]:
        """The columns without which new rows are refused, before `score` or `check` is called."""

    def watched(self, mined: Mined[S, H, M, A]) -> Mapping[str, float]:
        """The inputs to test for drift and feed faults in each batch, with weights that sum to 1, or none."""
        return {}

    def names(self, model: M) -> Sequence[str]:
        """The starting names, all different, of whatever the user may rename, such as segments."""
        return ()

    @abstractmethod
    def modeling(self, mined: Mined[S, H, M, A]) -> Sequence[Section]:
        """What was found and how, for the Modeling page and the reports. The first section is the main result.

        Its `Answer` also stands for the model on Home and in the terminal. No private table may be read.
        """

    @abstractmethod
    def evaluation(self, mined: Mined[S, H, M, A]) -> Sequence[Section]:
        """How far the result can be trusted, likewise. The first `Answer` is what a reviewer signs off on."""

    def views(self, mined: Mined[S, H, M, A]) -> Sequence[View[Any]]:
        """Listing them must cost nothing and read no table: the work belongs in `show`."""
        return ()

    @abstractmethod
    def score(
        self, db: Db, mined: Mined[S, H, M, A], rows: Table, folder: Path, progress: Progress
    ) -> Output:
        """Apply the model to new rows. Given no file, the user gets the latest version of the training table."""

    @abstractmethod
    def check(
        self, db: Db, mined: Mined[S, H, M, A], rows: Table, folder: Path, progress: Progress
    ) -> Checked[C]:
        """Hold a batch against what the model promised. It may be tiny, and should then get `watch`.

        Leave out drift in the `watched` inputs: it is tested for every goal, and the graver verdict stands.
        """

    @abstractmethod
    def batch(self, mined: Mined[S, H, M, A], figures: C) -> Sequence[Block]:
        """One batch. The verdict is shown above these blocks, and the inputs' drift below."""

    @abstractmethod
    def trend(self, mined: Mined[S, H, M, A], batches: Sequence[tuple[str, C]]) -> Sequence[Block]:
        """Two or more of this model's batches, oldest first, each under a name of its own."""


AnyGoal = Goal[Any, Any, Any, Any, Any, Any]
AnyMined = Mined[Any, Any, Any, Any]
