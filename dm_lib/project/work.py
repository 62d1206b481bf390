"""The kinds of long work that a page can start, each a plain request that a worker carries out."""

from pathlib import Path
from typing import ClassVar

import msgspec

from dm_lib.core.clock import deadline
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.core.sandbox import save_result
from dm_lib.core.words import count
from dm_lib.ingest.options import ReadOptions
from dm_lib.learn.registry import AnyLearner
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.export import Layout
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.project.data import Choice
from dm_lib.project.demo import build_demo
from dm_lib.project.exchange import export, load_recipe
from dm_lib.project.intake import Delivery
from dm_lib.project.jobs import Job
from dm_lib.project.learning_curve import draw_curve
from dm_lib.project.project import Project
from dm_lib.project.scores import Extra


class Work(msgspec.Struct, frozen=True, kw_only=True):
    title: ClassVar[str]

    deployment: str | None = None
    """Set by `start`, so that the worker's project is turned to the same name."""

    @classmethod
    def job(cls, project: Project) -> Job:
        return project.jobs[cls.__name__]

    def start(self, project: Project) -> None:
        request = msgspec.structs.replace(self, deployment=project.deployments.wanted)
        self.job(project).start(
            self.title, f"{type(self).__module__}\n".encode() + msgspec.json.encode(request)
        )

    def run(self, project: Project, progress: Progress) -> None:
        raise NotImplementedError


class BuildDemo(Work, frozen=True):
    title = "Building the demo"

    def run(self, project: Project, progress: Progress) -> None:
        build_demo(project, progress)


class ImportFile(Work, frozen=True):
    title = "Importing"

    path: str
    name: str
    options: ReadOptions

    def run(self, project: Project, progress: Progress) -> None:
        try:
            project.tables.import_file(Path(self.path), self.name, self.options, part(progress, 0, 0.55))
        finally:
            project.files.discard(Path(self.path))
        project.tables.describe(self.name, part(progress, 0.55, 1))


class ImportDatabase(Work, frozen=True):
    title = "Importing from the database"

    address: str
    name: str
    table: str | None
    query: str | None
    password: str | None
    options: ReadOptions

    def run(self, project: Project, progress: Progress) -> None:
        source = (self.address, self.name, self.table, self.query, self.password)
        project.tables.import_database(*source, self.options, part(progress, 0, 0.55))
        project.tables.describe(self.name, part(progress, 0.55, 1))


class Describe(Work, frozen=True):
    title = "Profiling"

    table: str

    def run(self, project: Project, progress: Progress) -> None:
        project.tables.describe(self.table, progress)


class RunQuery(Work, frozen=True):
    """In a worker, since a query can outgrow DuckDB's memory limit."""

    title = "Running the query"

    query: str
    out: str

    def run(self, project: Project, progress: Progress) -> None:
        save_result(self.query, project.tables.all(), Path(self.out))


class ChooseTarget(Work, frozen=True):
    title = "Splitting the rows and studying the target"

    choice: Choice

    def run(self, project: Project, progress: Progress) -> None:
        project.data.choose_target(self.choice, progress)


class BuildTable(Work, frozen=True):
    title = "Building the table"

    name: str
    dataset: Dataset
    seen: int | None
    """The version that was edited, or None for a new table."""

    def run(self, project: Project, progress: Progress) -> None:
        latest = project.tables.sources.get(project.tables.spelled(self.name))
        if (latest and latest.id) != self.seen:
            raise UserError(f"Somebody else has just changed “{self.name}”. Look at it, then edit it again.")
        project.building.build(self.name, self.dataset, part(progress, 0, 0.7))
        project.tables.describe(self.name, part(progress, 0.7, 1))


class LoadRecipe(Work, frozen=True):
    """Build a recipe file's tables, take its target and population, and make its steps the recipe."""

    title = "Loading the recipe"

    recipe: RecipeFile

    def run(self, project: Project, progress: Progress) -> None:
        load_recipe(project, self.recipe, progress)


class ExportTable(Work, frozen=True):
    title = "Preparing the file"

    out: str
    layout: Layout
    training_only: bool

    def run(self, project: Project, progress: Progress) -> None:
        export(project, Path(self.out), self.layout, self.training_only)


class Train(Work, frozen=True):
    """With no learners, the automatic search."""

    title = "Training"

    learners: tuple[AnyLearner, ...] = ()
    tune: bool = False
    seconds: float | None = None
    select: bool = True

    def run(self, project: Project, progress: Progress) -> None:
        project.modeling.train(
            self.learners, progress, self.tune, deadline(self.seconds), self.select, defend=True
        )


class DrawLearningCurve(Work, frozen=True):
    title = "Drawing the learning curve"

    model: str

    def run(self, project: Project, progress: Progress) -> None:
        draw_curve(project, project.modeling.candidate(self.model), progress)


class OpenHoldout(Work, frozen=True):
    title = "Scoring the holdout"

    model: str

    def run(self, project: Project, progress: Progress) -> None:
        project.evaluation.open_holdout(project.modeling.candidate(self.model), progress)


class Deploy(Work, frozen=True):
    title = "Deploying"

    model: str
    challenger: bool = False

    def run(self, project: Project, progress: Progress) -> None:
        project.deployments.deploy(project.modeling.candidate(self.model), progress, self.challenger)


class ScoreRows(Work, frozen=True):
    title = "Scoring"

    delivery: Delivery
    out: str
    extras: tuple[Extra, ...]

    @staticmethod
    def notes(out: Path) -> Path:
        """Where the remarks go, once the file is written."""
        return out.with_name("notes.txt")

    def run(self, project: Project, progress: Progress) -> None:
        try:
            out, model = Path(self.out), project.deployments.scorer
            scored = project.scoring.score_file(model, self.delivery, out, progress, self.extras)
        finally:
            project.files.discard(Path(self.delivery.path or ""))
        self.notes(out).write_text(
            " ".join([f"Scored {count(scored.rows, 'row')}.", *scored.remarks]), "utf-8"
        )
