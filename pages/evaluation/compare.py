"""The Compare tab: other models, the current rule and scores made elsewhere, on the same rows."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from dm_lib.core.table import Relation
from dm_lib.core.words import count
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.terms import about
from dm_lib.ingest.read import preview_file
from dm_lib.project.evaluation import Contender, Lineup
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.assessment import colour
from dm_lib.project.work import OpenHoldout
from dm_lib.report import curves
from dm_lib.report.comparison import comparison_section
from dm_lib.report.palette import SERIES
from dm_lib.report.section import Chart
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs, transfers
from dm_lib.ui.messages import refusals, saved
from pages.evaluation import parts

_AT_FIRST = 3
_CHOOSER = "outside scores"


def render(project: Project, candidate: Candidate) -> None:
    known = project.evaluation.contenders(candidate)
    key = f"compared {candidate.name} {list(known)}"
    labels = st.multiselect("Compare with", list(known), list(known)[:_AT_FIRST], key=key, select_all=False)
    with st.container():
        if others := {label: known[label] for label in labels}:
            _comparison(project, candidate, others)
        else:
            st.caption("Choose another model, or add scores that were made elsewhere.")
    if project.actor.may_edit and not candidate.renewal:
        with st.expander("Scores made elsewhere"), refusals():
            _outside(project, candidate.design)


def _comparison(project: Project, candidate: Candidate, others: dict[str, Contender]) -> None:
    policy, lineup = (
        project.evaluation.policy(candidate),
        project.evaluation.lineup(candidate, [*others.values()]),
    )
    labels, own = (candidate.label, *others), lineup.predictions[0]
    policies = (policy, *(project.evaluation.policy_beside(candidate, other) for other in others.values()))
    parts.table(project, comparison_section(labels, lineup.predictions, policies))
    _basis(project, candidate, lineup, not all(isinstance(each, Candidate) for each in others.values()))
    if not (len(own) and own.ranking.has_lift):
        return
    colours, terms = _colours(project, [candidate, *others.values()]), about(policy.terms, own.task)
    lines = [*map(curves.Curve, labels, colours, (each.ranking for each in lineup.predictions))]
    charts: dict[str, Callable[[], Chart]] = {
        "Gains": partial(curves.gains_chart, lines, terms),
        "Cumulative lift": partial(curves.lift_chart, lines),
        terms.rate: partial(curves.response_chart, lines, terms),
    }
    if policy.economics:
        acted = (each.ranking for each in map(Policy.ordered, policies, lineup.predictions))
        charts["Profit"] = partial(curves.profits_chart, [*map(curves.Curve, labels, colours, acted)], policy)
    parts.one_chart(charts, "compared chart")


def _basis(project: Project, candidate: Candidate, lineup: Lineup, outside: bool) -> None:
    """Which rows were compared, and why."""
    rows = count(len(lineup.predictions[0]), "holdout row" if lineup.on_holdout else "validation row")
    behind = project.evaluation.is_open(candidate) and not lineup.on_holdout
    text = f"On the same {rows}" + ", since the holdout has not been opened for each of these" * behind
    st.caption(
        f"{text}." + f" Left out: {lineup.left_out:,} that one has no score for." * bool(lineup.left_out)
    )
    if outside:
        st.warning("Scores made elsewhere may have been trained on these rows, which would flatter them.")
    if outside and behind and project.actor.may_edit:
        advice = "An opening covers the outside scores that the project has by then. Each one is recorded."
        if st.button("Open the holdout again", icon=":material/lock_open:", help=advice):
            jobs.start(project, OpenHoldout(candidate.name))


def _colours(project: Project, shown: Sequence[Contender]) -> list[str]:
    """Models keep their own. The others take those that are left."""
    own = [colour(project, c) if isinstance(c, Candidate) and not c.is_reference else "" for c in shown]
    spare = cycle([each for each in SERIES[3:] + SERIES[:3] if each not in own] or SERIES)
    return [each or next(spare) for each in own]


def _outside(project: Project, design: Design) -> None:
    outside = project.evaluation.outside
    for name in outside.entries(design):
        if forms.removable(name, f"outside {name}"):
            outside.remove(design, name)
            saved("Removed")
    path = transfers.file_chooser(
        project, _CHOOSER, "A file of scores; without one, pick a column of the table"
    )
    rows = _columns(path, transfers.identity(path)) if path else Relation("", design.table.columns)
    own_key = rows.find(design.key or "")
    numbers = [c.name for c in rows.columns if c.numeric and c != own_key and c.name != design.task.target]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        score = st.selectbox("Score column", numbers, len(numbers) - 1 if path and numbers else None)
        key = None
        if path and design.key:
            keys = [None, *rows.names]
            start = keys.index(own_key.name if own_key else None)
            key = st.selectbox("Match by", keys, start, lambda name: name or "(order of the rows)")
        name = st.text_input("Name", path.stem[:60] if path else (score or "")[:60])
    lowest_first = bool(design.task.classes) and st.checkbox("A lower score means more likely")
    if st.button("Add the scores", type="primary", disabled=not score) and score:
        with st.spinner("Matching the rows"):
            if path:
                matched = outside.add_file(design, name, path, score, key, lowest_first)
                project.files.discard(path)
                transfers.clear(_CHOOSER)
            else:
                matched = outside.add_column(design, name, score, lowest_first)
        saved(f"{matched:,} of the table’s {count(design.table.rows, 'row')} have a score")


@lru_cache(maxsize=4)
def _columns(path: Path, identity: str) -> Relation:
    with TemporaryDirectory() as folder:
        return Relation("", preview_file(path, Path(folder)).table.columns)
