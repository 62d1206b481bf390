import numpy as np
import openpyxl
import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import open_file, read_file
from dm_lib.prepare.export import Layout
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.prepare.sampling.balance import Balance
from dm_lib.prepare.sampling.simple import RandomSample
from dm_lib.prepare.selection.filters import FilterColumns
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.formula import Formula
from dm_lib.prepare.steps.impute import Impute
from dm_lib.project.exchange import export, load_recipe, recipe_file
from dm_lib.project.project import Project
from dm_lib.project.standalone import prepare_file
from tests.support import customers, delivered, learners, saved, scores_of, trained, usual_project


def test_the_population_filter_holds_in_the_split_the_scores_and_monitoring(tmp_path):
    frame, new = customers(2000), customers(600, seed=1)
    project = trained(tmp_path / "p", frame, population="age >= 40")
    assert project.data.design.body.counts.labelled == (frame.age >= 40).sum()
    assert project.evaluation.policy(project.modeling.selected).population == (frame.age >= 40).sum()

    project.deployments.deploy(project.modeling.selected)
    batch = project.monitoring.check(delivered(new, tmp_path / "new.csv")).body
    project.monitoring.export(batch, tmp_path / "out.csv")
    scored, wanted = pd.read_csv(tmp_path / "out.csv"), (new.age >= 40).fillna(False)
    assert list(scored.score.notna()) == list(wanted)
    assert (
        set(scored.score_note[~wanted]) == {"Not eligible: age >= 40"}
        and scored.score_note[wanted].isna().all()
    )
    assert (batch.verdict.level, batch.delivered.rows) == ("fine", wanted.sum())


def test_the_population_cannot_depend_on_the_target(tmp_path):
    with pytest.raises(UserError, match="cannot depend on “bought”"):
        trained(tmp_path / "p", customers(), population="bought = 'yes'")


@pytest.mark.parametrize("learner", ["logistic", "boosting"])
def test_balancing_is_corrected_to_the_true_prior(tmp_path, learner):
    project, new = trained(tmp_path / "p", customers(5000)), customers(10_000, seed=1)
    project.preparation.add(Balance())
    model = project.modeling.train(learners(*learner.split()))
    assert len(project.modeling.predictions(model)) == model.design.counts.training
    assert scores_of(project, new, tmp_path).mean() == pytest.approx((new.bought == "yes").mean(), abs=0.02)


def test_random_labels_validate_at_chance_despite_selection_and_target_encoding(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"noise {n}": [f"v{k}" for k in rng.integers(0, 40, 800)] for n in range(70)})
    project = trained(tmp_path / "p", frame.assign(bought=rng.choice(["yes", "no"], 800)), key=None)
    project.preparation.save([FilterColumns(), Encode(method="target rate")])
    model = project.modeling.train(learners("logistic", "tree", "boosting"))
    assert len(model.result.inputs) <= 20
    assert [c.result.validation["auc"] for c in project.modeling.rivals(model)] == pytest.approx(
        [0.5] * 4, abs=0.06
    )


def test_a_finding_becomes_a_step_and_is_then_no_longer_offered(tmp_path):
    frame = customers().assign(age=lambda f: f.age.fillna(999))
    project = trained(tmp_path / "p", frame)
    (step,) = (step for finding, step in project.preparation.remedies() if finding.code == "placeholder")
    project.preparation.add(step)
    assert max(project.preparation.preview(project.preparation.steps).after["age"].to_pylist()) < 100
    assert step not in [step for _, step in project.preparation.remedies()]


def test_a_new_step_meets_a_column_that_the_suggestion_excludes(tmp_path):
    frame = customers().assign(joined=pd.date_range("2020-01-01", periods=1200))
    project = trained(tmp_path / "p", frame.sample(frac=1, random_state=0))
    project.preparation.add(Formula("weekday", "weekday(joined)"))
    features = project.preparation.preview(project.preparation.steps).after.column_names
    assert "weekday" in features and "joined" not in features


