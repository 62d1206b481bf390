"""The Quality tab: findings, and the user's own rules."""

from typing import get_args

import streamlit as st

from dm_lib.core.finding import Aspect
from dm_lib.profile.rules import RULES, rule_text
from dm_lib.project.project import Project
from dm_lib.report.describe import quality_section
from dm_lib.ui import forms
from dm_lib.ui.messages import saved
from dm_lib.ui.remedies import remedies
from dm_lib.ui.sections import show
from pages.data.describe import stored_profile


def render(project: Project, table: str) -> None:
    if not stored_profile(project, table):
        return
    findings = project.data.findings(table)
    counts = {aspect: sum(finding.aspect == aspect for finding in findings) for aspect in get_args(Aspect)}
    aspect = st.pills(
        "Show only",
        [aspect for aspect, n in counts.items() if n],
        format_func=lambda aspect: f"{aspect.capitalize()} ({counts[aspect]})",
        label_visibility="collapsed",
    )
    show(quality_section(finding for finding in findings if aspect in (None, finding.aspect)))
    if project.goals.current:
        st.caption(
            "To act on a finding, leave the column out of the set-up, or filter the rows in Preparation."
        )
    elif project.data.design_of(table):
        remedies(project, expanded=True)
    else:
        st.caption("Once this table has the target, one click turns a finding into a step of the recipe.")
    _rules(project, table)


def _rules(project: Project, table: str) -> None:
    st.subheader("Your own rules", anchor=False)
    st.caption("They are checked on this table and on each later version. A broken rule is listed above.")
    rules = project.tables.annotations(table).rules
    for n, rule in enumerate(rules):
        if forms.removable(f"{rule_text(rule)}.", f"rule {rule}"):
            project.tables.annotate(table, rules=rules[:n] + rules[n + 1 :])
            saved()
    kinds = {kind.title: kind for kind in RULES}
    title = st.segmented_control("New rule", list(kinds), default=RULES[0].title, required=True)
    choices = forms.Choices(project.tables.table(table).columns)
    if added := forms.form(f"rule {title}", kinds[title], "Add rule", choices):
        project.tables.annotate(table, rules=tuple(dict.fromkeys([*rules, added])))
        saved()
