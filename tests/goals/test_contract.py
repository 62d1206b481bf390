"""What every goal other than prediction must do."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from dm_lib.access.actor import Actor
from dm_lib.cli.goals import mine
from dm_lib.core.errors import UserError
from dm_lib.project import chapters
from dm_lib.project.goals import sections
from dm_lib.project.goals.registry import KEYS
from dm_lib.project.history import events
from dm_lib.project.project import Project
from dm_lib.project.status import standings
from dm_lib.report.section import Answer, Chart, Charts, Section
from dm_lib.report.text import as_text
from tests.goals.generated import TABLES, pursued
from tests.support import delivered, saved

REVIEWER = Actor("Reviewer", "reviewer")


@pytest.fixture(scope="module", params=KEYS)
def original(request, tmp_path_factory):
    """A deployed model with two ordinary batches."""
    root = tmp_path_factory.mktemp(request.param)
    project = pursued(root / "p", request.param)
    pursuit = project.goals.current
    pursuit.release.deploy(pursuit.models.selected)
    for part in (1, 2):
        pursuit.batches.check(delivered(TABLES[request.param](part), root / f"batch {part}.csv"))
    return project.folder


@pytest.fixture
def project(original, tmp_path):
    """A copy, which also shows that the folder can move."""
    return Project(shutil.copytree(original, tmp_path / "p"))


@pytest.fixture
def pursuit(project):
    return project.goals.current


def scored(pursuit, frame, folder, **options):
    delivery = delivered(frame, folder / "new.csv", **options)
    pursuit.scoring.score_file(pursuit.release.live, delivery, folder / "out.parquet")
    return pd.read_parquet(folder / "out.parquet")


def test_a_goal_loads_without_the_slow_libraries():
    code = "import sys; from dm_lib.project.goals.registry import *; list(map(goal_of, KEYS)); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy", "sklearn", "statsmodels", "altair", "numba"} & set(loaded.split())


@pytest.mark.parametrize("key", KEYS)
def test_no_two_options_of_its_command_share_a_name(key):
    options = mine.get_command(None, key).params
    for names in ([option.name for option in options], [flag for option in options for flag in option.opts]):
        assert len(set(names)) == len(names)


def test_sections_open_with_an_answer_and_every_chart_is_valid(pursuit):
    model = pursuit.models.selected
    own = [pursuit.setups.preparation(model.setup)]
    own += [
        section for phase in ("modeling", "evaluation") for section in pursuit.models.sections(model, phase)
    ]
    own += [sections.batch(pursuit, pursuit.batches.latest.body), sections.over_time(pursuit)]
    assert [section.title for section in own if not isinstance(section.blocks[0], Answer)] == []
    views = [Section(v.title, v.show(v.start)) for v in pursuit.goal.views(pursuit.models.mined(model))]
    assert all(view.blocks for view in views)
    blocks = [block for section in own + views for block in section.blocks]
    charts = [b for b in blocks if isinstance(b, Chart)] + [
        c for b in blocks if isinstance(b, Charts) for c in b.items
    ]
    assert charts and all(chart.chart.to_dict(validate=True) for chart in charts)
    assert set(model.body.measures) <= {measure.name for measure in pursuit.goal.measures}
    assert model.body.measures[pursuit.goal.measures[0].name] is not None


def test_the_same_rows_give_the_same_model(project, pursuit, tmp_path):
    first, again = pursuit.models.selected, pursued(tmp_path / "again", pursuit.goal.key).goals.current
    assert again.models.mined(again.models.selected).model == pursuit.models.mined(first).model
    assert pursuit.models.fit(pursuit.goal.method()) == first and len(pursuit.models.all) == 1


def test_another_spelling_of_a_file_scores_alike(pursuit, tmp_path):
    frame = TABLES[pursuit.goal.key](1)
    clean = scored(pursuit, frame, tmp_path)
    untidy = scored(pursuit, frame.rename(columns=str.upper).iloc[:, ::-1], tmp_path, sep=";", decimal=",")
    added = [name for name in clean if name not in frame]
    assert added and len(clean) and untidy[added].equals(clean[added])


def test_ordinary_batches_raise_no_alarm_and_count_once(project, pursuit, tmp_path):
    first, second = (entry.body for entry in pursuit.batches.all)
    assert not (first.verdict.needs_action or second.verdict.needs_action)
    shuffled = TABLES[pursuit.goal.key](1).sample(frac=1, random_state=0)
    assert pursuit.batches.check(delivered(shuffled, tmp_path / "again.csv")) == first
    assert len(pursuit.batches.all) == 2 and pursuit.batches.latest.body == first
    assert "loaded the batch “batch 1.csv” again" in events(project)[-1].text


def test_rows_without_a_needed_column_are_refused_by_name(project, pursuit, tmp_path):
    live = pursuit.release.live
    lost = next(iter(live.setup.roles))
    frame = TABLES[pursuit.goal.key](1).drop(columns=lost)
    with pytest.raises(UserError, match=f"“{lost}”"):
        needed = lost in pursuit.goal.inputs(pursuit.models.mined(live))
        scored(pursuit, frame if needed else pd.DataFrame({"other": [1, 2]}), tmp_path)
    verdict = pursuit.batches.check(delivered(frame, tmp_path / "broken.csv")).verdict
    assert verdict.level == "fix the feed" and lost in verdict.sentence
    assert standings(project)[-1].state == "alarm"


def test_new_data_makes_results_stale_and_voids_an_approval(project, pursuit, tmp_path):
    model, make = pursuit.models.selected, TABLES[pursuit.goal.key]
    pursuit.release.sign(model, True)
    assert [each.state for each in standings(project)[1:]] == ["done"] * 5
    project.tables.import_file(saved(pd.concat([make(), make(1)]), tmp_path / "more.csv"), "data")
    assert [each.state for each in standings(project)[1:]] == ["stale"] * 5
    project.signoffs.require(True)
    newer = pursuit.models.fit(pursuit.goal.method())
    assert newer.setup.body.rows > model.setup.body.rows and not pursuit.models.stale(newer)
    with pytest.raises(UserError, match="deploys only approved"):
        pursuit.release.deploy(newer)
    assert pursuit.release.live == model and pursuit.release.approval(model).state == "void"


def test_a_reviewer_reads_every_chapter_and_no_row(project, pursuit, tmp_path):
    theirs = Project(project.folder, REVIEWER)
    own, model = theirs.goals.current, pursuit.models.selected
    documents = chapters.full_report(theirs), chapters.summary(theirs)
    views = [v.show(v.start) for v in own.goal.views(own.models.mined(model)) if not v.private]
    shown = [section for each in documents for section in each.sections] + [Section("", v) for v in views]
    text = "".join(map(as_text, shown))
    assert model.body.title in text and "A reviewer can" not in text and "SECRET" not in text
    stored = [*project.folder.glob("models/*.json"), *project.folder.glob("batches/*.json")]
    assert stored and not [path for path in stored if b"SECRET" in path.read_bytes()]

    own.release.comment(model, "Looks sound")
    own.release.sign(model, True)
    delivery = delivered(TABLES[own.goal.key](3), tmp_path / "new.csv")
    closed = [
        lambda: theirs.goals.choose("predict"),
        lambda: own.release.set_bar(own.goal.measures[0].name, 1),
        lambda: own.batches.check(delivery),
        lambda: own.scoring.score_file(model, delivery, tmp_path / "out.csv"),
        *(
            lambda n=name: own.models.table(model, n)
            for name, kept in model.body.tables.items()
            if kept.private
        ),
    ]
    for attempt in closed:
        with pytest.raises(UserError, match="A reviewer can"):
            attempt()
    assert not [event.text for event in events(theirs) if "of the kind" in event.text]
