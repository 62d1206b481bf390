import json
import sqlite3
from contextlib import closing

import openpyxl
import pytest
from click.testing import CliRunner
from pypdf import PdfReader
from streamlit.testing.v1 import AppTest

from dm_lib.access.actor import Actor
from dm_lib.cli.report import report
from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.plan.brief import Objectives
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.steps.formula import Formula
from dm_lib.prepare.tables.formula import KeepRows
from dm_lib.prepare.tables.join import Join
from dm_lib.profile.groups import Filter
from dm_lib.profile.pins import Pin, TargetRate
from dm_lib.profile.rules import Allowed, Unique
from dm_lib.profile.views import Bar, Pivot, Scatter
from dm_lib.project import chapters
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.report.brief import economics_figures
from dm_lib.report.section import Chart, Grid, is_missing
from dm_lib.report.text import as_text
from dm_lib.store.records import Opening
from tests.report.reading import text_of, written
from tests.support import customers, delivered, learners, saved, trained

TASKS = {
    "business": "Determine business objectives; Assess situation; Determine data mining goals; Produce project plan",
    "data": "Collect initial data; Describe data; Verify data quality; Explore data",
    "preparation": "Select data; Clean data; Construct data; Integrate data; Format data",
    "modeling": "Select technique; Generate test design; Build model; Assess model",
    "evaluation": "Evaluate results; Review process; Sign-off",
    "deployment": "Plan deployment; Plan monitoring and maintenance; Produce final report; Review project",
}
AWKWARD = "=<b>#x $y$"
SECRET = "SECRET"


