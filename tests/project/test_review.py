import json
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec import Struct
from msgspec.structs import replace

from dm_lib.access.actor import Actor
from dm_lib.cli.main import dm
from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.checklist import checklist
from dm_lib.project.history import events
from dm_lib.project.project import Project
from dm_lib.project.sections.review import case_section, plans, process
from dm_lib.project.status import next_step, standings
from dm_lib.project.watch.health import health
from dm_lib.report.text import as_text
from dm_lib.store.reviews import DeploymentPlan, MonitoringPlan, SignOff
from tests.support import customers, delivered, learners, saved, trained

ECONOMICS = Economics(cost=5, value=20)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("review") / "p", customers())
    project.business.update(economics=ECONOMICS)
    return project.folder


@pytest.fixture
def project(original, tmp_path):
    return Project(shutil.copytree(original, tmp_path / "p"), Actor("Analyst"))


def sign(project, approved=True, name="Reviewer"):
    opened = Project(project.folder, Actor(name, "reviewer"))
    opened.signoffs.sign(opened.signoffs.case(opened.modeling.selected), approved, "As discussed.")
    return Project(project.folder, project.actor)


def words(section):
    return " ".join(as_text(section).split())


def approval(project):
    return project.signoffs.approval(project.modeling.selected)


def results(project):
    return {check.title: check.result for check in checklist(project, project.modeling.selected)}


@pytest.mark.parametrize(
    "change, reason",
    [
        (lambda p: p.business.update(economics=replace(ECONOMICS, value=20.01)), "economics"),
        (lambda p: p.evaluation.fix_depth(p.modeling.selected, 0.2), "cut-off"),
        (lambda p: p.preparation.save([Exclude(("age",))]), "recipe"),
        (lambda p: p.tables.import_file(saved(customers(seed=1), p.folder / "new.csv"), "people"), "data"),
        (lambda p: p.preparation.answer("spend", known=False), "“spend”"),
        (lambda p: p.modeling.train(learners("logistic")), "does not carry over"),
    ],
)
def test_a_change_voids_an_approval_and_blocks_deployment(project, change, reason):
    project.signoffs.require(True)
    project = sign(project)
    project.business.update(checked=("unit",))
    assert approval(project).sentence == "Approved by Reviewer."
    change(project)
    assert approval(project).state != "approved" and reason in approval(project).sentence
    with pytest.raises(UserError, match=reason):
        project.deployments.deploy(project.modeling.selected)


def test_only_what_was_seen_is_signed(project):
    reviewer = Project(project.folder, Actor("Reviewer", "reviewer"))
    seen = reviewer.signoffs.case(reviewer.modeling.selected)
    project.business.update(economics=replace(ECONOMICS, cost=6))
    with pytest.raises(UserError, match="changed while you were reading"):
        reviewer.signoffs.sign(seen, True)
    assert not reviewer.catalog.all(SignOff)


def test_a_change_during_deployment_does_not_slip_past_the_approval(project):
    project.signoffs.require(True)
    project = sign(project)
    other = Project(project.folder)
    with pytest.raises(UserError, match="economics"):
        project.deployments.deploy(
            project.modeling.selected, lambda *_: other.business.update(economics=replace(ECONOMICS, cost=6))
        )


def test_a_rejection_stands_until_its_author_relents(project):
    project = sign(sign(project, False, "Risk"), True, "Sales")
    assert approval(project).sentence == "Rejected by Risk."
    assert standings(project)[4].state == "revisit"
    assert approval(sign(project, True, "Risk")).sentence == "Approved by Risk and Sales."


def test_a_deployment_carries_the_figures_that_were_approved(project, db):
    project = sign(project)
    candidate = project.modeling.selected
    file = project.files.path(candidate.result.predictions_file)
    project.evaluation.open_holdout(candidate)  # which must not alter the promise
    live = project.deployments.deploy(candidate).body
    promise = project.deployments.approval(project.deployments.live).body.case.promise

    score, outcome = db.arrays(f"SELECT score, outcome::DOUBLE AS outcome FROM '{file}' WHERE fold >= 0")
    contacted = score >= live.policy.cutoff
    assert promise.depth == pytest.approx(contacted.mean(), abs=1e-6)
    assert promise.profit == pytest.approx(
        np.sum((20 * outcome - 5)[contacted]) * 1200 / len(score), abs=0.01
    )
    assert "Signed before the holdout was opened." in words(process(project)[1])


def test_an_open_question_is_put_at_sign_off_and_kept_with_it(tmp_path):
    frame = customers()
    noise = np.random.default_rng(1).normal(size=len(frame))
    project = trained(
        tmp_path / "q", frame[["id", "region", "bought"]].assign(call=2.2 * (frame.bought == "yes") + noise)
    )
    assert "is “call” known" in words(case_section(project, project.signoffs.case(project.modeling.selected)))
    assert results(project)["Inputs are known before the decision"] == "open"
    project = sign(project)
    project.preparation.answer("call", known=True)
    assert approval(project).state == "approved" and "“call” was open" in words(process(project)[1])


