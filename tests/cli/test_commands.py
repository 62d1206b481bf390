import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dm_lib.cli.main import dm as group
from dm_lib.cli.main import main
from dm_lib.project.project import Project
from tests.support import customers, saved


@pytest.fixture
def dm(monkeypatch, capsys, tmp_path):
    """Runs a command, checks its exit status, and gives its output: parsed JSON, text, or the error."""
    monkeypatch.chdir(tmp_path)
    saved(customers(), tmp_path / "people.csv")

    def run(line, *more, status=0):
        monkeypatch.setattr(sys, "argv", ["dm", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return err if status in (1, 2) else json.loads(out) if "--json" in line else out

    return run


def test_import_and_query(dm):
    imported = dm("import people.csv --project p --json")
    assert (imported["table"], imported["rows"], imported["columns"]) == ("people", 1200, 6)
    query = "SELECT region, count(*) AS n FROM people GROUP BY 1 ORDER BY 1"
    counts = customers().region.value_counts().sort_index()
    assert dm("query --project p", query).splitlines() == [
        "region,n",
        *(f"{k},{n}" for k, n in counts.items()),
    ]


def test_profile(dm):
    profile = dm("profile people.csv --html out.html --target bought --json")
    age, frame = profile["columns"][2], customers()
    assert (profile["rows"], age["name"], age["type"]) == (1200, "age", "integer")
    assert (age["missing"], age["distinct"], age["median"]) == (
        frame.age.isna().sum(),
        72,
        frame.age.median(),
    )
    assert age["mean"] == pytest.approx(frame.age.mean())
    assert ("identifier", "id") in [(finding["code"], finding["column"]) for finding in profile["findings"]]
    assert "region" in Path("out.html").read_text() and "region" in dm("profile people.csv")


def test_train_sets_up_and_combines_techniques_for_an_amount(dm):
    techniques = (
        "--learner tree --learner splines --set depth=2 --set method=gini --log-scale --combine voting"
    )
    result = dm(
        f"train people.csv --project p --target spend {techniques} --rank-by mae --current-rule age --json"
    )
    assert (result["metric"], set(result["models"])) == ("RMSE", {"tree-1", "splines-1", "voting-1"})
    modeling = Project.open("p").modeling
    assert modeling.candidate("tree").result.learner.members[0].depth == 2
    assert modeling.selected == min(modeling.candidates, key=lambda each: each.result.validation["mae"])
    assert modeling.current_rule(modeling.selected).result.inputs == ("age",)


def test_train_score_lift_and_monitor(dm):
    result = dm("train people.csv --project p --target bought --exclude shop --seconds 1 --json")
    assert (result["metric"], result["inputs"]) == ("AUC", ["spend", "age", "region"])
    assert result["validation"] == result["models"][result["model"]] > max(result["models"].values()) - 0.01
    assert 0.7 < result["holdout"] < 0.9

    new = customers(500, seed=1)
    dm("score --project p --out scored.csv", saved(new, Path("new.csv")))
    scored = pd.read_csv("scored.csv")
    lift = dm("lift scored.csv --score score --actual bought --groups 5 --cost 1 --value 4 --json")
    assert lift["auc"] == pytest.approx(roc_auc_score(scored.bought == "yes", scored.score))
    assert lift["groups"][0]["responders"] == pytest.approx(
        (scored.nlargest(100, "score").bought == "yes").sum()
    )
    assert lift["groups"][-1]["cumulative_gain"] == 1
    assert "Contact the top" in dm("lift scored.csv --score score --actual bought")

    assert dm("monitor new.csv --project p --json")["verdict"] == "fine"
    saved(new.assign(spend=None), Path("broken.csv"))
    assert dm("monitor broken.csv --project p --out b.csv --json", status=3)["verdict"] == "fix the feed"


def test_no_holdout_trains_on_every_row_and_options_do_not_linger(dm):
    dm("train people.csv --project p --target bought --learner tree --exclude age")
    result = dm("train people.csv --project p --target bought --learner logistic --holdout 0 --json")
    assert (result["model"], result["holdout"]) == ("logistic-2", None) and "age" in result["inputs"]
    assert dm("deploy --project p --model tree --json")["model"] == "tree-1"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("import absent.csv --project p", 1, "absent.csv"),
        ("query SELECT --project nowhere", 1, "no project “nowhere”"),
        ("train people.csv --project p --target bougth", 1, "Did you mean “bought”"),
        ("train people.csv --project p --target id", 1, "more than 50 values"),
        ("train people.csv --project p --target bought --positive maybe", 1, "never holds “maybe”"),
        ("train people.csv --project p --target bought --exclude agee", 1, "Did you mean “age”"),
        ("train people.csv --project p --target bought --learner magic", 1, "no learner “magic”"),
        ("train people.csv --project p --target bought --holdout 2", 1, "Holdout cannot be 2"),
        ("lift people.csv --score region --actual bought", 1, "cannot rank"),
        ("lift people.csv --score spend --actual bought --groups 0", 1, "Give 1 to"),
        ("lift people.csv --score spend --actual bought --cost 1", 2, "together"),
        ("profile people.csv --html nowhere/out.html", 1, "nowhere"),
        ("import people.csv --project p --type age=colour", 2, "colour"),
    ],
)
def test_a_refusal_names_its_cause(dm, line, status, message):
    assert message in dm(line, status=status)


def test_the_everyday_commands_load_no_slow_library(tmp_path):
    saved(customers(50), tmp_path / "a.csv")
    script = """if True:
        import sys
        from dm_lib.cli.main import dm
        for line in ("import a.csv --project p", "query SELECT(1) --project p", "profile a.csv --html a.html"):
            dm(line.split(), standalone_mode=False)
        assert not {"altair", "evidently", "numba", "pandas", "scipy", "sklearn", "streamlit"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("name", group.commands)
def test_every_command_and_option_is_documented(name):
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    options = [
        flag for option in group.commands[name].params for flag in option.opts if flag.startswith("--")
    ]
    assert [word for word in (f"dm {name}", *options) if word not in manual] == []