def people(seed=0):
    """Every value that could identify somebody holds SECRET."""
    frame = customers(seed=seed).rename(columns={"region": AWKWARD})
    rows = range(len(frame))
    return frame.assign(
        id=[f"{SECRET}{seed}-{n}" for n in rows],
        remark=[f"{SECRET} called about order {n % 1100} last week" for n in rows],
        surname=[f"{SECRET}name{n % 300}" if n % 7 else f"{SECRET}NAME{n % 300}" for n in rows],
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    project, frame = Project.open(str(folder / "shop"), create=True), people()
    project.business.use_template("Response")
    project.business.update(
        objectives=Objectives(f"Sell {AWKWARD} more.", "As before."),
        economics=Economics(cost=4),
        checked=("unit",),
    )
    source = saved(frame.drop(columns="age"), folder / "people.csv")
    source.write_text(f"Exported for {SECRET}0-7\n\n{source.read_text()}")
    project.tables.import_file(source, "people")
    project.tables.import_file(saved(frame[["id", "age"]][5:], folder / "ages.csv"), "ages")
    steps = (Join("ages", on="id", reason="Age matters."), KeepRows(f"id != '{SECRET}0-9'"))
    project.building.build("joined", Dataset("people", steps))
    for name in ("people", "joined"):
        project.tables.describe(name)
    views = [Bar("id"), Bar("remark"), TargetRate("surname"), Scatter("spend", "age"), Bar(AWKWARD)]
    views.append(Pivot("shop", filters=(Filter("id", "is", f"{SECRET}0-3"),)))
    rules = (Unique("remark"), Allowed("surname", ("Smith",)))
    project.tables.annotate("joined", pins=tuple(Pin(view, "Noted.") for view in views), rules=rules)
    project.tables.annotate("ages", rules=(Allowed("id", ("none",)),))
    project.data.choose_target(Choice("joined", "bought", key="id", population=f"id != '{SECRET}0-11'"))
    project.preparation.adopt(exclude=["shop"])
    project.preparation.add(Formula("double", "spend * 2", reason="A test."))
    project.deployments.deploy(project.modeling.train(learners("logistic")))
    project.monitoring.check(delivered(people(1).assign(surname=f"{SECRET}new"), folder / "batch.csv"))
    return project


def sections_of(project):
    """Every section by its title, once the titles and their order have been checked."""
    found = {phase: chapters.chapter(project, phase) for phase in chapters.TITLES}
    assert {phase: "; ".join(section.title for section in each) for phase, each in found.items()} == TASKS
    return {section.title: section for each in found.values() for section in each}


def said(section):
    return " ".join(as_text(section).split())


def test_an_empty_project_shows_every_part_as_missing(tmp_path):
    project = Project.open("empty", create=True)
    assert set(sections_of(project)) - set(chapters.full_report(project).incomplete) == {
        "Produce final report"
    }
    assert "Load a file on the Data page." in text_of(
        written(chapters.full_report(project), tmp_path / "r.pptx")
    )
    assert "Modeling page" in text_of(written(chapters.summary(project), tmp_path / "s.pdf"))
    with pytest.raises(UserError, match="no model yet"):
        chapters.tables(project)


def test_parts_fill_in_as_the_work_is_done(tmp_path):
    project = Project.open("half", create=True)

    def done():
        tasks = f"{TASKS['data']}; {TASKS['preparation']}".split("; ")
        sections = sections_of(project)
        return [title for title in tasks if not any(map(is_missing, sections[title].blocks))]

    project.tables.import_file(saved(customers(), tmp_path / "people.csv"))
    assert done() == ["Collect initial data", "Integrate data"]
    project.tables.describe("people")
    assert done() == ["Collect initial data", "Describe data", "Verify data quality", "Integrate data"]
    project.data.choose_target(Choice("people", "bought", key="id"))
    assert "Explore data" in done() and "Clean data" not in done(), "a suggestion is nobody's decision"
    project.preparation.adopt()
    assert len(done()) == 9

    project.business.update(economics=Economics(value_column="gone"))
    project.preparation.add(Formula("broken", "absent + 1"))
    sections = sections_of(project)
    assert "“gone”" in said(sections["Assess situation"])
    assert "Work out “broken”" in said(sections["Construct data"])
    assert "“absent”" in said(sections["Format data"])


def test_a_finished_project_gives_its_decisions_with_their_reasons(finished):
    sections = sections_of(finished)
    assert not set(chapters.full_report(finished).incomplete) & set(list(sections)[:18])
    assert "Work out “double” as spend * 2 A test. Adds 1 column." in said(sections["Construct data"])
    assert "Excluded on request." in said(sections["Select data"])
    assert "5 rows (0.4%) found no match in “ages”. Its columns" in said(sections["Integrate data"])
    assert "batch.csv" in said(sections["Plan monitoring and maintenance"])


@pytest.mark.parametrize(
    ("column", "task"), [("spend", "the value of “bought”"), ("region", "which of 3 classes “bought” is")]
)
def test_other_kinds_of_target_are_reported(tmp_path, column, task):
    frame = customers(400).drop(columns="bought").rename(columns={column: "bought"})
    project = trained(tmp_path / "other", frame, "tree")
    project.business.update(economics=Economics())
    assert f"The task is to predict {task}." in said(sections_of(project)["Determine data mining goals"])
    assert len(PdfReader(written(chapters.summary(project), tmp_path / "summary.pdf")).pages) == 1
    assert openpyxl.load_workbook(written(chapters.tables(project), tmp_path / "t.xlsx")).active.max_row >= 14


def test_only_the_economics_that_count_are_shown():
    churn = Economics(kind="churn", save_rate=0.3, capacity=1500, value_column="worth")
    assert {figure.label: figure.value for figure in economics_figures(churn).items} == {
        "Cost per contact": "$1",
        "Offer cost": "$20",
        "Value of a kept customer": "“worth”",
        "Save rate": "30%",
        "Capacity": "1,500",
    }


def test_no_chapter_holds_a_key_a_row_or_free_text(finished):
    sections = sections_of(finished)
    charts = [block for section in sections.values() for block in section.blocks if isinstance(block, Chart)]
    everything = " ".join([*map(said, sections.values()), *(c.chart.to_json(validate=False) for c in charts)])
    assert SECRET.lower() not in everything.lower()
    assert [chart.title for chart in charts if "Noted." in chart.caption] == [f"Rows by {AWKWARD}"]
    assert "looks broken, in “surname”" in said(sections["Plan monitoring and maintenance"])
    assert "“remark” is flagged by the “rule unique” check" in said(sections["Verify data quality"])


def test_a_database_query_is_not_quoted(tmp_path):
    with closing(sqlite3.connect(tmp_path / "crm.db")) as db:
        customers(50).to_sql("people", db)
    project = Project.open("queried", create=True)
    query = f"SELECT * FROM people WHERE id != '{SECRET}'"
    project.tables.import_database(f"sqlite:///{tmp_path / 'crm.db'}", "people", None, query)
    collected = said(sections_of(project)["Collect initial data"])
    assert "A database" in collected and SECRET not in collected and "crm.db" not in collected


def test_a_reviewer_gets_the_same_report_and_the_holdout_stays_closed(finished):
    reviewer = Project(finished.folder, Actor("Reviewer", "reviewer"))
    for build in (chapters.full_report, chapters.summary, chapters.tables):
        assert [*map(said, build(reviewer).sections)] == [*map(said, build(finished).sections)]
    assert not Project(finished.folder).catalog.all(Opening)


def run(project, out, *options):
    return CliRunner().invoke(report, ["--project", str(project.folder), "--out", str(out), *options])


@pytest.mark.parametrize("suffix", [".html", ".pdf", ".pptx"])
def test_the_command_writes_every_task(finished, tmp_path, suffix):
    result = json.loads(run(finished, tmp_path / f"report{suffix}", "--json").stdout)
    shown, tasks = text_of(tmp_path / f"report{suffix}"), "; ".join(TASKS.values()).split("; ")
    assert result["sections"][-len(tasks) :] == tasks and "Review project" in result["missing"]
    assert [title for title in tasks if title not in shown] == []
    assert f"Sell {AWKWARD} more." in shown and f"“{AWKWARD}”" in shown and SECRET not in shown


def test_the_command_writes_the_summary_and_the_tables(finished, tmp_path):
    run(finished, tmp_path / "summary.pdf", "--summary")
    [page] = PdfReader(tmp_path / "summary.pdf").pages
    assert "Contact the top" in page.extract_text()
    run(finished, tmp_path / "tables.xlsx")
    grid = next(block for block in chapters.tables(finished).sections[0].blocks if isinstance(block, Grid))
    rows = list(openpyxl.load_workbook(tmp_path / "tables.xlsx").active.values)
    assert rows[4 : 4 + len(grid.rows)] == [pytest.approx(tuple(row)) for row in grid.rows]
    assert run(finished, tmp_path / "tables.xlsx", "--summary").exit_code == 2


def test_the_page_builds_nothing_until_a_click(finished, monkeypatch):
    def page(project):
        from dm_lib.ui.reports import downloads

        downloads(project)

    for name in ("full_report", "summary", "tables"):
        monkeypatch.setattr(chapters, name, lambda _: pytest.fail("built with no click"))
    app = AppTest.from_function(page, args=(finished,), default_timeout=60).run()
    assert not app.exception and len(app.get("download_button")) == 7
