import json
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from msgspec.structs import replace

import dm_lib
from dm_lib.core.expr import Const, Ref, call
from dm_lib.core.table import Column
from dm_lib.export.loaded import LoadedModel
from dm_lib.export.outputs import sealed
from dm_lib.export.portable import FORMAT, holds_rows, to_file
from dm_lib.model.arrays import Array
from dm_lib.model.families.linear import Additive, Linear, Steps
from dm_lib.model.families.rules import Condition, Multiway, Node
from dm_lib.model.families.trees import Tree, Trees
from dm_lib.model.predictor import Chained, Narrowed, PerClass
from dm_lib.prepare.step import Output, Transform
from dm_lib.project.portable import model_file
from tests.export.members import members, members_project
from tests.support import saved, scores_of


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return members_project(tmp_path_factory.mktemp("portable"), "logistic", "knn")


@pytest.fixture(scope="module")
def path(project):
    path = project.folder.with_suffix(".dmmodel")
    path.write_bytes(model_file(project, project.modeling.candidate("logistic")))
    return path


@pytest.fixture(scope="module")
def loaded(path):
    return dm_lib.load_model(path)


@pytest.fixture(scope="module")
def expected(project, tmp_path_factory):
    scores = scores_of(project, NEW, tmp_path_factory.mktemp("expected"), "logistic")
    assert 0 < np.isnan(scores).sum() < 30
    return pytest.approx(scores, abs=1e-12, nan_ok=True)


