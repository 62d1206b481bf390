"""A model as PMML 4.4: its preparation as derived fields, then a chain of models that ends in its scores."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from dm_lib import __version__
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column
from dm_lib.export.markup import chain
from dm_lib.export.markup.elements import NoEquivalentError, legible, lines, tag
from dm_lib.export.markup.expressions import DATA_TYPES, plain, stored, translate
from dm_lib.export.markup.terms import Names, Scope, Term, holds, typed, when
from dm_lib.export.outputs import beside_outputs
from dm_lib.model.model import Model
from dm_lib.model.task import ManyClasses, TwoClasses
from dm_lib.prepare.recipe import FittedRecipe

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_NO_NUMBERS = ("NaN", "INF", "-INF")


def to_pmml(model: Model, name: str) -> bytes:
    """The document. What PMML cannot say exactly is refused."""
    with connect() as db, _refusing(f"the model “{name}”", "Choose another model"):
        kept, added = beside_outputs(db, model, [*(c.name for c in model.inputs), model.task.target])
        fields, target, outputs = (
            dict(zip(model.inputs, kept, strict=False)),
            kept[-1],
            [c.name for c in added],
        )
        if odd := [each for each in (*kept, *model.task.classes) if each != legible(each)]:
            raise UserError(f"“{legible(odd[0])}” holds a control character, which PMML cannot. Rename it.")
        names = Names([*fields.values(), target, *outputs])
        scope = Scope(names)
        scope.read = dict.fromkeys(fields.values())
        inputs = {c.name: scope.keep(plain(c, field), f"value of {c.name}") for c, field in fields.items()}
        eligible = _eligible(db, model, inputs, scope)
        features = _features(db, model.recipe, inputs, scope)
        links = chain.Chain(names, features[0])
        margins = links.margins(model.predictor, features)
        last = _last(model, [when(eligible, m) if eligible else m for m in margins], target, Scope(names))
        body = chain.model(
            "MiningModel",
            scope,
            chain.segmentation("modelChain", [*links.models, last]),
            output=_output(model, outputs, eligible, scope),
            target=target,
            functionName="classification" if model.task.classes else "regression",
            modelName=legible(name),
        )
        application = tag("Application", name="DM Workbench", version=__version__)
        header = tag("Header", application, description=legible(f"Predicts {model.task.describe()}."))
        document = tag(
            "PMML", lines(header, _dictionary(model, fields, target), body), xmlns=_NAMESPACE, version="4.4"
        )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'.encode()


@contextmanager
def _refusing(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except NoEquivalentError as cause:
        raise UserError(
            f"The PMML export is prevented by {what}: it uses {cause}. {remedy}, or export a model file."
        ) from None


def _eligible(db: Db, model: Model, inputs: Mapping[str, Term], scope: Scope) -> Term | None:
    if not model.population:
        return None
    with _refusing("the population filter", "Reword the filter"):
        return scope.keep(holds(translate(db, model.population.test, inputs)), "eligible")


def _features(db: Db, recipe: FittedRecipe, inputs: Mapping[str, Term], scope: Scope) -> list[Term]:
    columns = {column.name: inputs[column.name] for column in recipe.inputs}
    for transform in recipe.transforms:
        made = {}
        for output in transform.outputs:
            name = output.column.name
            with _refusing(f"the step that makes “{name}”", "Change or remove that step"):
                made[name] = scope.keep(stored(translate(db, output.expr, columns), output.column), name)
        columns = {name: value for name, value in columns.items() if name not in transform.drops} | made
    return list(columns.values())


def _last(model: Model, margins: Sequence[Term], target: str, scope: Scope) -> str:
    """The calibration, and the way from margins to scores."""
    task, slope, offsets = model.task, model.calibration.slope, model.calibration.offsets

    def table(place: int, category: str | None = None) -> str:
        return chain.table(scope, offsets[place % len(offsets)], [(slope, margins[place])], category)

    if isinstance(task, TwoClasses):
        link, tables = "logit", [table(0, task.positive), chain.table(scope, 0, [], task.negative)]
    elif isinstance(task, ManyClasses):
        link, tables = "softmax", [table(place, name) for place, name in enumerate(task.classes)]
    else:
        link, tables = "none", [table(0)]
    function = "classification" if task.classes else "regression"
    return chain.model(
        "RegressionModel", scope, *tables, target=target, functionName=function, normalizationMethod=link
    )


def _output(model: Model, names: Sequence[str], eligible: Term | None, scope: Scope) -> str:
    task = model.task
    gives: list[tuple[str, str, str | None]] = [("double", "predictedValue", None)]
    if isinstance(task, TwoClasses):
        gives = [("double", "probability", task.positive)]
    elif isinstance(task, ManyClasses):
        gives = [("string", "predictedValue", None), *(("double", "probability", c) for c in task.classes)]
    fields = [
        tag("OutputField", name=name, **typed(type), feature=feature, value=value)
        for name, (type, feature, value) in zip(names, gives, strict=False)
    ]
    if eligible and model.population:
        note = scope.write(when(eligible, None, legible(f"Not eligible: {model.population.formula}")))
        fields.append(tag("OutputField", note, name=names[-1], **typed("string"), feature="transformedValue"))
    return tag("Output", lines(*fields))


def _dictionary(model: Model, fields: Mapping[Column, str], target: str) -> str:
    gaps = [tag("Value", value=word, property="missing") for word in _NO_NUMBERS]
    declared = [
        tag("DataField", *gaps * column.numeric, name=name, **typed(DATA_TYPES[column.type]))
        for column, name in fields.items()
    ]
    classes = [tag("Value", value=name) for name in model.task.classes]
    declared.append(tag("DataField", *classes, name=target, **typed("string" if classes else "double")))
    return tag("DataDictionary", lines(*declared), numberOfFields=str(len(declared)))
