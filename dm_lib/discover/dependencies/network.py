"""The stored network, and how well it describes rows that it was not learned from."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.core.table import Relation, Table
from dm_lib.core.words import count as counted
from dm_lib.discover.dependencies.counting import count, entropy, information
from dm_lib.discover.dependencies.inference import Inferred, Parents, infer
from dm_lib.discover.dependencies.settings import MOST_COLUMNS, MOST_LEVELS, NetworkSearch, NetworkSetup
from dm_lib.discover.dependencies.structure import learn_structure
from dm_lib.discover.states import Variable, encode, fit_variables, held_out, training
from dm_lib.model.arrays import Array

FEWEST_ROWS = 20
BIT = math.log(2)

_SEARCH_ROWS = 50_000
_GUESSED_ROWS = 5_000
_TAILS = (0.02, 0.1, 0.3)


class Node(Struct, frozen=True):
    """`counts` has an axis for each parent, then one for the variable. `totals` ignores the parents."""

    variable: Variable
    parents: tuple[int, ...]
    counts: Array
    totals: tuple[int, ...]

    @property
    def shares(self) -> np.ndarray:
        return np.asarray((np.array(self.totals) + 0.5) / (sum(self.totals) + len(self.totals) / 2))

    @property
    def table(self) -> np.ndarray:
        """The conditional probabilities. One imagined row, spread like the rest, keeps each above zero."""
        counts = self.counts.values
        return np.asarray((counts + self.shares) / (counts.sum(axis=-1, keepdims=True) + 1))


class Link(Struct, frozen=True):
    """`bits` is what the parent says about the child beyond its other parents, and `strength` is that as a
    share of the child's entropy. `mutual` is the two's mutual information, in bits."""

    parent: int
    child: int
    strength: float
    bits: float
    mutual: float


class Network(Struct, frozen=True):
    nodes: tuple[Node, ...]

    @property
    def variables(self) -> list[Variable]:
        return [node.variable for node in self.nodes]

    @property
    def names(self) -> list[str]:
        return [node.variable.name for node in self.nodes]

    @property
    def parents(self) -> Parents:
        return tuple(node.parents for node in self.nodes)

    @property
    def tables(self) -> list[np.ndarray]:
        return [node.table for node in self.nodes]

    def infer(self, codes: np.ndarray, hiding: int | None = None) -> Inferred:
        if hiding is not None:
            codes = codes.copy()
            codes[hiding] = -1
        return infer(self.parents, self.tables, codes)

    def independent(self, codes: np.ndarray) -> np.ndarray:
        """Each row's log-likelihood if no column depended on another."""
        total = np.zeros(codes.shape[1])
        for node, own in zip(self.nodes, codes, strict=True):
            total += np.append(np.log(node.shares), 0)[own]
        return total


class Guessed(Struct, frozen=True):
    """Of `rows` with a value, how many the other columns got right, and how many its commonest state did."""

    rows: int
    right: int
    commonest: int

    @property
    def rate(self) -> float:
        return self.right / self.rows


class Fitted(Struct, frozen=True, kw_only=True):
    """Mean log-likelihoods in bits a row, and the standard error of their difference.

    `below` counts the rows whose own difference is under each of the assessment's `bars`.
    """

    rows: int
    network: float
    independent: float
    error: float
    below: tuple[int, ...]

    @property
    def gain(self) -> float:
        return self.network - self.independent


class NetworkAssessment(Struct, frozen=True, kw_only=True):
    links: tuple[Link, ...]  # strongest first
    bars: tuple[float, ...]
    training: Fitted
    held: Fitted
    promised: Fitted  # on the held-out rows without the column to predict, which new rows may lack
    guessed: tuple[Guessed, ...]


class Columns(Struct, frozen=True):
    """Each column's states, and how many of `rows` have no value in it."""

    rows: int
    variables: tuple[Variable, ...]
    missing: tuple[int, ...]


def describe_columns(db: Db, rows: Table, setup: NetworkSetup) -> Columns:
    variables = _variables(db, rows, training(rows, NetworkSearch().holdout), setup)
    missing = (encode(db, rows, variables) < 0).sum(axis=1)
    return Columns(rows.rows, tuple(variables), tuple(missing.tolist()))