NEW = members(200, seed=1)
DAYS = pd.to_datetime(NEW.joined, dayfirst=True)
SPELLINGS = {
    "as trained": NEW,
    "other order, case and spaces": NEW.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()} "),
    "integers with gaps as floats": NEW.astype({"age": float}),
    "categoricals": NEW.astype(dict.fromkeys(["region", "age", "joined", "zip"], "category")),
    "objects": NEW.astype(object),
    "all text": NEW.astype("str"),
    "decimal commas": NEW.assign(spend=NEW.spend.map(lambda x: f"€ {x:.2f}".replace(".", ","))),
    "decimals": NEW.assign(spend=NEW.spend.map(lambda x: Decimal(str(x)))),
    "single precision": NEW.astype({"spend": "float32"}),
    "numbers among text": NEW.assign(spend=[x if n % 2 else str(x) for n, x in enumerate(NEW.spend)]),
    "timestamps": NEW.assign(joined=DAYS),
    "periods": NEW.assign(joined=DAYS.dt.to_period("D")),
    "half precision": NEW.astype({"age": "float16"}),
    "dates": NEW.assign(joined=DAYS.dt.date),
    "zoned timestamps": NEW.assign(joined=DAYS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "booleans for yes and no": NEW.assign(card=NEW.card == "yes"),
    "codes that lost their zeros": NEW.astype({"zip": int}),
    "other columns of any kind": NEW.assign(extra=[object()] * len(NEW), score=1),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_frame_scores_as_in_the_project(loaded, expected, spelling):
    assert loaded.score(SPELLINGS[spelling]).score.to_numpy() == expected


def test_so_do_an_arrow_table_a_file_and_a_pickled_copy(loaded, expected, tmp_path):
    assert {"spend", "age", "joined", "zip", "card"} <= loaded.inputs.keys()
    assert loaded.outputs == {"score": "number", "score_note": "text"}
    assert loaded.score(pa.table(NEW))["score"].to_numpy() == expected
    file = saved(NEW.astype({"zip": int}), tmp_path / "new[1].csv", sep=";", decimal=",")
    assert pickle.loads(pickle.dumps(loaded)).score(str(file)).score.to_numpy() == expected


def test_one_row_is_read_with_the_habits_of_training_and_keeps_its_index(loaded):
    whole, row = loaded.score(NEW), NEW[(DAYS.dt.day < DAYS.dt.month) & (NEW.spend > 15)].tail(1)
    assert loaded.score(row).score.to_dict() == pytest.approx(whole.score[row.index].to_dict())
    assert loaded.score(row, date_order="mdy").score.item() != pytest.approx(whole.score[row.index].item())
    assert loaded.score(NEW.head(0)).shape == (0, 2)
    assert set(whole.score_note.dropna()) == {"Not eligible: spend > 15"}


def test_intervals_and_broken_text_are_levels_like_any_other(loaded):
    unseen = loaded.score(NEW.assign(region="never seen"))
    for region in (pd.cut(NEW.spend, 3), pd.Series(["\ud800"] * len(NEW), dtype=object)):
        assert loaded.score(NEW.assign(region=region)).equals(unseen)


def test_an_empty_column_is_missing_values(loaded):
    assert loaded.score(NEW.assign(age=None, zip=np.nan, joined=None)).score.notna().sum() > 170


@pytest.mark.parametrize("as_file", [False, True])
def test_a_missing_or_unparsable_column_is_refused_by_name(loaded, tmp_path, as_file):
    def score(frame):
        return loaded.score(saved(frame, tmp_path / "new.csv") if as_file else frame)

    with pytest.raises(dm_lib.UserError, match="lack “age”"):
        score(NEW.drop(columns="age"))
    with pytest.raises(dm_lib.UserError, match=r"“age” has 200 values that cannot be read as .* “old”"):
        score(NEW.assign(age="old"))
    stray = NEW.astype({"age": object})
    stray.loc[3, "age"] = "old"
    assert score(stray).equals(score(NEW.assign(age=NEW.age.mask(NEW.index == 3))))


def test_a_model_that_holds_training_rows_says_so(project, loaded):
    assert "training rows" in holds_rows(project.modeling.model(project.modeling.candidate("knn")))
    assert holds_rows(loaded.model) is None and not loaded.holds_rows


def test_importing_the_package_loads_no_library():
    code = "import sys, dm_lib; assert not {'numpy', 'duckdb', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_file_that_is_not_as_it_was_written_is_refused(path, tmp_path):
    data = path.read_bytes()
    later = json.dumps({"kind": "DM Workbench model", "format": FORMAT + 1, "other": []}).encode()
    for given, message in [
        (b"", "not a model file"),
        (pickle.dumps(1), "not a model file"),
        (data[:-100], "damaged"),
        (data.replace(b'"slope":', b'"slope":1'), "checksum"),
        (later, "Upgrade"),
    ]:
        with pytest.raises(dm_lib.UserError, match=message):
            LoadedModel(given)
    with pytest.raises(dm_lib.UserError, match="cannot be read"):
        dm_lib.load_model(tmp_path / "none")


STUMP = Trees.of([Tree(*map(np.array, ([0, 0, 0], [1, 0, 0], [1, 1, 1], [1, 1, 2], [2, 1, 2], [0, 1, 2])))])
SECOND = replace(STUMP, feature=Array.of([1, 0, 0], "<u4"))
UNSOUND = [
    replace(STUMP, feature=Array.of([10**9, 0, 0], "<u4")),
    replace(STUMP, feature=Array.of([-1, 0, 0])),
    replace(STUMP, left=Array.of([3, 1, 2], "<u4")),
    replace(STUMP, left=Array.of([1, 0, 2], "<u4")),
    replace(STUMP, sizes=Array.of([3, 0], "<u4")),
    replace(STUMP, threshold=Array.of([1])),
    replace(STUMP, value=Array.of([1])),
    replace(STUMP, value=Array("<f8", (10**12,), b"")),
    Narrowed(SECOND, (0,)),
    Narrowed(Chained(STUMP, replace(STUMP, feature=Array.of([2, 0, 0], "<u4"))), (0,)),
    PerClass((STUMP, STUMP)),
    Linear(0, (1.0,), (1.0, 2.0)),
    Additive(0, (Steps(0, (1.0,), (1.0,), 0),)),
    Multiway(
        Node((0,), (), (Node((0,), (Condition(0, 1e9),), (Node((0,), (Condition(999),)),) * 2), Node((0,))))
    ),
]


@pytest.mark.parametrize("predictor", UNSOUND)
def test_an_unsound_predictor_is_refused_even_with_a_true_checksum(loaded, predictor):
    with pytest.raises(dm_lib.UserError, match="damaged"):
        LoadedModel(to_file(replace(loaded.model, predictor=predictor)))


def test_so_is_an_unsound_expression_and_text_in_one_stays_text(loaded):
    def load(expr):
        recipe = replace(
            loaded.model.recipe,
            transforms=(Transform((Output(Column("x", "number"), expr),), tuple(loaded.inputs)),),
        )
        return LoadedModel(to_file(replace(loaded.model, recipe=recipe, predictor=Linear(0, (1.0,), (0.0,)))))

    doubling = Ref("spend")
    for _ in range(60):
        doubling = call("sqrt", doubling)
    for expr in (doubling, Ref('spend" + "age'), call("add", Ref("spend"))):
        with pytest.raises(dm_lib.UserError, match="damaged"):
            load(expr)
    with pytest.raises(dm_lib.UserError, match="could not score"):
        load(Ref("region")).score(NEW)
    assert load(call("length", Const("') + ('"))).score(NEW).score.nunique() == 1


def test_scoring_can_reach_no_other_file(path):
    with sealed() as db, pytest.raises(Exception, match="disabled by configuration"):
        db.rows(f"FROM read_text('{path}')")
