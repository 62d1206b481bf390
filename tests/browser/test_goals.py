"""Each goal other than prediction, on real data, from its set-up to a checked batch."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from dm_lib.project.project import Project
from tests.browser.driver import Server, User
from tests.support import saved


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("goals") / "home") as running:
        yield running


@pytest.fixture(scope="module")
def user(chromium, server):
    user = User(chromium, server)
    yield user
    user.page.context.close()
    assert user.outside == []


def loaded(user, name, key, file):
    project = Project.open(str(user.server.home / name), create=True)
    project.goals.choose(key)
    project.tables.describe(project.tables.import_file(file, "data").body.name)
    return project.goals.current


def modelled(user, name, key, file, **given):
    """On the Modeling page, with the default model. Jobs are slow to start, so only two tests fit on a page."""
    pursuit = loaded(user, name, key, file)
    pursuit.setups.set_up("data", pursuit.setups.suggest("data", given))
    pursuit.models.fit(pursuit.goal.method())
    user.visit(f"modeling?project={name}")


def fit(user):
    user.click("Use this set-up")
    user.go("Modeling")
    user.click("Fit the model")


def checked(user, file):
    user.go("Deployment")
    user.click("Deploy model")
    user.upload(file)
    user.click("Score and check")
    return pd.read_csv(user.download("Download"))


def test_segments(user, shared_data):
    penguins = shared_data / "penguins.csv"
    loaded(user, "Penguins", "segments", penguins)
    user.visit("data?project=Penguins&tab=Set-up")
    fit(user)
    user.sees_charts(1)
    user.tab("Rename")
    user.fill("Name 1", "*Small* $1 $2")
    user.click("Save the names")
    user.sees("“*Small* $1 $2”")
    user.go("Evaluation")
    user.tab("Sign-off")
    user.click("Approve")
    user.sees("Approved by")
    scores = checked(user, penguins)
    user.sees("Fine, as “penguins.csv” shows", "Inputs, worst first")
    assert "*Small* $1 $2" in set(scores.segment_name)
    assert pd.crosstab(scores.segment, scores.species).max(axis=1).sum() > 0.95 * len(scores)


def test_rules_from_one_basket_a_line(user, shared_data, tmp_path):
    Project.open(str(user.server.home / "Groceries"), create=True)
    user.visit("business?project=Groceries")
    user.click("Find association rules", "radio")
    assert "Economics" not in user.text()
    user.click("Add criterion")
    user.go("Data understanding")
    user.upload(shared_data / "groceries.csv")
    user.click("Import")
    user.tab("Set-up")
    fit(user)
    expect(user.main.get_by_test_id("stVegaLiteChart").first).to_contain_text("yogurt")
    user.tab("Explore rules")
    user.choose("Item", "berries")
    user.sees("whipped/sour cream")
    user.go("Evaluation")
    user.sees("The model meets 1 of 1 success criterion")
    (tmp_path / "new.csv").write_text("berries\nbeef,whole milk\n")
    offers = checked(user, tmp_path / "new.csv")
    assert "root vegetables" in set(offers.recommended[offers.basket == 2]) and set(offers.basket) == {1, 2}


def test_anomalies(user, shared_data, tmp_path):
    modelled(user, "Odd days", "anomalies", shared_data / "bike-day.csv")
    user.sees_charts(2)
    user.tab("Unusual rows")
    user.sees("2011-03-10")  # its humidity was recorded as 0
    days = pd.read_csv(shared_data / "bike-day.csv")
    scores = checked(user, saved(days.assign(hum=days.hum * 100), tmp_path / "percent.csv"))
    user.sees("Fix the feed", "100 times larger")
    assert scores.anomaly.mean() > 0.9


def test_dependencies(user, shared_data):
    penguins = shared_data / "penguins.csv"
    modelled(user, "Links", "dependencies", penguins, predict="species")
    expect(user.main.get_by_test_id("stVegaLiteChart")).to_contain_text("island")
    scores = checked(user, penguins)
    assert (scores.likeliest_species == scores.species).mean() > 0.95


def test_forecasts(user, shared_data, tmp_path):
    months = pd.read_csv(shared_data / "airline-passengers.csv")
    modelled(user, "Flights", "forecasts", saved(months[:-6], tmp_path / "earlier.csv"))
    user.sees_charts(1)
    ahead = checked(user, saved(months[-6:], tmp_path / "later.csv"))
    user.sees("as “later.csv” shows")
    assert ahead.Month[0] == "1961-01-01" and 400 < ahead.forecast[0] < 500
    assert (ahead.low_80 < ahead.forecast).all() and (ahead.forecast < ahead.high_80).all()


@pytest.mark.parametrize(
    ("key", "file", "found"),
    [("rules", "online-retail.csv.gz", "REGENCY TEACUP"), ("forecasts", "bike-day.csv", "forecasts “cnt”")],
)
def test_the_suggested_set_up_suits_a_second_file(user, shared_data, key, file, found):
    modelled(user, key, key, shared_data / file)
    user.sees(found)
