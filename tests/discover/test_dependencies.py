"""The Bayesian network, against scikit-learn, SciPy, brute force and a known generated network."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core.errors import UserError
from dm_lib.core.progress import silent
from dm_lib.discover.dependencies.checking import check_network, judge_network
from dm_lib.discover.dependencies.counting import count, information
from dm_lib.discover.dependencies.inference import infer
from dm_lib.discover.dependencies.network import fit_network
from dm_lib.discover.dependencies.settings import NetworkSearch, NetworkSetup
from dm_lib.discover.dependencies.structure import learn_structure
from dm_lib.discover.states import encode, fit_variables, held_out, training
from dm_lib.project.goals.dependencies import Question
from dm_lib.project.project import Project
from tests.support import delivered, make_table, saved

NAMES = ("cloudy", "sprinkler", "rain", "wet", "slip", "noise")
PARENTS = ((), (0,), (0,), (1, 2), (3,), ())
CHANCES = (0.5, [0.6, 0.15], [0.2, 0.8], [[0.03, 0.8], [0.85, 0.98]], [0.05, 0.6], 0.3)


def lawns(rows, seed, chances=CHANCES):
    draw, codes = np.random.default_rng(seed), []
    for own, chance in zip(PARENTS, chances, strict=True):
        codes.append((draw.random(rows) < np.array(chance)[tuple(codes[p] for p in own)]).astype(np.int8))
    return np.array(codes)


def skeleton(parents):
    return {frozenset((child, parent)) for child, own in enumerate(parents) for parent in own}


def fitted(db, folder, codes, **setup):
    table = make_table(folder, dict(zip(NAMES, codes.astype(np.int64), strict=True)))
    return fit_network(db, table, NetworkSetup(NAMES, **setup), NetworkSearch(), silent)


def test_mutual_information_and_the_tree_match_other_libraries():
    from scipy.sparse.csgraph import minimum_spanning_tree
    from sklearn.metrics import mutual_info_score

    codes, pairs = lawns(5000, 0)[:5], np.zeros((5, 5))
    for a, b in combinations(range(5), 2):
        pairs[a, b] = mutual_info_score(codes[a], codes[b])
        assert information(count(codes, [2] * 5, (a, b))) == pytest.approx(pairs[a, b], abs=1e-12)
    tree = set(map(frozenset, zip(*minimum_spanning_tree(-pairs).nonzero(), strict=True)))
    assert skeleton(learn_structure(codes, [2] * 5, 1, silent)) == tree


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_a_known_network_is_recovered(seed, gaps):
    codes = lawns(6000, seed)
    codes[np.random.default_rng(9).random(codes.shape) < gaps] = -1
    found = learn_structure(codes, [2] * 6, 3, silent)
    assert skeleton(found) == skeleton(PARENTS) and found[3:] == PARENTS[3:]


@pytest.mark.parametrize("rows", [60, 2000])
def test_chance_makes_no_links(rows):
    codes = np.random.default_rng(rows).integers(2, size=(20, rows))
    assert not any(learn_structure(codes, [2] * 20, 3, silent))


@given(st.integers(0, 10**6))
def test_inference_equals_brute_force(seed):
    draw = np.random.default_rng(seed)
    sizes = draw.integers(2, 4, 5).tolist()
    parents = tuple(tuple(np.flatnonzero(draw.random(child) < 0.5).tolist()) for child in range(5))
    tables = [draw.dirichlet(np.ones(sizes[c]), [sizes[p] for p in own]) for c, own in enumerate(parents)]
    worlds = np.array(list(product(*map(range, sizes)))).T
    joint = np.prod([tables[c][tuple(worlds[[*own, c]])] for c, own in enumerate(parents)], axis=0)
    codes = np.where(
        draw.random((5, 6)) < draw.random((5, 1)), -1, worlds[:, draw.integers(len(joint), size=6)]
    )
    found = infer(parents, tables, codes)
    for row, known in enumerate(codes.T):
        weights = joint * ((known == worlds.T) | (known < 0)).all(axis=1)
        assert found.log_likelihood[row] == pytest.approx(np.log(weights.sum()), abs=1e-9)
        chances = [np.bincount(states, weights) / weights.sum() for states in worlds]
        assert list(found.states[:, row]) == [own.argmax() for own in chances]
        assert list(found.chances[:, row]) == pytest.approx([own.max() for own in chances], abs=1e-6)


def test_states_have_round_edges_and_ignore_held_out_rows(db, tmp_path):
    held = held_out(1000, 0.2)
    columns = {
        "size": np.where(held, 1e6, np.linspace(0, 100, 1000)),
        "spend": np.maximum(0, np.arange(1000) - 800),
        "town": np.where(held, "Late", ["A", "B", "A", "C", "B", "A", "D", "A"] * 125),
    }
    table = make_table(tmp_path, columns)
    variables = fit_variables(db, training(table, 0.2), columns, 2, 3)
    assert [variable.states for variable in variables] == [
        ["under 50", "50 or more"],
        ["under 1", "1 or more"],
        ["A", "B", "(other)"],
    ]
    new = make_table(tmp_path, {"size": [49.9, 50, None, np.inf], "TOWN": ["B ", "Late", None, "A"]})
    assert encode(db, new, variables).tolist() == [[0, 1, -1, -1], [-1] * 4, [1, 2, -1, 0]]


def test_letter_case_makes_no_state_of_its_own(db, tmp_path):
    table = make_table(tmp_path, {"town": ["ÉVORA", "Évora", "Évora ", "Bath", None]})
    [town] = fit_variables(db, table, ["town"], 2, 3)
    assert town.states == ["Bath", "Évora"] and encode(db, table, [town]).tolist() == [[1, 1, 1, 0, -1]]


def test_monitoring_is_quiet_until_a_link_breaks(db, tmp_path):
    network, found = fitted(db, tmp_path, lawns(5000, 0))

    def verdict(codes):
        return judge_network(network, found, check_network(network, found, codes, None), None)

    levels = [verdict(lawns(rows, seed)).level for seed in range(1, 41) for rows in (50, 300, 2000)]
    assert levels.count("fine") >= len(levels) - 1
    broken = verdict(lawns(500, 1, (*CHANCES[:4], [0.4, 0.4], 0.3)))
    assert broken.level == "retrain" and "“slip”" in broken.sentence


def test_too_little_data_is_refused(db, tmp_path):
    with pytest.raises(UserError, match="20 rows or more"):
        fitted(db, tmp_path, lawns(10, 0))
    with pytest.raises(UserError, match="whose values vary"):
        fitted(db, tmp_path, np.zeros((6, 50)))


def test_a_project_predicts_a_chosen_column_and_fills_gaps(tmp_path):
    def frame(rows, seed):
        return pd.DataFrame(np.where(lawns(rows, seed).T, "yes", "no"), columns=NAMES)

    project = Project.open("lawns", create=True)
    project.tables.import_file(saved(frame(8000, 0), tmp_path / "lawns.csv"), "lawns")
    project.tables.describe("lawns")
    goal = project.goals.of("dependencies")
    goal.setups.set_up("lawns", goal.setups.suggest("lawns", {"predict": "slip"}))
    goal.release.deploy(model := goal.models.fit(NetworkSearch()))
    asked = goal.goal.views(goal.models.mined(model))[1].show(Question("slip", ("wet: yes",)))
    assert "most likely “yes”" in asked[0].text

    new = pd.DataFrame({"sprinkler": ["yes", "no"], "rain": "no", "wet": ["yes", None], "slip": "no"})
    written = goal.scoring.score_file(model, delivered(new, tmp_path / "new.csv"), tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert list(out.likeliest_slip) == ["yes", "no"] and list(out.likeliest_wet.fillna("")) == ["", "no"]
    assert list(out.chance_slip) == pytest.approx([0.6, 0.93], abs=0.02)
    assert out.log_likelihood[0] == pytest.approx(np.log2(0.255 * 0.85 * 0.4), abs=0.1)
    assert "“cloudy” and “noise”" in " ".join(written.remarks)
    batch = goal.batches.check(delivered(frame(400, 1).drop(columns="slip"), tmp_path / "batch.csv"))
    assert batch.verdict.level == "fine"
