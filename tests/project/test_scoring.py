import shutil

import numpy as np
import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from tests.support import customers, delivered, learners, scores_of, trained

NEW = customers(400, seed=1)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("scoring") / "p", customers(3000), "logistic tree boosting")
    project.business.update(economics=Economics(cost=5, value=20))
    project.deployments.deploy(project.modeling.candidate("boosting"))
    return project


@pytest.fixture
def project(original, tmp_path):
    """A copy, which also shows that a project can be moved."""
    return Project(shutil.copytree(original.folder, tmp_path / "moved [2]"))


def score_text(project, folder, text):
    (folder / "in.csv").write_text(text)
    project.scoring.score_file(
        project.deployments.scorer, Delivery(str(folder / "in.csv")), folder / "out.csv"
    )
    return (folder / "out.csv").read_text().splitlines()


@pytest.mark.parametrize("model", ["logistic", "tree", "boosting"])
def test_order_case_and_company_do_not_change_a_score(project, tmp_path, model):
    expected = scores_of(project, NEW, tmp_path, model)
    altered = NEW.assign(region=NEW.region.str.upper() + " ").rename(columns=str.upper).iloc[::-1, ::-1]
    np.testing.assert_allclose(scores_of(project, altered, tmp_path, model), expected[::-1], atol=1e-12)
    lone = np.flatnonzero(NEW.age.isna())[0]
    assert scores_of(project, NEW.iloc[[lone]], tmp_path, model) == pytest.approx([expected[lone]], abs=1e-12)


def test_another_way_of_saving_gives_the_same_scores(project, tmp_path):
    path = delivered(NEW, tmp_path / "german.csv", sep=";", decimal=",", encoding="utf-16")
    project.scoring.score_file(project.deployments.scorer, path, tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv").score) == pytest.approx(scores_of(project, NEW, tmp_path))


def test_rows_come_back_as_they_were_spelled(project, tmp_path):
    header, row = score_text(project, tmp_path, "id,spend,age,region,shop,Score\n007,1.50,NA,Mars,,x\n")
    assert header == "id,spend,age,region,shop,score_input,score"
    assert row.startswith("007,1.50,NA,Mars,,x,0.")


def test_no_rows_give_only_a_header(project, tmp_path):
    assert score_text(project, tmp_path, "spend,age,region,shop\n") == ["spend,age,region,shop,score"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("spend,region,shop\n1,a,b\n", "lacks “age”"), ("spend,age,region,shop\n1,old,a,b\n", "“age”.*“old”")],
)
def test_a_missing_or_unreadable_column_is_refused_by_name(project, tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        score_text(project, tmp_path, text)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("batch", "level"),
    [
        (NEW, "fine"),
        (NEW.assign(region=NEW.region.str.lower()), "fine"),
        (NEW.assign(spend=NEW.spend * 100), "fix the feed"),
        (NEW.assign(age="old"), "fix the feed"),
        (NEW.drop(columns="age"), "fix the feed"),
        (NEW.assign(spend=NEW.spend * 2.5).drop(columns="bought"), "retrain"),
    ],
)
def test_a_batch_gets_its_verdict(project, tmp_path, batch, level):
    assert project.monitoring.check(delivered(batch, tmp_path / "b.csv")).body.verdict.level == level


def test_a_batch_counts_once_and_its_contact_list_is_the_best_rows(project, tmp_path):
    entry = project.monitoring.check(delivered(NEW, tmp_path / "b.csv"))
    assert project.monitoring.check(delivered(NEW, tmp_path / "again.csv", sep=";")) == entry
    project.monitoring.export(entry.body, tmp_path / "list.csv", contacts_only=True)
    scores = scores_of(project, NEW, tmp_path)
    wanted = sorted(scores[scores >= project.deployments.live.body.policy.cutoff], reverse=True)
    assert wanted and list(pd.read_csv(tmp_path / "list.csv").score) == pytest.approx(wanted)


def test_new_economics_and_new_models_leave_what_is_live_alone(project, tmp_path):
    live, before = project.deployments.live, scores_of(project, NEW, tmp_path)
    project.business.update(economics=Economics(cost=12, value=20))
    project.modeling.train(learners("tree"))
    assert project.evaluation.policy(project.deployments.scorer).cutoff > live.body.policy.cutoff
    assert project.deployments.live == live and project.deployments.stale
    assert list(scores_of(project, NEW, tmp_path)) == list(before)


@pytest.fixture(scope="module")
def coded(tmp_path_factory):
    frame = customers(1500).assign(
        shop=lambda f: f.shop.str[5:].str.zfill(5), region=lambda f: (f.region == "North").map(str)
    )
    return trained(tmp_path_factory.mktemp("coded") / "p", frame), frame[:200]


@pytest.mark.parametrize(
    "resave",
    [
        lambda f: f.assign(shop=f.shop.astype(int)),
        lambda f: f.assign(shop=f.shop.astype(float)),
        lambda f: f.assign(region=(f.region == "True").astype(int)),
        lambda f: f.assign(region=f.region.map({"True": "Yes", "False": "No"})),
    ],
    ids=["zeros lost", "as floats", "as 1 and 0", "as yes and no"],
)
def test_codes_that_an_export_respelled_give_the_same_scores(coded, tmp_path, resave):
    project, frame = coded
    assert list(scores_of(project, resave(frame), tmp_path)) == list(scores_of(project, frame, tmp_path))


@pytest.mark.parametrize("spend", [NEW.spend * 100, None], ids=["in cents", "empty"])
def test_scoring_says_when_a_column_looks_broken(project, tmp_path, spend):
    def remarks(frame):
        batch = delivered(frame, tmp_path / "b.csv")
        return project.scoring.score_file(project.deployments.scorer, batch, tmp_path / "out.csv").remarks

    assert remarks(NEW) == ()
    assert remarks(NEW.assign(spend=spend))[0].startswith("Check “spend”")


def test_outcomes_count_however_yes_and_no_are_spelled(project, tmp_path):
    def check(outcomes):
        return project.monitoring.check(delivered(NEW.assign(bought=outcomes), tmp_path / "b.csv")).body

    assert "no outcome was checked" in check("pending").remarks[0]
    assert check((NEW.bought == "yes") * 1).delivered == check(NEW.bought).delivered is not None


def test_the_batch_loaded_last_stands_also_when_repeated_or_redeployed(project, tmp_path):
    for frame in (NEW, NEW.drop(columns="age"), NEW):
        project.monitoring.check(delivered(frame, tmp_path / "b.csv"))
    assert (len(project.monitoring.batches), project.monitoring.latest.verdict.level) == (2, "fine")
    project.deployments.deploy(project.deployments.scorer)
    assert project.monitoring.latest.verdict.level == "fine"


def test_the_file_being_read_is_never_the_one_written(project, tmp_path):
    with pytest.raises(UserError, match="being read"):
        project.scoring.score_file(
            project.deployments.scorer, delivered(NEW, tmp_path / "b.csv"), tmp_path / "b.csv"
        )
