import pytest

from dm_lib.core.errors import UserError
from dm_lib.plan.brief import Objectives, Term
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.data import Choice
from dm_lib.project.project import Project, projects
from dm_lib.project.status import next_step, standings
from tests.support import customers, learners, saved, trained, usual_project


def states(project):
    return [standing.state for standing in standings(Project(project.folder))[1:]]


def test_results_go_stale_when_their_inputs_change(tmp_path):
    project = usual_project(tmp_path / "p")
    project.evaluation.open_holdout(project.modeling.selected)
    project.deployments.deploy(project.modeling.selected)
    assert states(project) == ["done"] * 5
    assert next_step(standings(project)).phase == "business"

    project.tables.import_file(tmp_path / "p.csv", "PEOPLE")
    project.data.choose_target(Choice("people", "bought", key="id"))
    assert states(project) == ["done"] * 5, "the same file and the same choices change nothing"

    project.preparation.save([Exclude(("age",))])
    assert states(project) == ["done", "done", "stale", "stale", "done"]
    project.preparation.save(project.preparation.previous.steps, edited=False)
    assert states(project) == ["done"] * 5 and project.preparation.previous is None

    project.tables.import_file(saved(customers(seed=2), tmp_path / "next.csv"), "people")
    assert states(project) == ["stale", "done", "stale", "stale", "done"]
    project.data.choose_target(Choice("people", "bought", key="id"))
    assert states(project) == ["done", "stale", "stale", "stale", "done"]


def test_two_people_do_not_overwrite_each_other(tmp_path):
    first = usual_project(tmp_path / "p")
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


def test_edits_from_an_older_view_of_the_brief_are_merged(tmp_path):
    business = Project.open("p", create=True).business
    business.update(glossary=(Term("a"), Term("b")), objectives=Objectives("old", "old"))
    seen = business.brief
    business.update(seen, glossary=(Term("a", "theirs"), Term("b")), objectives=Objectives("theirs", "old"))
    business.update(seen, glossary=(Term("a"), Term("b", "mine")), objectives=Objectives("old", "mine"))
    assert set(business.brief.glossary) == {Term("a", "theirs"), Term("b", "mine")}
    assert business.brief.objectives == Objectives("theirs", "mine")
    business.update(seen, objectives=Objectives("also mine", "old"))
    assert business.brief.objectives == Objectives("also mine\n\ntheirs", "mine")


def test_training_waits_for_new_data_to_be_confirmed(tmp_path):
    project = usual_project(tmp_path / "p")
    project.tables.import_file(saved(customers(seed=2), tmp_path / "next.csv"), "people")
    with pytest.raises(UserError, match="Confirm the target"):
        project.modeling.train(learners("tree"))


def test_an_edited_recipe_survives_a_run_on_another_target(tmp_path):
    project = trained(tmp_path / "p", customers().assign(member=lambda f: f.region == "North"))
    project.preparation.save([Exclude(("age",))])
    for target in ("member", "bought"):
        project.data.choose_target(Choice("people", target, key="id"))
        project.preparation.adopt()
    assert project.preparation.steps == (Exclude(("age",)),)
