"""Which models are beyond SQL, or beyond a practical query."""

import math

import numpy as np

from dm_lib.core.words import series
from dm_lib.export.sql.dialects import COMPACT_TERMS, DIALECTS, Dialect
from dm_lib.model.families.linear import Additive, Linear
from dm_lib.model.families.rules import Beliefs, Multiway, Node, RuleList
from dm_lib.model.families.scaled import Kernel, Neighbours, Network
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import Family, Predictor, families


def terms(predictor: Predictor) -> int:
    """How many splits, conditions and weights its query has, at most."""
    return sum(map(_terms, families(predictor)))


def is_compact(predictor: Predictor) -> bool:
    return terms(predictor) <= COMPACT_TERMS and not _looks_up(predictor)


def obstacle(predictor: Predictor, label: str, dialect: Dialect) -> str | None:
    """Why the model that is called `label` cannot be a query in this dialect, if so. A compact one can."""
    if _looks_up(predictor):
        return f"“{label}” looks up nearest neighbours among its training rows, which a query cannot do."
    if (size := terms(predictor)) <= dialect.most_terms:
        return None
    able = [other.label for other in DIALECTS.values() if size <= other.most_terms]
    return (
        f"“{label}” has {size:,} splits and weights, and a practical query for {dialect.label} has at most "
        f"{dialect.most_terms:,}." + f" {series(able)} can take it." * bool(able)
    )


def _looks_up(predictor: Predictor) -> bool:
    return any(isinstance(family, Neighbours) for family in families(predictor))


def _terms(family: Family) -> int:
    match family:
        case Linear(_, weights):
            return len(weights)
        case Additive(_, effects):
            return sum(len(effect.values) for effect in effects)
        case Trees():
            splits = np.count_nonzero(family.left.values != family.right.values)
            return int(splits) * math.prod(family.value.shape[1:])
        case Multiway(root):
            return _conditions(root) * len(root.value)
        case RuleList(rules, otherwise):
            return sum(len(rule.all_of) for rule in rules) * len(otherwise)
        case Beliefs(evidence):
            return sum(4 * len(each.belief) for each in evidence)
        case Network(_, layers):
            return sum(math.prod(layer.weights.shape) for layer in layers)
        case Kernel(_, points) | Neighbours(_, points):
            return math.prod(points.shape)


def _conditions(node: Node) -> int:
    return len(node.any_of) + sum(map(_conditions, node.children))
