"""The Target tab: what to predict, the key, and the split."""

import streamlit as st

from dm_lib.core.errors import UserError
from dm_lib.learn.split import SplitSettings
from dm_lib.model.targets import Aim, aim_of
from dm_lib.model.task import Task
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget
from dm_lib.report.describe import target_section
from dm_lib.report.design import design_text, overlap_warning
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.sections import show
from pages.data.describe import stored_profile

_AIMS: dict[Aim, str] = {"classification": "Classes", "regression": "An amount"}


def render(project: Project, table: str) -> None:
    if not stored_profile(project, table):
        return
    entry, design = project.data.design, project.data.design_of(table)
    if entry and not design:
        st.caption(md(f"The current target is in “{entry.body.name}”. Choosing one here replaces it."))
    if not design:
        _choose(project, table, None)
        return
    if stale := project.data.stale:
        st.warning(md(f"{stale} Confirm the target to use it."), icon=":material/history:")
    with st.expander("Change the target, the key or the split", expanded=bool(stale)):
        _choose(project, table, design)
    (st.warning if overlap_warning(design) else st.caption)(md(design_text(design)))
    show(target_section(project.data.study(design), design.task.target, design.task.positive))


def _choose(project: Project, table: str, design: Design | None) -> None:
    names = list(project.tables.table(table).names)
    likely = (
        design.task.target if design and design.task.target in names else project.data.likely_target(table)
    )
    first, second, third, fourth = st.columns(4)
    help = "What to predict: a yes/no outcome, one of several classes, or an amount."
    if (
        target := first.selectbox("Target", names, names.index(likely) if likely else None, help=help)
    ) is None:
        st.caption("Choose the column to predict. If there is none yet, build one in Preparation.")
        return
    current = design.task if design and design.task.target == target else None
    with refusals():
        with second:
            task = project.data.task_for(table, target, _aim(project, table, target, current))
        with third:
            positive = _positive(task, current)

        keys = [None, *(name for name in names if name != target)]
        known = design.key if design else project.data.likely_key(table, [target])
        help = "What identifies a customer. Rows that share it stay on one side of the split."
        key = fourth.selectbox(
            "Key", keys, keys.index(known) if known in keys else 0, lambda k: k or "(none)", help=help
        )
        st.caption(md(f"{task.kind.capitalize()}: models will predict {_described(task, positive)}."))

        settings = _settings(project, table, design)
        if st.button("Use this target", type="primary"):
            population = Choice.behind(design).population if design else ""
            choice = Choice(table, target, positive, key, settings, population, aim_of(task))
            jobs.start(project, ChooseTarget(choice))


def _aim(project: Project, table: str, target: str, current: Task | None) -> Aim:
    """Only numbers can be predicted either way."""
    numeric = project.data.is_numeric(table, target)
    aims = list(_AIMS)[: 1 + numeric]
    try:
        start = aim_of(current or project.data.task_for(table, target))
    except UserError:  # the choice that follows is refused in its turn
        start = aims[-1]
    return st.selectbox(
        "Predict",
        aims,
        aims.index(start) if start in aims else 0,
        _AIMS.__getitem__,
        f"aim {table} {target}",
        "Classes have no order, and each gets a probability. An amount gets one predicted value.",
        disabled=not numeric,
    )


def _positive(task: Task, current: Task | None) -> str | None:
    if not task.classes:
        return None
    start = current.positive if current and current.positive in task.classes else task.positive
    classes = sorted(task.classes, key=lambda name: name != start)
    if len(classes) == 2:
        return st.selectbox("Positive class", classes, help="What counts as a response.")
    help = "Every class gets a score. Lift, profit and campaigns are about this one."
    return st.selectbox("Class of interest", classes, help=help)


def _described(task: Task, positive: str | None) -> str:
    if len(task.classes) == 2:
        return f"whether “{task.target}” is “{positive}”"
    return task.describe()


def _settings(project: Project, table: str, design: Design | None) -> SplitSettings:
    start = design.settings if design else project.data.likely_settings(table)
    tables = {name: other.columns for name, other in project.tables.all().items()}
    timely = [column for column in tables.pop(table) if column.numeric or column.temporal]
    return forms.build(start, forms.fields("split", start, forms.Choices(timely, tables), across=4))
