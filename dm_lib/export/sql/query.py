"""A model as one SELECT over a table of assembled rows."""

import csv
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column
from dm_lib.core.truth import NO, YES
from dm_lib.export.edges import expressions
from dm_lib.export.sql.dialects import Dialect
from dm_lib.export.sql.letters import texts
from dm_lib.export.sql.margins import Margins
from dm_lib.export.sql.steps import Steps, case
from dm_lib.export.sql.values import NULL, Translator, Value
from dm_lib.model.model import Model
from dm_lib.model.scored import PREDICTION, kept_name, score_columns
from dm_lib.model.task import ManyClasses, Regression


@dataclass(frozen=True)
class Source:
    """The table that a query reads."""

    table: str
    keep: Sequence[str] = ()
    """The columns that come back beside the scores."""
    spellings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a text column, the values in lower case that stand for others, such as `true` for `Yes`."""


def table_path(table: str) -> list[str]:
    """A table's name, after any schema's. Dots part them, except within double quotes."""
    parts = next(csv.reader([table.strip()], delimiter=".")) if table.isprintable() else []
    if not (parts and all(parts)):
        raise UserError(f"“{table}” cannot name a table. Write a name such as customers or crm.customers.")
    return parts


def to_select(db: Db, model: Model, dialect: Dialect, source: Source) -> str:
    """The query, unchecked. The model must have no `limits.obstacle`."""
    constants = texts(expressions(model))
    for every_letter in (False, True):
        steps = Steps(dialect)
        translator = Translator(db, steps, constants, every_letter)
        kept = {name: steps.read(f"kept {name}", _cell(dialect, name)) for name in source.keep}
        features, eligible = _prepare(steps, translator, model, source)
        if not translator.needs_every_letter:
            break
    outputs = {
        name: case([(eligible, sql)]) if eligible else sql for name, sql in _score(steps, model, features)
    }
    names = [kept_name(name, [*kept], [*outputs]) for name in kept]
    path = table_path(source.table)
    return steps.select(
        ".".join(map(dialect.name, path)), path, dict(zip(names, kept.values(), strict=True)) | outputs
    )


def comment(sentences: Sequence[str]) -> str:
    """Lines in which no engine, and no client that splits or expands a script, finds anything to act on."""
    curled = (re.sub(r"(['\"])(.*?)\1", r"“\2”", each).replace("'", "’") for each in sentences)
    harmless = (re.sub(r'[;$\\`"]|/\*|\*/', " ", each) for each in curled)
    printable = ("".join(char if char.isprintable() else " " for char in each) for each in harmless)
    return "".join(f"-- {line}\n" for each in printable for line in textwrap.wrap(each, 88))


def _prepare(
    steps: Steps, translator: Translator, model: Model, source: Source
) -> tuple[list[Value], str | None]:
    """The features, and the condition that an eligible row meets."""
    raw = {
        column.name: read_input(steps, column, source.spellings.get(column.name, {}))
        for column in model.inputs
    }
    steps.begin("prepared")
    eligible = None
    if model.population:
        (test,) = translator.translate([model.population.test], raw)
        eligible = f"{translator.named('eligible', translator.counted(test)).sql} = 1"
    columns = {column.name: raw[column.name] for column in model.recipe.inputs}
    for transform in model.recipe.transforms:
        values = translator.translate([output.expr for output in transform.outputs], columns)
        columns = {name: value for name, value in columns.items() if name not in transform.drops}
        for output, value in zip(transform.outputs, values, strict=True):
            columns[output.column.name] = translator.named(output.column.name, translator.counted(value))
    blank = steps.dialect.functions["read number"].format(NULL.sql)
    return [
        v if v.kind else Value(steps.define("blank", blank), "number") for v in columns.values()
    ], eligible


def read_input(steps: Steps, column: Column, spellings: Mapping[str, str]) -> Value:
    """An input as steps meet it: a finite number, text, or a timestamp in seconds."""
    dialect, cell = steps.dialect, _cell(steps.dialect, column.name)
    functions, string = dialect.functions, dialect.string
    value = Value("", "number" if column.numeric else "timestamp" if column.temporal else "text")
    if column.numeric:
        sql = functions["finite"].format(functions["read number"].format(cell))
    else:
        sql = functions["read moment" if column.temporal else "read text"].format(cell)
    if column.type == "boolean":
        meanings = (("true", YES), ("false", NO))
        tests = ((f"lower({sql}) IN ({', '.join(map(string, words))})", string(m)) for m, words in meanings)
        sql = case(tests)
    elif spellings:
        sql = case(((string(new), string(old)) for new, old in spellings.items()), sql, f"lower({sql})")
    return replace(value, sql=steps.read(column.name, sql), whole=column.type == "integer")


def _score(steps: Steps, model: Model, features: Sequence[Value]) -> list[tuple[str, str]]:
    """The task's outputs, by name."""
    steps.begin("model")
    margins, task = Margins(steps), model.task
    uncalibrated = margins.of(model.predictor, features)
    steps.begin("scored")
    scores = margins.weighted(
        "calibrated", [uncalibrated], [model.calibration.slope], model.calibration.offsets
    )
    if not isinstance(task, Regression):
        scores = margins.probabilities(scores)
    outputs = [(column.name, sql) for column, sql in zip(score_columns(task), scores, strict=True)]
    if isinstance(task, ManyClasses):
        classes = zip(scores, map(steps.dialect.string, task.classes), strict=True)
        outputs.insert(0, (PREDICTION.name, case(classes, of=margins.highest(scores))))
    return outputs


def _cell(dialect: Dialect, name: str) -> str:
    """With its table, since SQLite takes a lone quoted name that it cannot find for a string."""
    return f"t.{dialect.name(name)}"
