"""Rules as a project's goal: held-out checks, recommendations and monitoring."""

import numpy as np
import pandas as pd
import pytest

from dm_lib.core.progress import silent
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.checking import check_baskets, judge_baskets
from dm_lib.discover.rules.model import fit_rules
from dm_lib.discover.rules.settings import RuleSearch
from dm_lib.discover.states import held_out
from dm_lib.ingest.options import ReadOptions
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.report.goals.placing import place
from dm_lib.report.pictures import chart_svg
from dm_lib.report.section import Chart


def shopping(baskets, seed, linked=0.7, first=0.2):
    """Generated baskets, in which each even item brings the next one with it."""
    draw = np.random.default_rng(seed)
    held = draw.random((baskets, 20)) < [first, 0.05, *[0.2, 0.05] * 9]
    held[:, 1::2] |= held[:, ::2] & (draw.random((baskets, 10)) < linked)
    return Baskets.of([f"item {n}" for n in range(20)], *np.nonzero(held), baskets)


@pytest.fixture(scope="module")
def mined():
    return fit_rules(shopping(5000, 0), [], RuleSearch(0.05, 0.5), silent)


def verdict(mined, baskets):
    model, found = mined
    return judge_baskets(model, found.held, check_baskets(model, found.held, baskets))


def test_held_out_baskets_do_not_reach_the_rules(mined):
    every, held = shopping(5000, 0), held_out(5000, 0.2)
    unseen, _ = fit_rules(every.keeping(~held[every.owners]), [], RuleSearch(0.05, 0.5), silent)
    assert unseen == mined[0] and mined[1].held.baskets == held.sum() == pytest.approx(1000, abs=2)


def test_planted_rules_hold_and_beat_best_sellers(mined):
    model, held = mined[0], mined[1].held
    assert {(*rule.given, rule.then) for rule in model.rules} == {(n, n ^ 1) for n in range(20)}
    assert held.holding(model.rules) == 1 and held.confidence == pytest.approx(0.73, abs=0.03)
    assert held.trial.rules > 2 * held.trial.best_sellers


def test_few_false_alarms(mined):
    levels = [verdict(mined, shopping(size, seed)).level for seed in range(1, 41) for size in (50, 300, 2000)]
    assert levels.count("fine") >= len(levels) - 1


def test_real_changes_are_told_apart(mined):
    assert verdict(mined, shopping(300, 1, linked=0.3)).level == "retrain"
    moved = verdict(mined, shopping(2000, 1, first=0.4))
    assert moved.level == "watch" and "“item 0”" in moved.sentence
    assert "too small" in verdict(mined, shopping(10, 1)).sentence


def test_a_network_is_laid_out_without_crossings():
    ring = tuple((n, (n + 1) % 7) for n in range(7))
    points = place(7, ring)

    def splits(link, other):
        (ax, ay), (bx, by) = points[list(link)]
        return np.prod([(bx - ax) * (y - ay) - (by - ay) * (x - ax) for x, y in points[list(other)]]) < 0

    assert len(np.unique(points, axis=0)) == 7
    assert not any(splits(a, b) and splits(b, a) for a in ring for b in ring)


def test_groceries_in_a_project(shared_data, tmp_path):
    project = Project.open("shop", create=True)
    project.tables.import_file(shared_data / "groceries.csv", "tills", ReadOptions(baskets=True))
    goal = project.goals.of("rules")
    goal.setups.set_up("tills", goal.setups.suggest("tills", {}))
    goal.release.deploy(model := goal.models.fit(RuleSearch()))
    assert model.body.measures["Rules that hold"] > 0.95 and model.body.measures["Gain on best-sellers"] > 1
    assert 100 < goal.models.table(model, "All rules").rows < 2000
    drawing = next(b for b in goal.models.sections(model, "modeling")[0].blocks if isinstance(b, Chart))
    assert "root vegetables" in chart_svg(drawing)

    (new := tmp_path / "new.csv").write_text("Whole Milk\nbeef\ncaviar\n")
    written = goal.scoring.score_file(model, Delivery(str(new)), tmp_path / "offers.csv")
    offers = pd.read_csv(tmp_path / "offers.csv").groupby("basket")
    assert list(offers.size()) == [5, 5, 5] and "“caviar”" in " ".join(written.remarks)
    assert list(offers.because.first()) == ["whole milk", "beef", "best-seller"]
    assert "whole milk" not in set(offers.get_group(1).recommended)

    lines = (shared_data / "groceries.csv").read_text().splitlines()[:500]
    for text, level in (("\n".join(lines), "fine"), ("\n".join(lines).replace("e", "3"), "fix the feed")):
        new.write_text(text)
        assert goal.batches.check(Delivery(str(new))).verdict.level == level
