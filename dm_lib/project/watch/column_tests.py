"""Choosing one of Evidently's tests for a column, in place of our rule."""

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import fold
from dm_lib.monitor.evidence.methods import METHODS, RULE, method_for
from dm_lib.monitor.reference import ColumnReference
from dm_lib.project.project import Project
from dm_lib.project.watch.work import announce
from dm_lib.project.work import Work
from dm_lib.store.catalog import Entry
from dm_lib.store.evidently import Choice, ColumnTest
from dm_lib.store.records import Batch


def testable(project: Project) -> list[ColumnReference]:
    """The live model's tested inputs, the most important first."""
    reference = project.monitoring.examiner.reference(project.deployments.require_live())
    return sorted(reference.columns, key=lambda column: -column.importance)


def column_named(project: Project, name: str) -> ColumnReference:
    columns = testable(project)
    if found := next((column for column in columns if fold(column.name) == fold(name)), None):
        return found
    raise unknown("tested input", name, (column.name for column in columns))


def chosen(project: Project) -> dict[str, Choice]:
    return project.monitoring.examiner.tests(project.deployments.require_live())


def described(tests: dict[str, Choice]) -> list[str]:
    own = [
        f"“{name}” has drifted when {METHODS[c.method].condition(c.threshold)}." for name, c in tests.items()
    ]
    return [*own, f"Our rule tests every {'other ' * bool(tests)}column."]


def choose(
    project: Project, name: str, method: str, threshold: float | None = None, progress: Progress = silent
) -> Entry[Batch] | None:
    """`method` may be RULE. Gives the latest batch as checked again, if there is one that can be."""
    column, choice = column_named(project, name), None
    if fold(method) != RULE:
        test = method_for(column, method)
        choice = Choice(test.name, test.threshold if threshold is None else threshold)
        test.check(choice.threshold)
    elif threshold is not None:
        raise UserError("Our rule takes no threshold. Leave it out, or choose one of Evidently’s tests.")
    if choice != chosen(project).get(column.name):
        project.catalog.add(ColumnTest(project.deployments.line.name, column.name, choice))
    monitoring = project.monitoring
    entry = None
    # The last by date and the last to be loaded are nearly always the same batch.
    for each in {e.id: e for e in (*monitoring.batches[-1:], monitoring.last_loaded) if e}.values():
        if each.body.inputs and monitoring.by_live_model(each.body):
            progress(0.2, f"Checking “{each.body.name}” again")
            entry = monitoring.recheck(each)
    announce(project)
    return entry


class ChooseTest(Work, frozen=True):
    title = "Applying the test"

    column: str
    method: str
    threshold: float | None

    def run(self, project: Project, progress: Progress) -> None:
        choose(project, self.column, self.method, self.threshold, progress)
