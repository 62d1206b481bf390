"""A project's model as a file that scores without the project."""

from dm_lib.export.portable import to_file
from dm_lib.model.given import Habits
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project


def habits_of(project: Project, candidate: Candidate) -> Habits:
    """How the model's training table spelled its values."""
    readings = list(project.scoring.schema(candidate).readings.values())
    return Habits.of(readings, project.scoring.levels(candidate))


def model_file(project: Project, candidate: Candidate) -> bytes:
    return to_file(project.modeling.model(candidate), habits_of(project, candidate))