def test_a_profit_from_mixed_periods_is_not_promised(tmp_path):
    frame = customers(2000)
    late = np.random.default_rng(2).random(2000) < 0.7
    frame.loc[1500:, "bought"] = np.where(late, "yes", "no")[1500:]
    project = trained(tmp_path / "q", frame)
    project.business.update(economics=ECONOMICS)
    project = sign(project)
    assert "Promised" not in words(process(project)[1]) and "expect less" in words(process(project)[1])
    candidate = project.modeling.selected
    assert project.deployments.deploy(candidate).body.promised == candidate.result.later


@pytest.mark.parametrize("target", [lambda f: f.spend * 2 + f.age.fillna(40), lambda f: f.region])
def test_amounts_and_many_classes_are_reviewed_and_signed_too(tmp_path, target):
    frame = customers(400).assign(bought=target).drop(columns="region")
    project = sign(trained(tmp_path / "q", frame, "tree"))
    assert "Approved by Reviewer." in words(process(project)[1])
    assert project.deployments.deploy(project.modeling.selected).body.approval


def test_the_commands_obey_the_rule(project, tmp_path):
    def run(*words, typed=None):
        arguments = [*map(str, words), "--project", str(project.folder), "--json"]
        return CliRunner().invoke(dm, arguments, typed)

    batch = saved(customers(300, seed=3), tmp_path / "batch.csv")
    run("review", "require")
    assert run("review", "approve", typed="n\n").exit_code == 1
    for refused in (run("deploy"), run("monitor", batch)):
        assert "only approved models" in str(refused.exception)
    assert "Say why" in str(run("review", "reject", "--yes").exception)
    assert "Promised profit" in run("review", "approve", typed="y\n").stderr
    assert json.loads(run("review", "show").stdout)["state"] == "approved"
    assert run("monitor", batch).exit_code == 0
    assert "as approved by" in json.loads(run("history").stdout)["events"][-2]["text"]


def test_the_checklist_follows_the_project(project):
    holdout, findings = "The holdout judged this model alone", "Data findings were dealt with"
    before = results(project)
    assert (before[holdout], before[findings], before["No business task was skipped"]) == (
        "open",
        "passed",
        "open",
    )
    assert before["The success criteria are met"] == "could not check"
    project.evaluation.open_holdout(project.modeling.selected)
    assert results(project)[holdout] == "passed"
    project.evaluation.open_holdout(project.modeling.train(learners("tree")))
    assert (results(project)[holdout], results(project)["Other techniques were tried"]) == ("open", "passed")
    project.preparation.save([Exclude(("age",))])
    assert (results(project)["The results are current"], results(project)[findings]) == (
        "open",
        "could not check",
    )


def test_home_follows_the_decision(project):
    project.review.decide(project.modeling.selected, "preparation", "Bin the ages.")
    upcoming = next_step(standings(project))
    assert (upcoming.phase, upcoming.state) == (
        "preparation",
        "revisit",
    ) and "Bin the ages." in upcoming.summary
    project.modeling.train(learners("tree"))
    assert standings(project)[2].state == "done"
    project.review.decide(project.modeling.selected, "stop", "It does not pay.")
    assert next_step(standings(project)).state == "stopped"


def test_plans_are_missing_until_written_and_then_hold_batches_to_account(project, tmp_path):
    assert all("Missing" in words(section) for section in plans(project))
    project.review.save(DeploymentPlan(use="Mailing"), DeploymentPlan())
    project.review.save(DeploymentPlan(owner="IT"), DeploymentPlan())
    assert project.review.plan(DeploymentPlan) == DeploymentPlan(use="Mailing", owner="IT")

    project.review.save(MonitoringPlan("Marketing", days=7))
    project.deployments.deploy(project.modeling.selected)
    project.monitoring.check(delivered(customers(seed=4), tmp_path / "same.csv"))
    assert not health(project).needs_action
    assert health(project, datetime.now(UTC) + timedelta(10)).lateness == "The next batch is 3 days overdue."
    for seed in range(6):  # in so few rows, the top tenth often falls a fifth short by chance
        project.monitoring.check(delivered(customers(100, seed), tmp_path / "small.csv"))
        assert not health(project).needs_action
    moved = customers(seed=5).assign(spend=customers(seed=6).spend * 2)
    project.monitoring.check(delivered(moved, tmp_path / "moved.csv"))
    assert (health(project).verdict.level, health(project).columns) == ("retrain", ("spend",))


def test_history_tells_every_record_and_survives_a_later_kind(project):
    class Forecast(Struct, tag="forecast"):
        months: int

    project = sign(project)
    project.catalog.add(Forecast(3))
    *earlier, signed, later = [f"{event.author} {event.text}" for event in events(Project(project.folder))]
    assert earlier[0].endswith("imported “people”, with 1,200 rows.") and earlier[-1].endswith(
        "changed the economics."
    )
    assert not any("a record of the kind" in text for text in earlier)
    assert signed == f"Reviewer approved {project.modeling.selected.label}: As discussed."
    assert later == "Analyst added a record of the kind “forecast”."