def _variables(db: Db, rows: Table, learning: Relation, setup: NetworkSetup) -> list[Variable]:
    names = dict.fromkeys([*setup.columns, *filter(None, [setup.predict])])
    if len(names) > MOST_COLUMNS:
        raise UserError(
            f"A network takes up to {MOST_COLUMNS} columns, and {len(names):,} are chosen. Drop some."
        )
    if rows.rows < FEWEST_ROWS:
        raise UserError(
            f"A network needs {FEWEST_ROWS} rows or more, and has {counted(rows.rows, 'row')}. Add rows."
        )
    fitted = fit_variables(db, learning, names, setup.ranges, MOST_LEVELS)
    variables = [variable for variable in fitted if len(variable.states) > 1]
    if setup.predict and setup.predict not in [variable.name for variable in variables]:
        raise UserError(
            f"“{setup.predict}” does not vary, so there is nothing to predict. Choose another column."
        )
    if len(variables) < 2:
        raise UserError("A network needs two columns or more whose values vary. Choose more columns.")
    return variables


def fit_network(
    db: Db, rows: Table, setup: NetworkSetup, search: NetworkSearch, progress: Progress
) -> tuple[Network, NetworkAssessment]:
    progress(0, "Cutting columns into states")
    variables = _variables(db, rows, training(rows, search.holdout), setup)
    codes, held = encode(db, rows, variables), held_out(rows.rows, search.holdout)
    learning, testing = codes.compress(~held, axis=1), codes.compress(held, axis=1)
    sizes, sample = [len(variable.states) for variable in variables], _sample(learning, _SEARCH_ROWS)
    parents = learn_structure(sample, sizes, search.parents, part(progress, 0.1, 0.7))
    network = Network(
        tuple(
            Node(
                variables[child],
                own,
                Array.of(count(learning, sizes, (*own, child)), "<u4"),
                tuple(count(learning, sizes, [child]).tolist()),
            )
            for child, own in enumerate(parents)
        )
    )
    progress(0.8, "Checking the network on held-out rows")
    gains = network.infer(sample).log_likelihood - network.independent(sample)
    bars = tuple((np.quantile(gains, _TAILS) / BIT - 1e-9).tolist())
    promised, guessed = tried(network, testing, bars, setup.predict)
    return network, NetworkAssessment(
        links=tuple(sorted(_links(network), key=lambda link: -link.strength)),
        bars=bars,
        training=_fitted(network, sample, bars),
        held=_fitted(network, testing, bars),
        promised=promised,
        guessed=guessed,
    )


def _sample(codes: np.ndarray, most: int) -> np.ndarray:
    return codes.take(np.sort(np.random.default_rng(0).permutation(codes.shape[1])[:most]), axis=1)


def _links(network: Network) -> list[Link]:
    links = []
    for child, node in enumerate(network.nodes):
        counts, axes = node.counts.values, set(range(len(node.parents)))
        for axis, parent in enumerate(node.parents):
            added = max(0.0, information(counts) - information(counts.sum(axis=axis)))
            mutual = information(counts.sum(axis=tuple(axes - {axis})))
            whole = entropy(counts.sum(axis=tuple(axes)))
            links.append(Link(parent, child, round(added / whole, 9), added / BIT, mutual / BIT))
    return links


def tried(
    network: Network, codes: np.ndarray, bars: Sequence[float], predict: str | None
) -> tuple[Fitted, tuple[Guessed, ...]]:
    """The fit to some rows, and how well each variable is guessed, with no help from the column to predict."""
    hidden = np.array([name == predict for name in network.names])[:, None]
    sample = _sample(codes, _GUESSED_ROWS)
    guessed = (_guessed(network, np.where(hidden, -1, sample), v, truth) for v, truth in enumerate(sample))
    return _fitted(network, np.where(hidden, -1, codes), bars), tuple(guessed)


def _fitted(network: Network, codes: np.ndarray, bars: Sequence[float]) -> Fitted:
    ours, alone = network.infer(codes).log_likelihood / BIT, network.independent(codes) / BIT
    return Fitted(
        rows=len(ours),
        network=float(ours.mean()),
        independent=float(alone.mean()),
        error=float((ours - alone).std() / math.sqrt(max(1, len(ours) - 1))),
        below=tuple(int((ours - alone < bar).sum()) for bar in bars),
    )


def _guessed(network: Network, codes: np.ndarray, variable: int, truth: np.ndarray) -> Guessed:
    codes, truth = codes.compress(truth >= 0, axis=1), truth[truth >= 0]
    right = network.infer(codes, hiding=variable).states[variable] == truth
    return Guessed(
        len(truth), int(right.sum()), int((truth == network.nodes[variable].shares.argmax()).sum())
    )
