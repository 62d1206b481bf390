"""A stored project's batches, renewed models and other goals open whole, and its models score as they did."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from dm_lib.project.history import events
from dm_lib.project.project import Project
from dm_lib.project.sections.monitoring import challengers, points
from dm_lib.project.watch.health import healths
from dm_lib.report.performance import performance_section
from dm_lib.report.text import as_text
from dm_lib.store.migrations import FORMAT
from tests.formats.make_watched import models, scored
from tests.formats.test_formats import assert_every_record_is_whole
from tests.goals.generated import TABLES


@pytest.fixture(params=range(3, FORMAT + 1), scope="module")
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name(f"watched-{request.param}.zip"), folder)
    return folder


def test_every_model_gives_its_stored_scores(stored, tmp_path):
    found = models(stored)
    assert len(found) == len(list(stored.glob("*.scores.csv"))) == 11
    for model, file in found.items():
        expected = pd.read_csv(stored / f"{model}.scores.csv")
        pd.testing.assert_frame_equal(scored(stored, model, file, tmp_path), expected, atol=1e-6)


def test_every_record_and_result_still_reads(stored):
    assert_every_record_is_whole(stored / "project")
    project = Project(stored / "project")
    assert not any("a record of the kind" in event.text for event in events(project))
    assert [each.deployment for each in healths(project) if each.verdict] == [
        "main",
        *(p.goal.key for p in project.goals.deployed),
    ]
    assert "Over 3 batches, profit comes to" in as_text(performance_section(points(project)))
    assert all("the champion on" in as_text(section) for section in challengers(project))
    for pursuit in map(project.goals.of, TABLES):
        assert pursuit.batches.figures(pursuit.batches.latest.body) is not None
        for model in pursuit.models.all.values():
            assert all(pursuit.models.sections(model, phase) for phase in ("modeling", "evaluation"))
