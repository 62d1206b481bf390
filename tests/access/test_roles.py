import sqlite3
import time
from typing import get_type_hints

import pytest

from dm_lib.access.actor import Actor, Reach
from dm_lib.core.errors import UserError
from dm_lib.ingest.options import ReadOptions
from dm_lib.prepare.export import Layout
from dm_lib.project.chapters import TITLES, chapter
from dm_lib.project.evaluation import Evaluation
from dm_lib.project.exchange import export
from dm_lib.project.exploration import explorable
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.signoff import SignOffs
from dm_lib.project.work import ImportFile, RunQuery
from dm_lib.report.text import as_text
from dm_lib.store.reviews import MonitoringPlan
from tests.support import customers, delivered, saved, usual_project

REVIEWER = Actor("Reviewer", "reviewer")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("roles")
    project = usual_project(root / "p")
    project.deployments.deploy(project.modeling.selected)
    project.monitoring.check(delivered(customers(200, seed=1), root / "batch.csv"))
    project.signoffs.require(True)
    return project.folder


CLOSED = {
    "brief": lambda p, out: p.business.update(checked=("unit",)),
    "import": lambda p, out: p.tables.import_file(p.folder.with_suffix(".csv")),
    "database": lambda p, out: p.tables.import_database("sqlite:///absent.db", None, "t", None),
    "answer": lambda p, out: p.preparation.answer("spend", True),
    "select": lambda p, out: p.modeling.select("logistic"),
    "holdout": lambda p, out: p.evaluation.open_holdout(p.modeling.selected),
    "rule": lambda p, out: p.signoffs.require(False),
    "decision": lambda p, out: p.review.decide(p.modeling.selected, "deploy"),
    "plan": lambda p, out: p.review.save(MonitoringPlan()),
    "job": lambda p, out: RunQuery("FROM people", str(out)).start(p),
    "cancel": lambda p, out: RunQuery.job(p).cancel(),
    "project": lambda p, out: Project.open(str(out), create=True, actor=p.actor),
    "table": lambda p, out: p.tables.table("people"),
    "explore": lambda p, out: explorable(p, "people"),
    "preview": lambda p, out: p.preparation.preview([]),
    "predictions": lambda p, out: p.files.path(p.modeling.selected.result.predictions_file),
    "prepared": lambda p, out: export(p, out, Layout(), False),
    "scores": lambda p, out: p.monitoring.export(p.monitoring.latest, out),
    "score": lambda p, out: p.scoring.score_file(p.modeling.selected, Delivery(None), out),
}


@pytest.mark.parametrize("attempt", CLOSED.values(), ids=CLOSED)
def test_a_reviewer_changes_nothing_and_reaches_no_rows(folder, tmp_path, attempt):
    def files():
        return {path: path.stat().st_size for path in folder.rglob("*") if path.suffix != ".duckdb"}

    before = files(), Project(folder).catalog.outline()
    with pytest.raises(UserError, match="A reviewer can"):
        attempt(Project(folder, REVIEWER), tmp_path / "out.csv")
    assert (files(), Project(folder).catalog.outline()) == before and not (tmp_path / "out.csv").exists()


def test_a_reviewer_reads_the_same_chapters_as_an_analyst(folder):
    for phase in TITLES:
        theirs, ours = chapter(Project(folder, REVIEWER), phase), chapter(Project(folder), phase)
        assert list(map(as_text, theirs)) == list(map(as_text, ours))


@pytest.mark.parametrize("namespace", [Evaluation, SignOffs])
def test_the_namespaces_that_read_rows_for_a_reviewer_hand_none_out(namespace):
    public = [getattr(each, "fget", each) for name, each in vars(namespace).items() if name[0] != "_"]
    results = " ".join(str(get_type_hints(method)["return"]) for method in public)
    assert not [kind for kind in ("core.table.", "pathlib", "pyarrow", "pandas") if kind in results]


def test_a_shared_server_reads_only_its_folder_and_its_databases(folder, tmp_path):
    (imports := tmp_path / "imports").mkdir()
    inside, outside = (saved(customers(60), place / "list.csv") for place in (imports, tmp_path))
    (imports / "link.csv").symlink_to(outside)
    (imports / "up").symlink_to(tmp_path)
    with sqlite3.connect(tmp_path / "shop.db") as database:
        customers(60).to_sql("buyers", database, index=False)
    address = f"sqlite:///{tmp_path / 'shop.db'}"
    project = Project(folder, Actor("Analyst", reach=Reach(str(imports), {"Shop": address})))

    ways_out = ("link.csv", "up/list.csv", "../list.csv", "../absent.csv", "../imports-2/list.csv")
    for path in (outside, *(imports / name for name in ways_out)):
        with pytest.raises(UserError, match="leads outside"):
            project.tables.import_file(path)
        for delivery in (Delivery(str(path)), Delivery(None, fresh={"people": str(path)})):
            with pytest.raises(UserError, match="leads outside"):
                project.monitoring.check(delivery)
    with pytest.raises(UserError, match="only to the databases"):
        project.tables.import_database(address, None, "buyers", None)
    assert project.tables.import_database("Shop", None, "buyers", None).body.table.rows == 60

    for path, state in ((outside, "failed"), (inside, "done")):
        ImportFile(str(path), "list", ReadOptions()).start(project)
        while ImportFile.job(project).active:
            time.sleep(0.05)
        assert ImportFile.job(project).status.state == state
    assert Project(folder).tables.source("list").author == "Analyst"
