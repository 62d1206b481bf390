"""Exact inference for many rows at once: each row's likelihood, and the chances of its unknown values.

Known values index the conditional tables. The other variables are summed out one at a time (bucket
elimination), and a pass back down the buckets gives each one's distribution.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Parents = tuple[tuple[int, ...], ...]
Clique = tuple[int, ...]

_ROWS = 16_384
_CELLS = 2_000_000


@dataclass(frozen=True)
class Inferred:
    """`states` and `chances` have a row for each variable: its known or likeliest state, and how likely."""

    log_likelihood: np.ndarray
    states: np.ndarray
    chances: np.ndarray


def elimination(parents: Parents, sizes: Sequence[int], hidden: Iterable[int]) -> list[Clique]:
    """The hidden variables in a cheap order for summing out, each followed by those still tied to it."""
    ties = {variable: {variable} for variable in hidden}
    for child, own in enumerate(parents):
        for variable in (family := ties.keys() & {child, *own}):
            ties[variable] |= family
    cells = {variable: math.prod(sizes[v] for v in tied) for variable, tied in ties.items()}
    cliques = {}
    while ties:
        first = min(ties, key=cells.__getitem__)
        cliques[first] = tied = ties.pop(first)
        for other in tied - {first}:
            ties[other] = (ties[other] | tied) - {first}
            cells[other] = math.prod(sizes[v] for v in ties[other])
    order = list(cliques)
    return [tuple(sorted(tied, key=order.index)) for tied in cliques.values()]


def infer(parents: Parents, tables: Sequence[np.ndarray], codes: np.ndarray) -> Inferred:
    """A variable's table has an axis for each parent, then its own."""
    found = Inferred(np.zeros(codes.shape[1]), codes.copy(), np.ones(codes.shape, np.float32))
    for rows, cliques in _groups(parents, [table.shape[-1] for table in tables], codes):
        found.log_likelihood[rows], chances = _solve(parents, tables, codes[:, rows], cliques)
        for variable, own in chances.items():
            found.states[variable, rows], found.chances[variable, rows] = own.argmax(axis=0), own.max(axis=0)
    return found


def distributions(
    parents: Parents, tables: Sequence[np.ndarray], known: Mapping[int, int]
) -> list[np.ndarray]:
    """The chances of each variable's states, given the states of some."""
    codes = np.array([[known.get(variable, -1)] for variable in range(len(tables))])
    cliques = elimination(parents, [table.shape[-1] for table in tables], range(len(tables)))
    return [own[:, 0] for _, own in sorted(_solve(parents, tables, codes, cliques)[1].items())]


def _groups(
    parents: Parents, sizes: Sequence[int], codes: np.ndarray
) -> Iterator[tuple[np.ndarray, list[Clique]]]:
    """Rows with similar gaps go together, so that few variables are hidden in any of them."""
    order = np.lexsort(np.packbits(codes < 0, axis=0))
    for start in range(0, len(order), _ROWS):
        rows = order[start : start + _ROWS]
        cliques = elimination(parents, sizes, np.flatnonzero((codes[:, rows] < 0).any(axis=1)).tolist())
        cells = sum(math.prod(sizes[v] for v in clique) for clique in cliques)
        for piece in np.array_split(rows, min(len(rows), 1 + cells * len(rows) // _CELLS)):
            yield piece, cliques


def _solve(
    parents: Parents, tables: Sequence[np.ndarray], codes: np.ndarray, cliques: Sequence[Clique]
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Every array has an axis for each variable of its clique, then one for the rows."""
    scopes, total = {clique[0]: clique for clique in cliques}, np.zeros(codes.shape[1])
    rank = {variable: place for place, variable in enumerate(scopes)}
    beliefs = {}
    for variable, scope in scopes.items():
        allowed = (codes[variable] < 0) | (codes[variable] == np.arange(tables[variable].shape[-1])[:, None])
        beliefs[variable] = _spread(allowed, [variable], scope)

    def absorb(factor: np.ndarray, scope: Sequence[int]) -> None:
        beliefs[scope[0]] = beliefs[scope[0]] * _spread(factor, scope, scopes[scope[0]])

    for child, table in enumerate(tables):
        family = (*parents[child], child)
        hidden, known = (
            sorted(rank.keys() & family, key=rank.__getitem__),
            [v for v in family if v not in rank],
        )
        table = table.transpose([family.index(variable) for variable in (*hidden, *known)])
        factor = table[(..., *(codes[variable] for variable in known))] if known else table[..., None]
        if hidden:
            absorb(factor, hidden)
        else:
            total += np.log(factor)
    for variable, scope in scopes.items():
        message = beliefs[variable].sum(axis=0)
        beliefs[variable] = beliefs[variable] / np.where(message > 0, message, 1)
        scale = message.reshape(-1, len(total)).sum(axis=0)
        total += np.log(scale)
        if len(scope) > 1:
            absorb(message / scale, scope[1:])
    for variable, scope in reversed(scopes.items()):
        if len(scope) > 1:
            apart = tuple(axis for axis, other in enumerate(scopes[scope[1]]) if other not in scope)
            beliefs[variable] *= beliefs[scope[1]].sum(axis=apart)
    return total, {v: belief.sum(axis=tuple(range(1, belief.ndim - 1))) for v, belief in beliefs.items()}


def _spread(factor: np.ndarray, own: Sequence[int], scope: Clique) -> np.ndarray:
    return np.expand_dims(factor, tuple(axis for axis, variable in enumerate(scope) if variable not in own))
