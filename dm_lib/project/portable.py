"""A project's model as a file that scores without the project."""

from dm_lib.export.portable import to_file
from dm_lib.model.given import Habits
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project


def habits_of(project: Project, candidate: Candidate) -> Habits:
    """How the model's training table spelled its values."""
    readings = list(project.scoring.schema(candidate).readings.values())
    columns = project.modeling.reference(candidate).columns
    return Habits.of(readings, {column.name: (*column.levels, *column.rare_levels) for column in columns})


def model_file(project: Project, candidate: Candidate) -> bytes:
    return to_file(project.modeling.model(candidate), habits_of(project, candidate))
