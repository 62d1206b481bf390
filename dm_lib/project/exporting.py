"""Writing one of the project's models to a file: as SQL, as PMML or as a portable model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dm_lib import __version__
from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.core.output import check_place
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.words import listing
from dm_lib.export.pmml import to_pmml
from dm_lib.export.portable import SUFFIX, holds_rows, is_model_file
from dm_lib.export.sql.dialects import Dialect, dialect_named
from dm_lib.export.sql.limits import obstacle
from dm_lib.export.sql.query import Source, comment, table_path, to_select
from dm_lib.export.sql.verify import Check, verify
from dm_lib.ingest.read import SUFFIXES
from dm_lib.model.codes import foreseen, named_levels
from dm_lib.model.scored import PREDICTION, score_columns
from dm_lib.model.task import ManyClasses
from dm_lib.project.compact import compact_model, costs
from dm_lib.project.modeling import Candidate
from dm_lib.project.portable import habits_of, model_file
from dm_lib.project.project import Project
from dm_lib.report.exports import Exported, check_sentence

Format = Literal["sql", "pmml", "model"]

_DATA = {*SUFFIXES, "db", "sqlite", "sqlite3", "duckdb"} - {"txt"}
_FEW_CODES = 100


class Request(Struct, frozen=True):
    """`dialect`, `table` and `keep` are for SQL. By default the table has the training table's name."""

    model: str
    format: Format = "sql"
    dialect: str = "duckdb"
    table: str | None = None
    keep: tuple[str, ...] | None = None
    compact: bool = False


def export_model(project: Project, request: Request, out: Path, progress: Progress = silent) -> Exported:
    """Write the file whole, or refuse and write nothing."""
    _check_destination(out, request.format)
    modeling, dialect = project.modeling, dialect_named(request.dialect)
    candidate = full = modeling.candidate(request.model)
    table = request.table or sql.name(full.design.name)
    table_path(table)
    if request.compact:
        candidate = compact_model(modeling, full, part(progress, 0, 0.7))
    model, check = modeling.model(candidate), None
    warnings = [*filter(None, [holds_rows(model), _assembly(project, candidate)])]
    progress(0.7 * request.compact, "Writing the model")
    if request.format == "sql":
        keep = usual_keep(project, candidate) if request.keep is None else request.keep
        form, notes = f"a query for {dialect.label}", _query_notes(candidate, dialect, table, keep)
        warnings += filter(None, [not_run(dialect)])
        query, check = _checked_query(project, candidate, dialect, Source(table, keep), progress)
        opening = (
            f"{candidate.label} predicts {model.task.describe()}. Written by DM Workbench {__version__}."
        )
        content = f"{comment([opening, *notes, check_sentence(check), *warnings])}{query}\n".encode()
    elif request.format == "pmml":
        form, notes, content = "PMML 4.4", [], to_pmml(model, candidate.label)
    else:
        form, notes, content = "a portable model file", [], model_file(project, candidate)
    made = Exported(
        model=candidate.name,
        label=candidate.label,
        form=form,
        size=len(content),
        notes=tuple(notes),
        warnings=tuple(warnings),
        check=check,
    )
    if candidate.name != full.name:
        made = replace(made, instead_of=full.label, costs=costs(modeling, full, candidate))
    elif request.compact:
        made = replace(made, notes=("The model is compact as it is.", *notes))
    with replacing(out) as draft:
        draft.write_bytes(content)
    return made


def usual_keep(project: Project, candidate: Candidate) -> tuple[str, ...]:
    """What tells a query's rows apart: the key, or for want of one the model's inputs."""
    key = candidate.design.key
    return (key,) if key else tuple(column.name for column in project.modeling.model(candidate).inputs)


def not_run(dialect: Dialect) -> str | None:
    if dialect.tested:
        return None
    return (
        f"Not run on {dialect.label}, here or in any test. Compare its scores with the project’s before use."
    )


def _checked_query(
    project: Project, candidate: Candidate, dialect: Dialect, source: Source, progress: Progress
) -> tuple[str, Check]:
    model = project.modeling.model(candidate)
    if why := obstacle(model.predictor, candidate.label, dialect):
        raise UserError(f"{why} Export a compact model in its place with --compact, or choose another.")
    with connect() as db:
        source = Source(source.table, source.keep, _spellings(project, candidate))
        query = to_select(db, model, dialect, source)
        progress(0.8, "Checking the query against the model")
        return query, verify(db, model, source, project.data.sample(candidate.design))


def _spellings(project: Project, candidate: Candidate) -> dict[str, dict[str, str]]:
    """What a query restores: yes and no, the codes of a column that has few, and those that the filter names."""
    found, population = {}, candidate.design.population
    for name, levels in habits_of(project, candidate).codes.items():
        named = named_levels(population.test, name) if population else []
        found[name] = foreseen(levels, levels if len(levels) <= _FEW_CODES else named)
    return found


def _query_notes(candidate: Candidate, dialect: Dialect, table: str, keep: Sequence[str]) -> list[str]:
    task, population = candidate.design.task, candidate.design.population
    outputs = [*[PREDICTION] * isinstance(task, ManyClasses), *score_columns(task)]
    beside = f" beside {listing(keep)}" * bool(keep)
    notes = [
        f"For each row of “{'.'.join(table_path(table))}”, the query returns "
        f"{listing(column.name for column in outputs)}{beside}.",
        f"The score is NULL unless: {population.formula}" if population else "",
        dialect.needs,
    ]
    return [*filter(None, notes)]


def _assembly(project: Project, candidate: Candidate) -> str | None:
    if not project.scoring.schema(candidate).plan:
        return None
    return (
        f"The table steps that built “{candidate.design.name}” are not part of the export. "
        "Give it rows that are already assembled in the same way."
    )


def _check_destination(out: Path, format: Format) -> None:
    check_place(out)
    suffix = out.suffix.lower().removeprefix(".")
    if (format, suffix) == ("model", "json") and (not out.exists() or is_model_file(out)):
        return
    if suffix in _DATA:
        usual = SUFFIX if format == "model" else f".{format}"
        raise UserError(
            f"“{out}” is named like a file of data, which an export is not. End its name in “{usual}”."
        )
