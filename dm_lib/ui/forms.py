"""Forms and editable tables, made from declared parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from msgspec.structs import asdict

from dm_lib.core.errors import UserError
from dm_lib.core.params import Field, Pick, Settings, declared
from dm_lib.core.table import Column
from dm_lib.ui.messages import md, refusals

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Choices:
    """What the fields that name a column or a table can name."""

    columns: Sequence[Column] = ()
    tables: Sequence[str] = ()

    def of(self, pick: Pick) -> list[str]:
        if pick == "table":
            return list(self.tables)
        if pick == "numeric column":
            return [column.name for column in self.columns if column.numeric]
        if pick == "category column":
            return [column.name for column in self.columns if column.type in ("text", "boolean", "integer")]
        return [column.name for column in self.columns]


def form(
    key: str, start: S | type[S], submit: str = "Save", choices: Choices | None = None, across: int = 4
) -> S | None:
    """A form that starts from these settings, or from a class's defaults. Gives the result once submitted."""
    with st.form(key, border=False, enter_to_submit=False):
        values = fields(key, start, choices, across)
        if st.form_submit_button(submit, type="primary"):
            with refusals():
                return build(start, values)
    return None


def fields(key: str, start: S | type[S], choices: Choices | None = None, across: int = 4) -> dict[str, Any]:
    """A widget for each declared field, with short ones side by side and rare ones under “Advanced”."""
    kind = start if isinstance(start, type) else type(start)
    values = (
        {field.name: field.default for field in declared(kind)} if isinstance(start, type) else asdict(start)
    )

    def widget(field: Field) -> None:
        values[field.name] = _widget(key, field, values[field.name], choices or Choices())

    def draw(group: list[Field]) -> None:
        wide = [field for field in group if field.many or field.param.long]
        ticks = [field for field in group if field.type is bool]
        short = [field for field in group if field not in wide and field not in ticks]
        # Free text gets all the room that the other fields leave.
        roomy = any(field.type is str and not (field.choices or field.param.pick) for field in short)
        for field in wide:
            widget(field)
        if short:
            with st.grid(min(across, len(short)) if roomy else across, min_column_width=150):
                for field in short:
                    widget(field)
        for field in ticks:
            widget(field)

    draw([field for field in declared(kind) if not field.param.advanced])
    if advanced := [field for field in declared(kind) if field.param.advanced]:
        with st.expander("Advanced"):
            draw(advanced)
    return values


def build(start: S | type[S], values: dict[str, Any]) -> S:
    """The settings that `fields` was filled in for. Raises their own refusals."""
    kind = start if isinstance(start, type) else type(start)
    for field in declared(kind):
        if values[field.name] is None and not field.optional:
            raise UserError(f"“{field.param.label}” is empty. Fill it in.")
    return kind(**values)


def table(key: str, kind: type[S], rows: Sequence[S], submit: str) -> tuple[S, ...] | None:
    """An editable table with a row for each record. Gives the rows once submitted."""
    columns = declared(kind)
    frame = pd.DataFrame([asdict(row) for row in rows], columns=[field.name for field in columns])
    frame = frame.astype({field.name: "string" if field.type is str else "Int64" for field in columns})
    configs = {field.name: _table_column(field) for field in columns}
    with st.form(key, border=False):
        edited = st.data_editor(
            frame, column_config=configs, num_rows="dynamic", hide_index=True, placeholder=""
        )
        if st.form_submit_button(submit):
            with refusals():
                typed = [
                    {str(k): v for k, v in row.items() if not pd.isna(v)} for row in edited.to_dict("records")
                ]
                defaults = {field.name: field.default for field in columns}
                return tuple(build(kind, defaults | row) for row in typed if row)
    return None


def removable(text: str, key: str) -> bool:
    """One item of a list. Gives whether its Remove button was clicked."""
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(md(text), width="stretch")
        return st.button("Remove", key=f"remove {key}", type="tertiary", icon=":material/close:")


def _table_column(field: Field) -> Any:
    label, help = field.param.label, md(field.param.help) or None
    if field.choices:
        return st.column_config.SelectboxColumn(
            label, help=help, options=field.choices, default=field.default
        )
    if field.type is int:
        return st.column_config.NumberColumn(label, help=help, step=1, default=field.default)
    return st.column_config.TextColumn(label, help=help)


def _widget(form: str, field: Field, value: Any, choices: Choices) -> Any:
    param = field.param
    # With the starting value in its key, a widget starts afresh when the stored settings change.
    common: dict[str, Any] = {"key": f"{form} {field.name} {value!r}", "help": md(param.help) or None}
    offered = choices.of(param.pick) if param.pick else list(field.choices)
    if field.many:
        options = list(dict.fromkeys([*offered, *(value or ())]))
        return tuple(
            st.multiselect(
                param.label, options, value, accept_new_options=not offered, select_all=False, **common
            )
        )
    if param.pick or field.choices:
        options = list(dict.fromkeys([*[None] * field.optional, *offered, *filter(None, [value])]))
        index = options.index(value) if value in options else 0
        return st.selectbox(param.label, options, index, format_func=lambda name: name or "(none)", **common)
    if field.type is bool:
        return st.checkbox(param.label, value, **common)
    if param.long:
        return st.text_area(param.label, value, height="content", **common)
    if field.type is str:
        return st.text_input(param.label, value or "", **common) or (None if field.optional else "")
    return _number(field, value, common)


def _number(field: Field, value: float | None, common: dict[str, Any]) -> float | None:
    scale = 100 if field.param.share else 1
    low, high, start = (
        None if n is None else field.type(round(n * scale, 9))
        for n in (field.param.low, field.param.high, value)
    )
    label = f"{field.param.label} (%)" if field.param.share else field.param.label
    shape: dict[str, Any] = {"step": 1} if field.type is int else {"step": _step(start), "format": "%.10g"}
    typed = st.number_input(label, low, high, start, **shape, **common)
    return None if typed is None else field.type(typed / scale)


def _step(start: float | None) -> float:
    return 1.0 if not start or abs(start) >= 5 else 0.1 if abs(start) >= 0.5 else 0.01
