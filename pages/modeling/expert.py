"""The table in which expert rules are written."""

from typing import Any

import pandas as pd
import streamlit as st
from msgspec.structs import asdict

from dm_lib.core.errors import UserError
from dm_lib.core.formula.parser import condition
from dm_lib.core.params import Field, declared
from dm_lib.learn.learners.expert import ExpertRule, ExpertRules
from dm_lib.project.project import Project
from dm_lib.store.records import Design
from dm_lib.ui.forms import FORMULA_HELP
from dm_lib.ui.messages import md, refusals


def editor(project: Project, design: Design) -> ExpertRules | None:
    """Gives the learner once its rules are submitted and valid."""
    st.markdown(md(ExpertRules.purpose))
    st.caption(
        "Write each condition as a formula, such as age < 30 and region = 'North'. Give it a class and numbers "
        "from 0 to 1, or leave all four numbers empty to have them learned.",
        help=FORMULA_HELP,
    )
    fields = declared(ExpertRule)
    frame = pd.DataFrame([*map(asdict, _latest(project))] or [{}], columns=[field.name for field in fields])
    frame = frame.astype({field.name: "string" if field.type is str else "float64" for field in fields})
    configs = {field.name: _column(field, design) for field in fields}
    with st.form("expert rules", border=False):
        edited = st.data_editor(
            frame, column_config=configs, num_rows="dynamic", hide_index=True, placeholder=""
        )
        if st.form_submit_button("Train", type="primary"):
            with refusals():
                return _checked(project, design, edited)
    return None


def _latest(project: Project) -> tuple[ExpertRule, ...]:
    learners = (each.result.learner for each in reversed(project.modeling.candidates))
    return next((each.rules for each in learners if isinstance(each, ExpertRules)), ())


def _column(field: Field, design: Design) -> Any:
    config, label, help = st.column_config, field.param.label, md(field.param.help)
    if field.param.formula:
        return config.TextColumn(label, help=help, width=340)
    if field.type is str:
        return config.SelectboxColumn(label, help=help, options=["", *design.task.classes])
    return config.NumberColumn(label, help=help, min_value=field.param.low, max_value=field.param.high)


def _checked(project: Project, design: Design, edited: pd.DataFrame) -> ExpertRules:
    rules, columns = [], project.preparation.predictors(design).columns
    for place, row in enumerate(edited.to_dict("records"), 1):
        if given := {str(name): cell for name, cell in row.items() if not pd.isna(cell) and cell != ""}:
            try:
                rules.append(rule := ExpertRule(**given))
                rule.concerns(design.task.classes)
                condition(rule.predicate, columns)
                project.modeling.check_rule(rule.predicate)
            except UserError as refusal:
                raise UserError(f"Rule {place}: {refusal}") from None
    project.modeling.check(learner := ExpertRules(tuple(rules)))
    return learner
