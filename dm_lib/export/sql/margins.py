"""A predictor's margins as columns: one, or one for each of many classes."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from dm_lib.export.sql.steps import Steps, case
from dm_lib.export.sql.trees import binary_tree, condition, multiway_tree, rule_list
from dm_lib.export.sql.values import Value
from dm_lib.model.arrays import bounded
from dm_lib.model.families import linear
from dm_lib.model.families.linear import Additive, Curve, Linear
from dm_lib.model.families.rules import Beliefs, Multiway, RuleList
from dm_lib.model.families.scaled import Kernel, Layer, Neighbours, Network, Scale
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import Chained, Mapped, Narrowed, PerClass, Predictor, Weighted

_TERMS_IN_A_SUM, _CHARACTERS_IN_A_SUM = 25, 20_000
_STEEPEST = 700.0  # PostgreSQL raises an error when exp() overflows or underflows
_FAINTEST = -300.0  # for an exponent whose result is multiplied again


class Margins:
    def __init__(self, steps: Steps) -> None:
        self._steps, self._number = steps, steps.dialect.number

    def of(self, predictor: Predictor, x: Sequence[Value]) -> list[str]:
        define, steps = self._steps.define, self._steps
        match predictor:
            case PerClass(parts):
                return [margin for part in parts for margin in self.of(part, x)]
            case Weighted(parts, weights, offsets):
                return self.weighted("blend", [self.of(part, x) for part in parts], weights, offsets)
            case Mapped(part, function, limit):
                return self._mapped(self.of(part, x), function, limit)
            case Narrowed(part, features):
                return self.of(part, [x[place] for place in features])
            case Chained(first, second):
                return self.of(second, [*x, *(Value(m, "number", gaps=False) for m in self.of(first, x))])
            case Linear(intercept, weights, fill):
                return [self._dot("linear", weights, [*map(self._filled, x, fill)], intercept)]
            case Additive(intercept, terms):
                effects = (self._effect(term, x[term.feature]) for term in terms)
                return [self._sum("additive", [self._number(intercept), *effects])]
            case Trees():
                return self._trees(predictor, x)
            case Multiway(root):
                return [define("tree", multiway_tree(steps, root, n, x)) for n in range(len(root.value))]
            case RuleList(_, otherwise):
                return [define("rules", rule_list(steps, predictor, n, x)) for n in range(len(otherwise))]
            case Beliefs():
                return self._beliefs(predictor, x)
            case Network(scale, layers):
                signal = self._scaled(scale, x)
                for layer in layers[:-1]:
                    signal = [define("unit", self._held(each, 0.0)) for each in self._layer(layer, signal)]
                return self._layer(layers[-1], signal)
            case Kernel():
                return self._layer(predictor.output, self._bumps(predictor, x))
            case Neighbours():
                raise ValueError("nearest neighbours have no SQL")

    def weighted(
        self, hint: str, parts: Sequence[Sequence[str]], weights: Sequence[float], offsets: Sequence[float]
    ) -> list[str]:
        """A part or an offset of one number serves every class."""
        width = max(len(offsets), *map(len, parts))
        return [
            self._dot(hint, weights, [part[n % len(part)] for part in parts], offsets[n % len(offsets)])
            for n in range(width)
        ]

    def probabilities(self, margins: Sequence[str]) -> list[str]:
        define = self._steps.define
        if len(margins) == 1:
            return [define("probability", f"1 / (1 + exp(-{self._held(margins[0], -_STEEPEST, _STEEPEST)}))")]
        top = self.highest(margins)
        raised = [define("odds", f"exp({self._held(f'{each} - {top}', _FAINTEST)})") for each in margins]
        total = self._sum("all odds", raised)
        return [define("probability", f"{each} / {total}") for each in raised]

    def highest(self, columns: Sequence[str]) -> str:
        return self._steps.define("highest", self._call("max", *columns))

    def _mapped(self, inner: Sequence[str], function: str, limit: float) -> list[str]:
        define, floor = self._steps.define, self._number(limit)
        if function == "probability":
            return self.probabilities(inner)
        if function == "exp":
            return [define("amount", f"exp({self._held(each, _FAINTEST, limit)})") for each in inner]
        odds = [f"{each} + {floor}" for each in inner]
        if len(inner) == 1:
            odds = [f"({odds[0]}) / ({self._held(f'1 - {inner[0]}', 0.0)} + {floor})"]
        return [define("log odds", self._call("ln", define("odds", each))) for each in odds]

    def _trees(self, ensemble: Trees, x: Sequence[Value]) -> list[str]:
        trees = ensemble.trees
        gap = " " if len(trees) > 1 else "\n      "
        cases = (
            [
                binary_tree(self._steps, tree, leaves, x, gap)
                for leaves in np.atleast_2d(tree.value.T).tolist()
            ]
            for tree in trees
        )
        return [self._sum("trees", each) for each in zip(*cases, strict=True)]

    def _filled(self, x: Value, fill: float) -> str:
        if x.flag:
            return x.sql
        largest = float(bounded(np.array(math.inf)))
        sql = case([(f"{x.sql} IS NULL", self._number(fill))] * x.gaps, self._held(x.sql, -largest, largest))
        return self._steps.define(_stem(x, "filled"), sql)

    def _effect(self, term: Curve | linear.Steps, x: Value) -> str:
        number = self._number
        if x.flag:
            off, on = map(number, term.of(np.array([0.0, 1.0])).tolist())
            return case([(f"{x.sql} = 1", on)], off)
        branches = [(f"{x.sql} IS NULL", number(term.missing))] * x.gaps
        if isinstance(term, Curve):
            branches.append((f"{x.sql} <= {number(term.knots[0])}", number(term.values[0])))
            for (start, low), (end, high) in pairwise(zip(term.knots, term.values, strict=True)):
                slope = (high - low) / (end - start) if end > start else 0.0
                line = f"{number(low)} + {number(slope)} * ({x.sql} - {number(start)})"
                branches.append((f"{x.sql} < {number(end)}", line))
        else:
            bands = zip(term.edges, term.values, strict=False)
            branches += [(condition(self._steps, x, None, edge, False), number(v)) for edge, v in bands]
        return self._steps.define(_stem(x, "effect"), case(branches, number(term.values[-1])))

    def _beliefs(self, beliefs: Beliefs, x: Sequence[Value]) -> list[str]:
        """Accruing as a + b − ab multiplies what is left of 1."""

        def left(side: str, place: int) -> str:
            factors = []
            for rule in beliefs.rules:
                fails, holds = (self._number(1 - getattr(rule, n)[place]) for n in (f"else_{side}", side))
                feature = x[rule.feature].sql
                factors.append(case([(f"{feature} = 0", fails), (f"{feature} <> 0", holds)], "1"))
            return self._sum(f"lack of {side}", factors, "*")

        classes = range(len(beliefs.rules[0].belief))
        balances = [
            self._steps.define("balance", f"{left('disbelief', n)} - {left('belief', n)}") for n in classes
        ]
        return [self._dot("balance", (-1, 1), balances)] if len(balances) == 2 else balances

    def _scaled(self, scale: Scale, x: Sequence[Value]) -> list[str]:
        number, scaled = self._number, []
        limits = (each.values.tolist() for each in (scale.low, scale.high, scale.centre, scale.factor))
        for value, low, high, centre, factor in zip(x, *limits, strict=True):
            sql = f"({self._held(value.sql, low, high)} - {number(centre)}) * {number(factor)}"
            sql = case([(f"{value.sql} IS NULL", number(0.0))] * value.gaps, sql)
            scaled.append(self._steps.define(_stem(value, "scaled"), sql))
        return scaled

    def _layer(self, layer: Layer, inputs: Sequence[str]) -> list[str]:
        weights, bias = np.atleast_2d(layer.weights.values.T).tolist(), layer.bias.values.ravel().tolist()
        return [self._dot("layer", row, inputs, offset) for row, offset in zip(weights, bias, strict=True)]

    def _bumps(self, kernel: Kernel, x: Sequence[Value]) -> list[str]:
        """The squared distance is expanded, so that the row's own square is worked out once."""
        scaled, gamma, bumps = self._scaled(kernel.scale, x), kernel.gamma, []
        square = self._sum("square", [f"{each} * {each}" for each in scaled])
        for centre in kernel.centres.values.astype(float):
            weights = [-gamma, *(2 * gamma * centre).tolist()]
            terms = self._terms(weights, [square, *scaled], -gamma * float(centre @ centre))
            exponent = " + ".join(f"({' + '.join(group)})" for group in _groups(terms))
            bumps.append(self._steps.define("bump", f"exp({self._held(exponent, _FAINTEST)})"))
        return bumps

    def _dot(self, hint: str, weights: Sequence[float], columns: Sequence[str], constant: float = 0.0) -> str:
        return self._sum(hint, self._terms(weights, columns, constant))

    def _terms(self, weights: Iterable[float], columns: Sequence[str], constant: float) -> list[str]:
        """Without those whose weight is nothing, or too slight for PostgreSQL to multiply."""
        pairs = ((w, column) for w, column in zip(weights, columns, strict=True) if abs(w) > 1e-150)
        terms = [column if w == 1 else f"{self._number(w)} * {column}" for w, column in pairs]
        return [self._number(constant), *terms] if constant or not terms else terms

    def _sum(self, hint: str, terms: Sequence[str], sign: str = "+") -> str:
        """In short groups, each a column: engines limit an expression's depth, and plan a long one slowly."""
        columns = [self._steps.define(hint, f"\n      {sign} ".join(group)) for group in _groups(terms)]
        return columns[0] if len(columns) == 1 else self._sum(hint, columns, sign)

    def _held(self, sql: str, low: float, high: float = math.inf) -> str:
        sql = self._call("max", sql, self._number(low)) if math.isfinite(low) else sql
        return self._call("min", sql, self._number(high)) if math.isfinite(high) else sql

    def _call(self, function: str, *args: str) -> str:
        return self._steps.dialect.functions[function].format(", ".join(args))


def _groups(terms: Sequence[str]) -> list[Sequence[str]]:
    size = min(_TERMS_IN_A_SUM, 1 + _CHARACTERS_IN_A_SUM * len(terms) // sum(map(len, terms)))
    return [terms[start : start + size] for start in range(0, len(terms), size)]


def _stem(x: Value, word: str) -> str:
    return f"{x.sql.rpartition('_')[0]} {word}"
