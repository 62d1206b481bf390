"""Explanations of trained projects, as their readers get them."""

import re

import numpy as np
import openpyxl
import pytest
from streamlit.testing.v1 import AppTest

from dm_lib.access.actor import Actor
from dm_lib.core.errors import UserError
from dm_lib.project.project import Project
from dm_lib.project.sections import explain
from dm_lib.report.section import Charts, Grid
from dm_lib.report.text import as_text
from tests.support import customers, scores_of, trained


def people(seed=0):
    """`shop` has too many levels for one-hot, and `visits` has no gaps. Both matter."""
    frame, rng = customers(2500, seed), np.random.default_rng(seed)
    bought = frame["bought"] == "yes"
    frame["shop"] = [f"Shop {n}" for n in rng.integers(0, 60, 2500) + 20 * bought]
    return frame.assign(visits=rng.poisson(4 + 2 * bought), member=rng.random(2500) < 0.3 + 0.3 * bought)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("explain") / "p", people(), "scorecard logistic tree")


def grids(section):
    return {block.title: block.rows for block in section.blocks if isinstance(block, Grid)}


def holds(words, value):
    """Reads a bin as a person would."""
    if value is None or isinstance(value, str | bool):
        return str("missing" if value is None else value).lower() in re.split(", or |, | or ", words.lower())
    if words == "not missing":
        return True
    tests = {"over": float.__gt__, "at least": float.__ge__, "under": float.__lt__, "at most": float.__le__}
    words = re.sub(r"(\d+) to (\d+)", r"at least \1 and at most \2", words)
    bounds = re.findall(r"(over|at least|under|at most|^) ?([\d.]+)", words)
    return bool(bounds) and all(tests.get(t, float.__eq__)(float(value), float(n)) for t, n in bounds)


def test_points_added_by_hand_give_the_model_s_score(project, tmp_path):
    tables = grids(explain.terms(project, project.modeling.candidate("scorecard"), every_level=True))
    (_, _, base, *_), *bins = tables["Scorecard"]
    bins = [row[:3] for row in bins if row[0] != "shop"] + list(tables["Every level’s points"])
    assert {row[0] for row in bins} == {"spend", "age", "region", "shop", "visits", "member"}
    new = people(1).head(300).astype({"visits": "Int64"})
    new.loc[:20, "visits"], new.loc[10:30, ["shop", "region"]] = None, "New"
    totals = []
    for row in new.astype(object).where(new.notna(), None).to_dict("records"):
        totals.append(base)
        for column in {name for name, *_ in bins}:
            own = [(words, points) for name, words, points in bins if name == column]
            found = [points for words, points in own if holds(words, row[column])]
            (points,) = found or [points for words, points in own if "anything else" in words]
            totals[-1] += points
    odds = 50 * 2 ** ((np.array(totals) - 600) / 20)
    np.testing.assert_allclose(scores_of(project, new, tmp_path, "scorecard"), 1 / (1 + odds), rtol=1e-4)
    assert dict(tables["From points to probability"])[600] == pytest.approx(1 / 51, rel=1e-4)


def test_the_scorecard_downloads(project, tmp_path):
    explain.write_terms(project, project.modeling.candidate("scorecard"), tmp_path / "card.xlsx")
    assert openpyxl.load_workbook(tmp_path / "card.xlsx")["Scorecard"]["A5"].value == "Base points"


def test_coefficients_say_what_stands_between_them_and_the_table(project):
    text = " ".join(as_text(explain.terms(project, project.modeling.candidate("logistic"))).split())
    assert "p-values would mislead" in text and "encodes “shop”." in text and "Calibration then" in text


def test_top_rows_are_training_rows_with_their_own_scores(project, tmp_path):
    candidate = project.modeling.candidate("logistic")
    keys, scores, reasons = zip(*grids(explain.top_rows(project, candidate))[""], strict=True)
    rows = people().set_index("id").loc[list(keys)].reset_index()
    np.testing.assert_allclose(scores, scores_of(project, rows, tmp_path, "logistic"))
    assert min(scores) > 0.9 and all("raises the score" in own for own in reasons)


def test_a_reviewer_gets_the_overview_but_no_rows_or_private_values(tmp_path):
    owner = trained(tmp_path / "p", people().rename(columns={"region": "branch_id"}), "scorecard logistic")
    reviewer = Project(owner.folder, Actor("reader", "reviewer"))
    for candidate in reviewer.modeling.candidates:
        *worded, charted = explain.overview(reviewer, candidate)
        text = " ".join(map(as_text, worded))
        charts = [
            chart.chart.to_json()
            for pair in charted.blocks
            if isinstance(pair, Charts)
            for chart in pair.items
        ]
        assert "branch_id" in text and len(charts) == 4 and "north" not in " ".join([text, *charts]).lower()
        with pytest.raises(UserError):
            explain.top_rows(reviewer, candidate)


def page(folder, role):
    from dm_lib.access.actor import Actor
    from dm_lib.project.project import Project
    from pages.modeling.explain import render

    project = Project(folder, Actor("somebody", role))
    render(project, project.modeling.candidate("tree" if role == "reviewer" else "logistic"))


def test_a_reviewer_is_offered_no_rows(project):
    app = AppTest.from_function(page, args=(project.folder, "reviewer"), default_timeout=60).run()
    assert "Top rows" not in app.segmented_control[0].options
    assert app.segmented_control[0].set_value("What if").run().metric and not app.exception


def test_the_what_if_form_scores_what_is_typed(project, tmp_path):
    app = AppTest.from_function(page, args=(project.folder, "analyst"), default_timeout=60).run()
    app.segmented_control[0].set_value("What if").run()
    fields = {field.label: field for field in (*app.number_input, *app.selectbox)}
    typed = {
        "spend": 412.0,
        "age": None,
        "region": "North",
        "shop": "Shop 30",
        "visits": 2,
        "member": "False",
    }
    for name, value in typed.items():
        fields[name].set_value(value)
    app.run()
    (score,) = scores_of(project, people().head(1).assign(**typed), tmp_path, "logistic")
    assert not app.exception and float(re.sub(r"[\\%]", "", app.metric[0].value)) == round(100 * score, 1)
    assert any("spend is 412" in text.value for text in app.markdown)
