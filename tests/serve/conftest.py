import shutil

import pytest

from dm_lib.evaluate.economics import Economics
from dm_lib.project.project import Project
from tests.support import customers, trained


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """Logistic regression is the champion, and a tree its challenger. Only those who spend 20 are eligible."""
    folder = tmp_path_factory.mktemp("serve") / "project"
    project = trained(folder, customers(), "logistic tree", population="spend >= 20")
    project.business.update(economics=Economics(cost=5, value=20))
    project.deployments.deploy(project.modeling.candidate("logistic"))
    project.deployments.deploy(project.modeling.candidate("tree"), challenger=True)
    return project


@pytest.fixture
def project(original, tmp_path):
    return Project(shutil.copytree(original.folder, tmp_path / "project"))
