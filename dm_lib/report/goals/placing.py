"""Places for a network's nodes on a staggered grid, so that no label covers another and few links cross."""

import math
from functools import lru_cache

import numpy as np

BOX = (0.35, 0.3)
"""The most that a node reaches from its centre, in columns and in rows."""

_ROOM = 1.9  # cells for each node
_ROW = 0.6  # a row's height, in columns' widths
_CROSSING, _THROUGH_A_NODE, _OFF_CENTRE = 1.5, 30.0, 0.05
_SIDE_BY_SIDE = 1.0  # such a link is too short for its figure and its arrowheads
_SHAKES, _SHAKEN_LINKS = 40, 900  # a shake takes longer with each link, so a dense network gets fewer


@lru_cache(maxsize=32)
def place(nodes: int, links: tuple[tuple[int, int], ...]) -> np.ndarray:
    """Each node's column and row. The same network always gets the same places."""
    grid, draw = _Grid(nodes, links), np.random.default_rng(0)
    best = grid.settle(draw.permutation(len(grid.cells))[:nodes], np.arange(nodes))
    for _ in range(min(_SHAKES, _SHAKEN_LINKS // len(links))):
        # Moving a link's two ends at once gets out of places that no single move improves.
        cells, ends = best.copy(), np.array(links[draw.integers(len(links))])
        cells[ends] = draw.permutation(np.setdiff1d(np.arange(len(grid.cells)), best))[:2]
        near = np.unique(grid.links[np.isin(grid.links, ends).any(axis=1)])
        best = min(best, grid.settle(cells, near), key=lambda each: grid.costs(each[None])[0])
    points = grid.cells[grid.settle(best, np.arange(nodes))]
    return np.asarray(points - points.min(axis=0))


class _Grid:
    def __init__(self, nodes: int, links: tuple[tuple[int, int], ...]) -> None:
        self.links, across = np.array(links), 5 if nodes > 10 else 4
        rows = range(math.ceil((_ROOM * nodes + 2) / (across - 0.5)))
        self.cells = np.array([(x + y % 2 / 2, y) for y in rows for x in range(across - y % 2)])
        steps = self.cells[None] - self.cells[:, None]
        self._lengths = np.hypot(steps[..., 0], steps[..., 1] * _ROW) ** 1.5
        self._lengths += _SIDE_BY_SIDE * (steps[..., 1] == 0)
        self._aside = np.abs(self.cells - self.cells.mean(axis=0)).sum(axis=1) * _OFF_CENTRE
        # For the line from cell a to cell b: on which side cell c lies, and whether the line runs over it.
        line, offset = steps[:, :, None], steps[:, None]
        side = line[..., 0] * offset[..., 1] - line[..., 1] * offset[..., 0]
        sides = np.sign(side).astype(np.int8).reshape(len(self.cells) ** 2, -1)
        between = (
            (offset * (offset - line) <= 0).all(axis=-1) & offset.any(axis=-1) & (offset - line).any(axis=-1)
        )
        self._over = (between & (np.abs(side) < np.abs(line) @ np.array(BOX[::-1]))).reshape(sides.shape)
        # Lines are numbered a × cells + b. Two cross if the ends of each lie on both sides of the other.
        straddles = (sides[:, :, None] * sides[:, None] < 0).reshape(len(sides), -1)
        self._crosses = (straddles & straddles.T).ravel()
        self._pairs = np.triu_indices(len(links), 1)

    def settle(self, cells: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """Move these nodes in turn to their best cells, swapping with any node there, until none gains."""
        every = np.arange(len(self.cells))
        while True:
            before = cells
            for node in moving:
                tries = np.where(cells == every[:, None], cells[node], cells)
                tries[:, node] = every
                costs = self.costs(tries)
                cells = tries[costs.argmin()] if costs.min() < costs[cells[node]] - 1e-9 else cells
            if cells is before:
                return cells

    def costs(self, tries: np.ndarray) -> np.ndarray:
        ends = tries.T[self.links]
        lines = ends[:, 0] * len(self.cells) + ends[:, 1]  # by link and try
        first, second = self._pairs
        crossings = self._crosses.take((lines * len(self._over))[first] + lines[second]).sum(axis=0)
        taken = np.zeros((len(tries), len(self.cells)), bool)
        np.put_along_axis(taken, tries, True, axis=1)
        over = (self._over[lines].sum(axis=0, dtype=np.uint8) * taken).sum(axis=1)
        lengths = self._lengths.take(lines).sum(axis=0) + self._aside[tries].sum(axis=1)
        return np.asarray(lengths + _CROSSING * crossings + _THROUGH_A_NODE * over)
