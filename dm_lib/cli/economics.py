"""`dm economics`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli.terminal import emit, json_option, pairs, project_option

if TYPE_CHECKING:
    from dm_lib.evaluate.economics import Economics


@click.command()
@project_option
@click.option("--kind", metavar="K", help="response, churn, “credit risk” or “cost matrix”.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=lambda _, __, values: pairs(values),
    help="A setting, such as cost=2. Shares run from 0 to 1, and no value clears a limit.",
)
@json_option
def economics(project: str, kind: str | None, settings: dict[str, str], as_json: bool) -> None:
    """State what acting costs and earns, or with no options print it. Other settings stay as they are."""
    from dm_lib.evaluate.economics import Economics
    from dm_lib.project.project import Project
    from dm_lib.report.section import Grid, Heading, Section
    from dm_lib.report.text import as_text

    opened = Project.open(project)
    brief = opened.business.brief
    if kind is not None or settings:
        wanted = _changed(brief.economics or Economics(), kind, settings)
        if wanted.value_column and (design := opened.data.design):
            wanted.value_in(opened.data.rows(design.body))
        opened.business.update(brief, economics=wanted)
    if not (stated := opened.business.brief.economics):
        emit(as_json, {"kind": None}, "No economics are stated. Give --kind, and --set NAME=VALUE.")
        return
    values = {field.name: getattr(stated, field.name) for field in stated.asked}
    rows = [(field.name, _typed(values[field.name]), field.param.label) for field in stated.asked]
    grid = Grid([Heading("Name"), Heading("Value"), Heading("Meaning")], rows)
    emit(as_json, {"kind": stated.kind, **values}, as_text(Section(f"Economics: {stated.kind}", [grid])))


def _typed(value: object) -> str:
    """As `--set` takes it."""
    return f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)


def _changed(stated: Economics, kind: str | None, settings: Mapping[str, str]) -> Economics:
    import msgspec

    from dm_lib.core.errors import UserError, unknown
    from dm_lib.evaluate.economics import Economics
    from dm_lib.evaluate.terms import TERMS

    kind = stated.kind if kind is None else kind.lower().replace("-", " ").replace("_", " ")
    if kind not in TERMS:
        raise unknown("kind", kind, TERMS)
    asked = {field.name: field for field in Economics(kind=kind).asked}
    values: dict[str, Any] = msgspec.structs.asdict(stated) | {"kind": kind}
    for name, text in settings.items():
        if not (field := asked.get(name)):
            raise unknown(f"{kind} setting", name, asked)
        try:
            values[name] = (
                None if field.optional and not text else msgspec.convert(text, field.type, strict=False)
            )
        except msgspec.ValidationError:
            wanted = "a whole number, such as 500" if field.type is int else "a plain number, such as 0.25"
            raise UserError(f"{field.param.label} cannot be “{text}”. Give {wanted}.") from None
    return Economics(**values)
