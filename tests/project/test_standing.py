import pytest

from dm_lib.core.errors import UserError
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.project import Project, projects
from dm_lib.project.status import next_step, standings
from tests.support import customers, saved, trained


def states(project):
    return [standing.state for standing in standings(Project(project.folder))[1:]]


def test_results_go_stale_when_their_inputs_change(tmp_path):
    project = trained(tmp_path / "p", customers())
    project.evaluation.open_holdout(project.modeling.selected)
    project.deployments.deploy(project.modeling.selected)
    assert states(project) == ["done"] * 5
    assert next_step(standings(project)).phase == "business"

    project.tables.import_file(tmp_path / "p.csv", "PEOPLE")
    project.data.choose_target(Dataset("people"), "bought", key="id")
    assert states(project) == ["done"] * 5, "the same file and the same choices change nothing"

    project.preparation.save([Exclude(("age",))])
    assert states(project) == ["done", "done", "stale", "stale", "done"]
    project.preparation.save(project.preparation.previous.steps, edited=False)
    assert states(project) == ["done"] * 5 and project.preparation.previous is None

    project.tables.import_file(saved(customers(seed=2), tmp_path / "next.csv"), "people")
    assert states(project) == ["stale", "done", "stale", "stale", "done"]
    project.data.choose_target(Dataset("people"), "bought", key="id")
    assert states(project) == ["done", "stale", "stale", "stale", "done"]


def test_two_people_do_not_overwrite_each_other(tmp_path):
    first = trained(tmp_path / "p", customers())
    second = Project(first.folder)
    first.preparation.save([Exclude(("age",))])
    with pytest.raises(UserError, match="Somebody else"):
        second.preparation.save([Exclude(("shop",))])
    first.business.update(checked=("unit",))
    second.business.update(template="Churn")
    assert Project(first.folder).business.brief.checked == ("unit",)


def test_projects_are_found_by_name_and_never_made_among_other_files(home, tmp_path):
    assert Project.open("Spring mailing", create=True).folder == home / "Spring mailing"
    assert projects() == [home / "Spring mailing"]
    with pytest.raises(UserError, match="Did you mean “Spring mailing”"):
        Project.open("Spring maling")
    with pytest.raises(UserError, match="holds other files"):
        Project.open(str(tmp_path), create=True)
    with pytest.raises(UserError, match="cannot name a project"):
        Project.open("what?", create=True)
