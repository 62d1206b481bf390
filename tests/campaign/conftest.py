import shutil

import pytest

from dm_lib.evaluate.economics import Economics
from dm_lib.project.project import Project
from tests.support import usual_project


@pytest.fixture(scope="session")
def deployed(tmp_path_factory):
    project = usual_project(tmp_path_factory.mktemp("campaigns") / "shop")
    project.business.update(economics=Economics(cost=4, value=20, fixed_cost=50))
    project.deployments.deploy(project.modeling.require_selected())
    return project.folder


@pytest.fixture
def project(deployed, home):
    return Project(shutil.copytree(deployed, home / "shop"))
