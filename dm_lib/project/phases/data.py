"""Data understanding. Every imported table is listed, and the one that is modelled is examined."""

from dataclasses import replace

from msgspec import structs

from dm_lib.profile.pins import Pin
from dm_lib.profile.views import Associations, MissingPattern, Pivot, Scatter
from dm_lib.project import exploration
from dm_lib.project.phases.privacy import counts_only, picks, private_columns, unquoted
from dm_lib.project.project import Project
from dm_lib.report.collection import sources_section
from dm_lib.report.describe import describe_section, quality_section, target_section
from dm_lib.report.section import Answer, Block, Chart, Grid, Text, missing

NO_DATA = missing("the data", "Load a file on the Data page.")
NO_TARGET = missing("the target", "Choose it on the Data page.")


def main_table(project: Project) -> str | None:
    """The table that is modelled, or until there is one, the last to be added."""
    last = next(reversed(project.tables.sources), None)
    if pursuit := project.goals.current:
        return setup.table if (setup := pursuit.setups.current) else last
    return design.body.name if (design := project.data.design) else last


def roles(project: Project, table: str) -> dict[str, str]:
    """What each column of the table does for the current goal."""
    if not (pursuit := project.goals.current):
        return project.preparation.roles(table)
    setup = pursuit.setups.current
    return setup.roles if setup and setup.table == table else {}


def collect(project: Project) -> list[Block]:
    imported = {
        name: entry.body.report for name, entry in project.tables.sources.items() if not entry.body.build
    }
    reports = {
        name: structs.replace(report, findings=unquoted(report.findings, private_columns(project, name)))
        for name, report in imported.items()
    }
    return list(sources_section(reports).blocks) if reports else [NO_DATA]


def describe(project: Project) -> list[Block]:
    if not (table := main_table(project)):
        return [NO_DATA]
    if not (profile := project.tables.profile(table)):
        return [_unprofiled(table)]
    profile, notes = (
        counts_only(profile, private_columns(project, table)),
        project.tables.annotations(table).notes,
    )
    blocks = describe_section(profile, notes, roles(project, table)).blocks
    return [replace(b, title=f"The columns of “{table}”") if isinstance(b, Grid) else b for b in blocks]


def verify(project: Project) -> list[Block]:
    if not (table := main_table(project)):
        return [NO_DATA]
    if not project.tables.profile(table):
        return [_unprofiled(table)]
    findings = list(unquoted(project.data.findings(table), private_columns(project, table)))
    # The tables behind a built one answer to the user's rules too.
    for name in project.tables.sources:
        if name != table:
            problems = (finding for finding in project.data.findings(name) if finding.severity == "problem")
            findings += [
                structs.replace(finding, message=f"In “{name}”: {finding.message}")
                for finding in unquoted(problems, private_columns(project, name))
            ]
    return list(quality_section(findings).blocks)


def explore(project: Project) -> list[Block]:
    if not project.tables.sources:
        return [NO_DATA]
    blocks: list[Block] = [NO_TARGET]
    if project.goals.current:
        blocks = []
    elif design := project.data.design:
        # The study's findings are with the others, under data quality.
        study, task = structs.replace(project.data.study(design.body), findings=()), design.body.task
        blocks = list(target_section(study, task.target, task.positive).blocks)
    pins = [
        (table, pin) for table in project.tables.sources for pin in project.tables.annotations(table).pins
    ]
    if not pins:
        return [*blocks, Text("No chart is pinned. Pin some on the Data page.", quiet=True)]
    return blocks + [block for table, pin in pins for block in _pinned(project, table, pin)]


def _pinned(project: Project, table: str, pin: Pin) -> list[Block]:
    """The chart over the user's note and its own reading, or the table if the view has no chart."""
    view, private = pin.view, private_columns(project, table)
    parts = [view, *(view.filters if isinstance(view, Pivot) else ())]
    if not isinstance(view, MissingPattern | Associations) and any(picks(part, private) for part in parts):
        return [
            Text(f"{view.title}: left out, since it shows values that could identify somebody.", quiet=True)
        ]
    section = exploration.pinned(project, table, pin)
    words = " ".join(block.text for block in section.blocks if isinstance(block, Answer | Text))
    rows = exploration.explorable(project, table)
    match next((block for block in section.blocks if isinstance(block, Chart | Grid)), None):
        case Chart() if isinstance(view, Scatter) and getattr(exploration.result(rows, view), "points", None):
            return [Text(f"{section.title}: {words} The plot is left out, since each dot is a row.")]
        case Chart() as chart:
            return [Chart(section.title, chart.chart, f"{words} {chart.caption}".strip())]
        case Grid() as grid:
            return [replace(grid, title=section.title), Text(words, quiet=True)]
        case _:
            return [Text(f"{section.title}: {words}")]


def _unprofiled(table: str) -> Answer:
    return missing(f"the profile of “{table}”", "Open the table on the Data page.")
