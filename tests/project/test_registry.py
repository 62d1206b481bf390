"""Named deployments, their versions, and what batch scoring can add."""

import sqlite3

import numpy as np
import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.project.history import registry_events
from dm_lib.project.intake import Delivery, Query
from dm_lib.project.project import Project
from tests.support import customers, delivered, saved, scores_of, usual_project

NEW = customers(200, seed=1).drop(columns="bought")


@pytest.fixture
def project(tmp_path):
    project = usual_project(tmp_path / "p", "logistic tree", 600)
    project.business.update(economics=Economics(5, 20))
    project.deployments.deploy(project.modeling.candidate("logistic"))
    return project


def roles(project):
    line = Project(project.folder, deployment=project.deployments.wanted).deployments.line
    return [line.role(version) for version in line.versions]


def test_a_challenger_is_promoted_and_rolled_back_with_its_own_policy(project, tmp_path):
    registry, first = project.deployments, scores_of(project, NEW, tmp_path)
    project.business.update(economics=Economics(8, 20))
    registry.deploy(project.modeling.candidate("tree"), challenger=True)
    assert roles(project) == ["champion", "challenger"] and registry.scorer.name == "logistic-1"
    registry.promote(2, "Simpler.")
    assert roles(project) == ["retired", "champion"] and registry.live.body.policy.economics.cost == 8
    assert list(scores_of(project, NEW, tmp_path)) == list(scores_of(project, NEW, tmp_path, "tree"))
    registry.roll_back()
    assert roles(project) == ["champion", "retired"] and registry.live.body.policy.economics.cost == 5
    assert list(scores_of(project, NEW, tmp_path)) == list(first)
    told = [event.text for event in registry_events(project, registry.line)]
    assert told[2:] == ["promoted version 2 of “main”: Simpler.", "rolled back to version 1 of “main”."]
    refusals = {
        "no earlier champion": registry.roll_back,
        "champion already": lambda: registry.promote(1),
        "no challenger": lambda: registry.retire(1),
        "no version 3": lambda: registry.promote(3),
    }
    for words, act in refusals.items():
        with pytest.raises(UserError, match=words):
            act()


def test_two_people_rolling_back_at_once_go_back_one_step(project):
    for name in ("tree", "logistic"):
        project.deployments.deploy(project.modeling.candidate(name))
    other = Project(project.folder)
    project.deployments.roll_back()
    with pytest.raises(UserError, match="just changed the champion"):
        other.deployments.roll_back()
    assert roles(project) == ["retired", "champion", "retired"]


def test_required_approval_governs_promotion_and_rollback(project):
    registry, signoffs, tree = project.deployments, project.signoffs, project.modeling.candidate("tree")
    signoffs.require(True)
    registry.deploy(tree, challenger=True)
    with pytest.raises(UserError, match="version 2 has no approval"):
        registry.promote(2)
    signoffs.sign(signoffs.case(tree), True)
    assert registry.approval(registry.promote(2)).body.case.model == "tree-1"
    with pytest.raises(UserError, match="version 1 has no approval"):
        registry.roll_back()

    project.business.update(economics=Economics(6, 20))  # which voids the tree's approval
    logistic = project.modeling.candidate("logistic")
    signoffs.sign(signoffs.case(logistic), True)
    with pytest.raises(UserError, match="no approval for its cut-off"):
        registry.promote(1)
    registry.deploy(logistic)
    assert registry.roll_back().body.model == "tree-1"
    signoffs.sign(signoffs.case(logistic), False, "It misled us.")
    with pytest.raises(UserError, match="Rejected by"):
        registry.promote(3)


def test_each_name_has_its_own_champion_and_batches(project, tmp_path):
    with pytest.raises(UserError, match="no deployment “shop”"):
        _ = project.on("shop").deployments.scorer
    shop = project.on("Shop")
    shop.deployments.deploy(shop.modeling.candidate("tree"))
    project.on("shop").monitoring.check(delivered(NEW, tmp_path / "b.csv"))
    main, shop = Project(project.folder), project.on("SHOP")
    assert (main.deployments.scorer.name, shop.deployments.scorer.name) == ("logistic-1", "tree-1")
    assert (len(main.monitoring.batches), len(shop.monitoring.batches)) == (0, 1)


def scored(project, delivery, folder, model="logistic", extras=()):
    out = folder / "out.parquet"
    summary = project.scoring.score_file(project.modeling.candidate(model), delivery, out, extras=extras)
    return summary, pd.read_parquet(out)


def test_ranks_deciles_and_decisions_survive_re_sorting_under_ties(project, tmp_path):
    extras, frame = ("rank", "decile", "decision"), NEW.assign(Rank="mine")
    _, one = scored(project, delivered(frame, tmp_path / "a.csv"), tmp_path, "tree", extras)
    _, other = scored(project, delivered(frame[::-1], tmp_path / "b.csv"), tmp_path, "tree", extras)
    assert one.score.duplicated().any() and list(one.id) == list(NEW.id) and set(one.rank_input) == {"mine"}
    pd.testing.assert_frame_equal(one, other[::-1].reset_index(drop=True))
    best = one.sort_values("rank")
    assert best.score.is_monotonic_decreasing and list(best["rank"]) == list(range(1, 201))
    assert list(best.decile) == list(np.repeat(range(1, 11), 20))
    cutoff = project.evaluation.policy(project.modeling.candidate("tree")).cutoff
    assert list(one.decision) == list(np.where(one.score >= cutoff, "contact", "do not contact"))


def test_reasons_name_what_drives_a_score_and_new_levels_and_gaps_are_counted(project, tmp_path):
    frame = NEW.assign(region=["Mars"] * 7 + [" NORTH"] * 193, spend=[None] * 3 + [900.0] + [50.0] * 196)
    summary, rows = scored(project, delivered(frame, tmp_path / "a.csv"), tmp_path, extras=["reasons"])
    assert rows.score.notna().all() and rows.reason_1[3].startswith("spend is 900")
    counted = {each.column: (each.missing, each.new) for each in summary.novelties}
    assert counted == {"spend": (3, 0), "age": (NEW.age.isna().sum(), 0), "region": (0, 7)}
    assert "7 in “region”" in " ".join(summary.remarks)


def test_a_database_and_a_table_of_the_project_score_as_the_file_does(project, tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as connection:
        NEW.rename(columns=str.upper).to_sql("people", connection, index=False)
    project.tables.import_file(saved(NEW, tmp_path / "next.csv"))
    query = Query(f"sqlite:///{tmp_path / 'shop.db'}", "people", None)
    for delivery in (Delivery(None, query=query), Delivery(None, table="next")):
        assert list(scored(project, delivery, tmp_path)[1].score) == list(scores_of(project, NEW, tmp_path))
