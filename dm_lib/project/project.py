"""A project: one folder, with a namespace for each phase."""

import re
import time
from collections.abc import Callable
from copy import copy
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from dm_lib.access.actor import Actor, local
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.resources import home
from dm_lib.project.building import Building
from dm_lib.project.business import Business
from dm_lib.project.data import Data
from dm_lib.project.deployment import Deployments
from dm_lib.project.evaluation import Evaluation
from dm_lib.project.goals.pursuit import Goals
from dm_lib.project.jobs import Jobs
from dm_lib.project.modeling import Modeling
from dm_lib.project.preparation import Preparation
from dm_lib.project.review import Review
from dm_lib.project.scoring import Scoring
from dm_lib.project.signoff import SignOffs
from dm_lib.project.tables import Tables
from dm_lib.project.watch.monitoring import Monitoring
from dm_lib.store.catalog import FILE_NAME, Catalog
from dm_lib.store.records import Demo
from dm_lib.store.sealed import ReadOnly, Sealed
from dm_lib.store.snapshots import Snapshots

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_NAME = 60
_OWN_FILES = {"project.lock"}


class Project:
    """The project as it stood when opened, plus its own changes. Open it again to see other people's.

    For a reviewer, the catalog takes only opinions, no job starts, and the files that hold rows are sealed.
    Only the namespaces that give aggregates, and functions marked `aggregating`, can read them.
    """

    def __init__(self, folder: Path, actor: Actor | None = None, deployment: str | None = None) -> None:
        if not is_project(folder):
            raise UserError(f"“{folder}” is not a project. Check the path, or import a file to create it.")
        self.folder, self.opened, self.actor = folder.resolve(), time.time(), actor or local()
        self.catalog = Catalog(self.folder, self.actor)
        self.jobs = Jobs(self.folder, self.actor)
        self._deployment = deployment
        self._unsealed: Project | None = None
        if self.actor.may_edit:
            self._assemble(Snapshots(self.folder))
        else:
            self._assemble(ReadOnly(self.folder, self.actor))
            self._unsealed = copy(self)
            self._assemble(Sealed(self.folder, self.actor))
            self.evaluation: Evaluation = self._unsealed.evaluation
            self.signoffs: SignOffs = self._unsealed.signoffs
            self.deployments: Deployments = self._unsealed.deployments

    def _assemble(self, files: Snapshots) -> None:
        catalog, self.files = self.catalog, files
        self.business = Business(catalog)
        self.tables = Tables(catalog, files)
        self.building = Building(catalog, files, self.tables)
        self.goals = Goals(catalog, files, self.tables, self.building)
        self.data = Data(catalog, files, self.tables, self.building)
        self.preparation = Preparation(catalog, self.business, self.tables, self.data)
        self.modeling = Modeling(catalog, files, self.business, self.data, self.preparation)
        self.evaluation = Evaluation(catalog, files, self.business, self.modeling)
        self.review = Review(catalog)
        self.signoffs = SignOffs(catalog, self.modeling, self.evaluation)
        self.deployments = Deployments(
            catalog, files, self.data, self.modeling, self.evaluation, self.signoffs, self._deployment
        )
        self.scoring = Scoring(
            catalog, files, self.tables, self.building, self.data, self.modeling, self.deployments
        )
        self.monitoring = Monitoring(catalog, files, self.modeling, self.scoring, self.deployments)

    @classmethod
    def open(
        cls,
        name_or_path: str,
        create: bool = False,
        actor: Actor | None = None,
        deployment: str | None = None,
    ) -> "Project":
        """The project at a path, or of a name under `home()`."""
        folder = locate(name_or_path)
        if create and not is_project(folder):
            (actor or local()).require_analyst("create a project")
            _create(folder)
        if folder.parent == home() and not folder.exists():
            raise unknown("project", name_or_path, [path.name for path in projects()])
        return cls(folder, actor, deployment)

    def on(self, deployment: str) -> "Project":
        """The project opened again, with scoring and monitoring turned to the deployment of this name."""
        return Project(self.folder, self.actor, deployment)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_demo(self) -> bool:
        return self.catalog.latest(Demo) is not None


def aggregating(build: Callable[Concatenate[Project, P], T]) -> Callable[Concatenate[Project, P], T]:
    """Mark a function that reads rows only to aggregate them, so that it works for a reviewer too."""

    @wraps(build)
    def built(project: Project, /, *args: P.args, **options: P.kwargs) -> T:
        return build(project._unsealed or project, *args, **options)

    return built


def is_project(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


def projects() -> list[Path]:
    """The projects under `home()`, the last changed first."""
    return [file.parent for file in sorted(home().glob(f"*/{FILE_NAME}"), key=lambda f: -f.stat().st_mtime)]


def locate(name_or_path: str) -> Path:
    """Anything with a slash is a path, as is a project in the working directory; the rest are names."""
    path = Path(name_or_path).expanduser()
    if path.name != name_or_path or is_project(path):
        return path.resolve()
    return named(name_or_path)


def named(name: str) -> Path:
    """The folder under `home()` for a name that every file system accepts."""
    name = name.strip()
    if not re.fullmatch(rf"\w[\w \-.,()&+]{{0,{_LONGEST_NAME - 1}}}(?<!\.)", name):
        raise UserError(
            f"“{name}” cannot name a project. Use up to {_LONGEST_NAME} letters, digits, spaces and hyphens."
        )
    return home() / name


def _create(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    others = [path for path in folder.iterdir() if path.name not in _OWN_FILES and path.name[0] != "."]
    if others and not is_project(folder):
        raise UserError(f"“{folder}” holds other files and is not a project. Name a new or empty folder.")
    Catalog.create(folder)
