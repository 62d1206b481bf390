"""Which goal a project pursues, and all that it has done towards each."""

from dm_lib.project.building import Building
from dm_lib.project.goals.batches import Batches
from dm_lib.project.goals.goal import AnyGoal
from dm_lib.project.goals.models import JOINT, Models
from dm_lib.project.goals.registry import KEYS, PREDICT, goal_of
from dm_lib.project.goals.release import Release
from dm_lib.project.goals.scoring import Scoring
from dm_lib.project.goals.setups import Setups
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog
from dm_lib.store.goals import GoalChoice, GoalDeployment
from dm_lib.store.records import Deployment
from dm_lib.store.snapshots import Snapshots


class Pursuit:
    """One goal in one project, with a namespace for each stage."""

    def __init__(
        self, goal: AnyGoal, catalog: Catalog, files: Snapshots, tables: Tables, building: Building
    ) -> None:
        self.goal = goal
        self.setups = Setups(goal, catalog, files, tables, building)
        self.models = Models(goal, catalog, files, self.setups)
        self.release = Release(goal, catalog, self.models)
        self.scoring = Scoring(goal, files, tables, building, self.models)
        self.batches = Batches(goal, catalog, files, self.models, self.release, self.scoring)


class Goals:
    """Each goal keeps its own records, so turning to another loses nothing. None stands for prediction."""

    def __init__(self, catalog: Catalog, files: Snapshots, tables: Tables, building: Building) -> None:
        self._catalog, self._parts = catalog, (catalog, files, tables, building)

    @property
    def key(self) -> str:
        choice = self._catalog.latest(GoalChoice)
        return choice.body.goal if choice else PREDICT

    @property
    def current(self) -> Pursuit | None:
        return None if self.key == PREDICT else self.of(self.key)

    def of(self, key: str) -> Pursuit:
        return Pursuit(goal_of(key), *self._parts)

    def choose(self, key: str) -> None:
        if key != self.key:
            self._catalog.add(GoalChoice(key if key == PREDICT else goal_of(key).key))

    @property
    def deployed(self) -> list[Pursuit]:
        """The goals that have a live model, the last deployed first."""
        models = (entry.body.model for entry in reversed(self._catalog.all(GoalDeployment)))
        return [self.of(key) for key in dict.fromkeys(map(_key_in, models))]

    def meant(
        self, key: str | None = None, model: str | None = None, predicting: bool = False
    ) -> Pursuit | None:
        """The goal of a command that names one, a model, or something that only prediction has; or the current."""
        key = key or (_key_in(model) if model else PREDICT if predicting else self.key)
        return None if key == PREDICT else self.of(key)

    def serving(
        self, key: str | None = None, model: str | None = None, predicting: bool = False
    ) -> Pursuit | None:
        """Likewise for scoring and monitoring, where no click on a page may displace a live predictive model."""
        meant = self.meant(key, model, predicting)
        if key or model or not meant:
            return meant
        if self._catalog.latest(Deployment):
            return None
        return meant if meant.release.live else next(iter(self.deployed), meant)


def _key_in(model: str) -> str:
    key = model.rpartition(JOINT)[0]
    return key if key in KEYS else PREDICT