def test_a_recipe_file_gives_the_same_model_elsewhere(tmp_path):
    first = trained(tmp_path / "first", customers(), population="spend > 20")
    first.preparation.add(Formula("ratio", "spend / age", reason='no: it\'s a "test"'))
    model = first.modeling.train(learners("logistic"))
    second = Project.open(str(tmp_path / "second"), create=True)
    second.tables.import_file(tmp_path / "first.csv")
    load_recipe(second, RecipeFile.decode(recipe_file(first, model.recipe).encode(), "a.yaml"))
    assert second.modeling.model(second.modeling.train(learners("logistic"))) == first.modeling.model(model)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 2", "format"),
        ("format: 1\nsteps: [{type: impute, metod: mean}]", "metod"),
        ("format: 1\nsteps: [{type: magic}]", "magic"),
        ("format: 1\nsteps: [{type: encode, levels: 0}]", "Give 1 or more"),
        ("[" * 5000, "not a valid recipe"),
        ("!!python/object/apply:os.getcwd []", "not a valid recipe"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_recipe_file_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        RecipeFile.decode(text.encode(), "a.yaml")


def test_a_recipe_file_needs_no_quotes_round_words_that_yaml_would_guess_at():
    text = b"""
    format: 1
    tables: {both: {base: a, steps: [{type: join, table: b, on: 007, to: null}]}}
    positive: yes
    steps: [{type: placeholders, columns: [no], values: [999], enabled: false}]"""
    recipe = RecipeFile.decode(text, "a.yaml")
    (join,), (step,) = recipe.tables["both"].steps, recipe.steps
    assert (join.on, join.to, recipe.positive) == ("007", None, "yes")
    assert (step.columns, step.values, step.enabled) == (("no",), ("999",), False)


def test_the_export_has_every_row_in_order_and_the_sample_only_on_request(tmp_path):
    frame = customers().assign(region=lambda f: f.region.replace("East", "=1+1"))
    project = trained(tmp_path / "p", frame)
    project.preparation.save([RandomSample(share=0.5), Encode(("shop",), "target rate")])
    export(project, tmp_path / "all.parquet", Layout(), training_only=False)
    everyone = pd.read_parquet(tmp_path / "all.parquet", dtype_backend="numpy_nullable")
    assert list(everyone.columns) == ["id", "bought", "partition", "spend", "age", "region", "shop"]
    assert list(everyone.id) == list(frame.id) and everyone.age.equals(frame.age)
    rates = everyone.groupby([everyone.partition, frame.shop]).shop.nunique()
    assert rates["holdout"].max() == 1 < rates["training"].max(), "training rows get out-of-fold rates"

    export(
        project, tmp_path / "some.xlsx", Layout(("region",), ("spend",), descending=True), training_only=True
    )
    header, *rows = openpyxl.load_workbook(tmp_path / "some.xlsx").active.iter_rows()
    assert header[0].value == "region" and {row[0].data_type for row in rows} == {"s"}
    assert len(rows) == pytest.approx(project.data.design.body.counts.training / 2, abs=1)
    assert (spend := [row[4].value for row in rows]) == sorted(spend, reverse=True)


def test_a_recipe_runs_on_a_file_with_no_project_and_no_target(tmp_path):
    frame = customers()
    recipe = RecipeFile.decode(b"format: 1\nkey: id\nsteps: [{type: impute, columns: [age]}]", "a.yaml")
    assert prepare_file(recipe, saved(frame, tmp_path / "a.csv"), tmp_path / "b.csv", ReadOptions(), {}) == (
        1200,
        7,
    )
    assert list(pd.read_csv(tmp_path / "b.csv").age) == list(
        frame.age.astype(float).fillna(frame.age.median())
    )


def test_parquet_read_in_place_gives_what_import_would(tmp_path, db):
    frame = pd.DataFrame({" a ": [1.5, np.nan], "A": ["x", " "], "file_row_number": np.int8([1, 2])})
    frame.to_parquet(tmp_path / "a.parquet")
    opened, imported = (
        open_file(tmp_path / "a.parquet", tmp_path),
        read_file(tmp_path / "a.parquet", tmp_path),
    )
    assert opened.columns == imported.table.columns and "a.parquet" in opened.sql
    assert db.rows(f"FROM {opened.sql}") == db.rows(f"FROM {imported.table.numbered.sql}")


@pytest.mark.parametrize(
    "step", ["{type: exclude, columns: [agee]}", "{type: scale, columns: [spend, agee]}"]
)
def test_a_mistyped_column_in_a_recipe_file_is_refused_and_changes_nothing(tmp_path, step):
    project = trained(tmp_path / "p", customers(), population="spend > 20")
    before, recipe = (
        project.preparation.recipe,
        RecipeFile.decode(f"format: 1\nsteps: [{step}]".encode(), "a"),
    )
    with pytest.raises(UserError, match="Did you mean “age”"):
        load_recipe(project, recipe)
    assert project.preparation.recipe == before and not project.preparation.stale
    with pytest.raises(UserError, match="Did you mean “age”"):
        prepare_file(recipe, tmp_path / "p.csv", tmp_path / "out.csv", ReadOptions(), {})


def test_a_loaded_recipe_is_the_users_own_and_keeps_its_layout_and_its_leak_in_question(tmp_path):
    project = trained(tmp_path / "p", customers().assign(receipt=lambda f: f.bought == "yes"))
    load_recipe(project, RecipeFile(format=1, layout=Layout(sort_by=("age",))))
    recipe = project.preparation.recipe.body
    assert recipe.edited and recipe_file(project, recipe).layout.sort_by == ("age",)
    assert project.modeling.open_questions(project.modeling.train(learners("logistic"))) == ["receipt"]


def test_a_step_reports_only_the_columns_that_it_changed(tmp_path):
    project = usual_project(tmp_path / "p")
    step = project.preparation.preview([Impute(("spend", "age"))]).steps[0]
    gaps = project.data.training_profile(project.data.design.body).column("age").missing
    assert (step.changed, step.rows_changed) == (("age",), gaps)
