"""Forms and editable tables, made from declared parameters."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from msgspec.structs import asdict

from dm_lib.core.errors import UserError
from dm_lib.core.formula.functions import FUNCTIONS
from dm_lib.core.params import Field, Pick, Settings, declared, suits
from dm_lib.core.table import Column
from dm_lib.ui.messages import md, refusals

S = TypeVar("S", bound=Settings)


DATE_RANGE = (date(1900, 1, 1), date(2100, 1, 1))  # Streamlit would allow ten years each way
FORMULA_HELP = md(
    "Write it as in a spreadsheet: if(age >= 60 and region in ('North', 'East'), [net spend] / visits, 0). "
    f"Operators: + - * / % ^ & = <> < <= > >= and or not in. Functions: {', '.join(FUNCTIONS)}."
)
_TYPING_HINTS: dict[type, str] = {date: "Type a date as 2025-12-31, then press Enter"}


@dataclass(frozen=True)
class Choices:
    """What the fields that name a column or a table can name."""

    columns: Sequence[Column] = ()
    tables: Mapping[str, Sequence[Column]] | None = None
    hints: Mapping[str, str] | None = None
    """Starting values for fields that have no default."""
    options: Mapping[str, Sequence[str]] | None = None
    """What each field that picks an option is offered, by the field's name."""

    def of(self, pick: Pick, table: str | None = None) -> list[str]:
        tables = self.tables or {}
        if pick == "table":
            return list(tables)
        columns = self.columns if table is None else tables.get(table, ())
        return [column.name for column in columns if suits(pick, column.type)]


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
        param = field.param
        table = values[param.of] or "" if param.of else None
        offered = (choices or Choices()).of(param.pick, table) if param.pick else list(field.choices)
        if param.pick == "option":
            offered = list(((choices or Choices()).options or {}).get(field.name, ()))
        value, hint = values[field.name], ((choices or Choices()).hints or {}).get(field.name)
        if value is None and not field.optional and hint in offered:
            value = hint
        elif isinstance(start, type) and param.pick and not field.many and value not in offered:
            value = None  # a default that names a column which is not there
        values[field.name] = _widget(f"{key} {table or ''}", field, value, offered)

    def layout(field: Field) -> str:
        return "wide" if field.many or field.param.long or field.type is bool else "short"

    def draw(group: list[Field]) -> None:
        """Fields come in their declared order, since one may decide what the next offers."""
        for shape, run in groupby(group, layout):
            row = list(run)
            # Free text gets all the room that the other fields leave.
            roomy = any(field.type is str and not (field.choices or field.param.pick) for field in row)
            cells = min(across, len(row)) if roomy else across
            with st.grid(cells, min_column_width=150) if shape == "short" else nullcontext():
                for field in row:
                    when = field.param.when
                    if not when or values[when[0]] in when[1:]:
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
    lists = {f.name: tuple(_typed(f, each) for each in values[f.name]) for f in declared(kind) if f.many}
    return kind(**values | lists)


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


def _widget(form: str, field: Field, value: Any, offered: list[str]) -> Any:
    param = field.param
    help = " ".join(filter(None, [md(param.help), FORMULA_HELP * param.formula])) or None
    # With the starting value in its key, a widget starts afresh when the stored settings change.
    common: dict[str, Any] = {"key": f"{form} {field.name} {value!r}", "help": help}
    if field.many:
        given = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in value or ()]
        hint = "Choose" if offered else _TYPING_HINTS.get(field.type, "Type, then press Enter")
        options = list(dict.fromkeys([*offered, *given]))
        return tuple(
            st.multiselect(
                param.label,
                options,
                given,
                accept_new_options=not offered,
                select_all=False,
                placeholder=hint,
                **common,
            )
        )
    if param.pick or field.choices:
        choices = list(dict.fromkeys([*[None] * field.optional, *offered, *filter(None, [value])]))
        index = choices.index(value) if value in choices else 0
        return st.selectbox(param.label, choices, index, lambda name: name or "(none)", **common)
    if field.type is bool:
        return st.checkbox(param.label, value, **common)
    if field.type is date:
        return st.date_input(param.label, value, *DATE_RANGE, format="YYYY-MM-DD", **common)
    if param.long:
        return st.text_area(param.label, value or "", height="content", **common)
    if field.type is str:
        return st.text_input(param.label, value or "", **common) or (None if field.optional else "")
    return _number(field, value, common)


def _typed(field: Field, text: Any) -> Any:
    """One entry of a list of numbers or dates, which is typed in as text."""
    try:
        return date.fromisoformat(str(text).strip()) if field.type is date else field.type(text)
    except ValueError:
        kind = {date: "a date such as 2025-12-31", int: "a whole number"}.get(field.type, "a number")
        raise UserError(f"“{text}” in “{field.param.label}” is not {kind}. Correct it.") from None


def _number(field: Field, value: float | None, common: dict[str, Any]) -> float | None:
    scale = 100 if field.param.share else 1
    low, high, start = (
        None if n is None else field.type(round(n * scale, 9))
        for n in (field.param.low, field.param.high, value)
    )
    label = f"{field.param.label} (%)" if field.param.share else field.param.label
    shape: dict[str, Any] = {"step": 1} if field.type is int else {"step": _step(start), "format": "%.10g"}
    typed = st.number_input(
        label, low, high, start, placeholder="Optional" * field.optional or None, **shape, **common
    )
    return None if typed is None else field.type(typed / scale)


def _step(start: float | None) -> float:
    return 1.0 if not start or abs(start) >= 5 else 0.1 if abs(start) >= 0.5 else 0.01
