"""Checking a model from outside, before any of it runs.

The tree kernel checks no bounds, and nested expressions can make SQL of any size, so those are looked at
first. NumPy and DuckDB check the rest themselves, on a trial row.
"""

from collections.abc import Iterator

import numpy as np

from dm_lib.core.expr import Bands, Call, Const, Expr, If, Lookup, Ref, Sum, to_sql
from dm_lib.model.families.linear import Additive, Steps
from dm_lib.model.families.rules import Condition, Multiway, Node
from dm_lib.model.families.trees import Trees
from dm_lib.model.model import Model
from dm_lib.model.predictor import Chained, Mapped, Narrowed, PerClass, Predictor, Weighted

_MOST_TERMS = 20_000_000
_TREE_TYPES = ("<u4", "<u4", "<f8", "|b1", "<u4", "<u4")


def check(model: Model) -> None:
    """Raise a ValueError unless the model is safe to run."""
    exprs = [output.expr for transform in model.recipe.transforms for output in transform.outputs]
    exprs += [model.population.test] if model.population else []
    _require(sum(map(_terms, exprs)) <= _MOST_TERMS, "its preparation is too large")
    _require(bool(model.recipe.inputs), "it has no inputs")
    _check(model.predictor, len(model.recipe.origins))


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _terms(expr: Expr) -> int:
    """The size of the expression as SQL, which repeats some arguments."""
    match expr:
        case Ref() | Const():
            return 1
        case Call(function, args):
            outline = to_sql(Call(function, tuple(Ref(f"<{n}>") for n in range(len(args)))), str)
            return 1 + sum(outline.count(f"<{n}>") * _terms(arg) for n, arg in enumerate(args))
        case If(test, then, otherwise):
            return _terms(test) + _terms(then) + _terms(otherwise)
        case Lookup(arg, keys, values):
            _require(len(keys) == len(values), "a lookup is uneven")
            return _terms(arg) + len(keys)
        case Bands(arg, _, values):
            return _terms(arg) * max(1, len(values))
        case Sum(_, _, terms):
            return 1 + sum(map(_terms, terms))


def _check(predictor: Predictor, width: int) -> None:
    """Also the parts that a trial row might not reach."""
    match predictor:
        case PerClass(parts) | Weighted(parts):
            for part in parts:
                _check(part, width)
        case Mapped(part):
            _check(part, width)
        case Narrowed(part, features):
            _check(part, len(features))
        case Chained(first, second):
            _check(first, width)
            _check(second, width + first.margin(np.zeros((1, width))).size)
        case Trees():
            _check_trees(predictor, width)
        case Additive(_, terms):
            steps = (term for term in terms if isinstance(term, Steps))
            _require(all(len(each.values) == len(each.edges) + 1 for each in steps), "a band has no value")
        case Multiway(root):
            read = (each.feature for each in _conditions(root, len(root.value)))
            _require(
                all(0 <= feature < width for feature in read), "a tree reads a feature that is not there"
            )


def _conditions(node: Node, outputs: int) -> Iterator[Condition]:
    _require(len(node.value) == outputs, "a tree is uneven")
    _require(all(child.any_of for child in node.children[:-1]), "a branch has no condition")
    yield from node.any_of
    for child in node.children:
        yield from _conditions(child, outputs)


def _check_trees(trees: Trees, width: int) -> None:
    arrays = (trees.sizes, trees.feature, trees.threshold, trees.null_left, trees.left, trees.right)
    _require(tuple(array.type for array in arrays) == _TREE_TYPES, "a tree has numbers of the wrong type")
    sizes, feature, *others = (array.values for array in arrays)
    nodes, value = int(sizes.sum()), trees.value.values
    even = all(array.shape == (nodes,) for array in (feature, *others)) and value.shape[:1] == (nodes,)
    _require(even and sizes.ndim == 1 and value.ndim <= 2 and sizes.min() > 0, "a tree is uneven")
    _require(feature.max() < width, "a tree reads a feature that is not there")
    size = np.repeat(sizes, sizes)
    place = np.arange(nodes) - np.repeat(np.cumsum(sizes, dtype=np.int64) - sizes, sizes)
    for child in others[-2:]:
        _require(np.all((place <= child) & (child < size)), "a tree points outside itself")
