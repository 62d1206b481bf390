"""Part of the Deployment page."""

from dm_lib.project.project import Project


def render(project: Project) -> None:
    pass
