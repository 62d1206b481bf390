"""A predictor as a chain of PMML models.

Each plain family becomes a model with one output, or one such model for each of many classes. What combines
them becomes terms over those outputs, which the next model to need them derives for itself.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

import numpy as np

from dm_lib.export.markup import trees
from dm_lib.export.markup.elements import NoEquivalentError, Scalar, lines, tag
from dm_lib.export.markup.numbers import banded, extreme, math
from dm_lib.export.markup.terms import (
    Names,
    Scope,
    Term,
    coalesce,
    missing,
    ref,
    shared,
    term,
    total,
    typed,
    when,
)
from dm_lib.model.arrays import bounded
from dm_lib.model.families.linear import Additive, Curve, Linear, Steps
from dm_lib.model.families.rules import Beliefs, Multiway, RuleList
from dm_lib.model.families.scaled import Kernel, Neighbours, Network
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import Chained, Mapped, Narrowed, PerClass, Predictor, Weighted

MOST_NODES = 12_000_000

_BOUND = float(bounded(np.array(np.inf)))
_UNSUITED = {Network: "a neural network", Kernel: "a kernel model", Neighbours: "nearest neighbours"}

Terms = Sequence[Term]


def model(
    element: str, scope: Scope, *body: str, output: str = "", target: str | None = None, **attributes: Scalar
) -> str:
    """Call this after the body is written, which shows the scope what the model reads."""
    fields = [tag("MiningField", name=target, usageType="target")] * (target is not None)
    schema = tag("MiningSchema", *fields, *(tag("MiningField", name=name) for name in scope.read))
    parts = lines(schema, output, scope.transformations, *body)
    return tag(element, parts, **({"functionName": "regression"} | attributes))


def segmentation(method: str, models: Iterable[str]) -> str:
    segments = (tag("Segment", trees.TRUE, each, id=str(n)) for n, each in enumerate(models, 1))
    return tag("Segmentation", lines(*segments), multipleModelMethod=method)


def table(
    scope: Scope, intercept: float, weighted: Iterable[tuple[float, Term]], category: str | None = None
) -> str:
    terms = (tag("NumericPredictor", name=scope.name(x), coefficient=weight) for weight, x in weighted)
    return tag("RegressionTable", *terms, intercept=intercept, targetCategory=category)


class Chain:
    def __init__(self, names: Names, spare: Term) -> None:
        """A model that needs no field reads `spare`, since PMML has each read one."""
        self._names, self._spare, self._nodes = names, spare, 0
        self.models: list[str] = []

    def margins(self, predictor: Predictor, features: Terms) -> list[Term]:
        """One margin, or one for each of many classes."""
        match predictor:
            case PerClass(parts):
                return [margin for part in parts for margin in self.margins(part, features)]
            case Weighted(parts, weights, offsets):
                weighed = [
                    [m * w for m in self.margins(part, features)]
                    for part, w in zip(parts, weights, strict=True)
                ]
                return [
                    total(each) + offsets[n % len(offsets)]
                    for n, each in enumerate(zip(*weighed, strict=True))
                ]
            case Mapped(part):
                return _mapped(predictor, [shared(margin) for margin in self.margins(part, features)])
            case Narrowed(part, places):
                return self.margins(part, [features[place] for place in places])
            case Chained(first, second):
                return self.margins(second, [*features, *self.margins(first, features)])
            case Linear(intercept, weights, fill):
                held = (
                    extreme("max", extreme("min", coalesce(x, gap), _BOUND), -_BOUND)
                    for x, gap in zip(features, fill, strict=True)
                )
                return [self._sum(intercept, [(w, x) for w, x in zip(weights, held, strict=True) if w])]
            case Additive():
                return [self._additive(predictor, features)]
            case Trees():
                return self._ensembles(predictor, features)
            case Multiway(root):
                return [
                    self._trees([partial(trees.multiway, root, n)], features) for n in range(len(root.value))
                ]
            case RuleList(_, otherwise):
                return [
                    self._trees([partial(trees.rule_list, predictor, n)], features)
                    for n in range(len(otherwise))
                ]
            case Beliefs():
                return _balances(predictor, features)
            case Network() | Kernel() | Neighbours():
                raise NoEquivalentError(_UNSUITED[type(predictor)])

    def _add(self, element: str, scope: Scope, body: str, **attributes: Scalar) -> Term:
        name = self._names.new(f"margin {len(self.models) + 1}")
        field = tag(
            "OutputField", name=name, **typed("double"), feature="predictedValue", isFinalResult=False
        )
        if not scope.read:
            scope.name(self._spare)
        self.models.append(
            model(element, scope, body, output=tag("Output", field), target=None, **attributes)
        )
        return ref(name, gaps=False)

    def _sum(self, intercept: float, weighted: Iterable[tuple[float, Term]]) -> Term:
        scope = Scope(self._names)
        return self._add("RegressionModel", scope, table(scope, intercept, weighted))

    def _additive(self, additive: Additive, features: Terms) -> Term:
        bands = [each for each in additive.terms if isinstance(each, Steps)]
        if not bands or len(bands) < len(additive.terms):
            return self._sum(
                additive.intercept, [(1.0, _shape(t, features[t.feature])) for t in additive.terms]
            )
        scope = Scope(self._names)
        points = (trees.characteristic(each, lambda place: scope.name(features[place])) for each in bands)
        body = tag("Characteristics", lines(*points))
        return self._add("Scorecard", scope, body, initialScore=additive.intercept, useReasonCodes=False)

    def _ensembles(self, whole: Trees, features: Terms) -> list[Term]:
        parted = [trees.per_output(tree) for tree in whole.trees]
        self._nodes += sum(trees.size(tree) for each in parted for tree in each)
        if self._nodes > MOST_NODES:
            raise NoEquivalentError(f"over {MOST_NODES:,} tree nodes, which is the limit")
        writers = ([partial(trees.binary, tree) for tree in each] for each in zip(*parted, strict=True))
        return [self._trees(each, features) for each in writers]

    def _trees(self, writers: Sequence[Callable[[trees.Field], str]], features: Terms) -> Term:
        scope = Scope(self._names)
        if len(writers) == 1:
            return self._add("TreeModel", scope, writers[0](lambda place: scope.name(features[place])))

        def tree(write: Callable[[trees.Field], str]) -> str:
            own = Scope(self._names)
            nodes = write(lambda place: own.name(ref(scope.name(features[place]))))
            if not own.read:
                own.name(ref(scope.name(self._spare)))
            return model("TreeModel", own, nodes)

        return self._add("MiningModel", scope, segmentation("sum", map(tree, writers)))


def _shape(shape: Curve | Steps, x: Term) -> Term:
    if isinstance(shape, Steps):
        return coalesce(banded(x, shape.edges, shape.values, "openClosed"), shape.missing)
    if len(shape.knots) < 2:
        return when(missing(x), shape.missing, shape.values[0])
    points = (tag("LinearNorm", orig=a, norm=b) for a, b in zip(shape.knots, shape.values, strict=True))
    ends = {"outliers": "asExtremeValues", "mapMissingTo": shape.missing}
    return Term("double", False, "NormContinuous", {"field": x, **ends}, tuple(points))  # type: ignore[dict-item]


def _mapped(mapped: Mapped, inner: Terms) -> list[Term]:
    """As `Mapped.of` has it."""
    limit, first = mapped.limit, inner[0]
    if mapped.function == "exp":
        return [math("exp", extreme("min", x, limit)) for x in inner]
    if mapped.function == "log odds":
        if len(inner) > 1:
            return [math("ln", x + limit) for x in inner]
        return [math("ln", (first + limit) / (extreme("max", term(1) - first, 0) + limit))]
    if len(inner) == 1:
        return [term(1) / (math("exp", extreme("min", first * -1, 700)) + 1)]
    top = shared(math("max", *inner))
    raised = [shared(math("exp", x - top)) for x in inner]
    whole = shared(total(raised))
    return [x / whole for x in raised]


def _balances(beliefs: Beliefs, features: Terms) -> list[Term]:
    """Accruing as a + b − ab leaves one less the product of what each rule leaves open."""

    def unsettled(place: int, side: str) -> Term:
        left = []
        for rule in beliefs.rules:
            held, failed = (getattr(rule, name)[place] for name in (side, f"else_{side}"))
            x = shared(features[rule.feature])
            left.append(when(missing(x), 1, when(x.equals(0), 1 - failed, 1 - held)))
        return reduce(Term.__mul__, left)

    balances = [
        unsettled(n, "disbelief") - unsettled(n, "belief") for n in range(len(beliefs.rules[0].belief))
    ]
    return [balances[1] - balances[0]] if len(balances) == 2 else balances
