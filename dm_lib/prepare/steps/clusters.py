"""Membership of a k-means cluster, as a feature."""

from functools import partial, reduce
from typing import Annotated

import numpy as np

from dm_lib.core.expr import Const, Expr, If, call
from dm_lib.core.params import Param
from dm_lib.core.words import count, percent
from dm_lib.prepare.step import Fit, Sheet, Stage, Step, Training
from dm_lib.prepare.steps.changes import Keep, Numbers, made, scope
from dm_lib.prepare.steps.space import Space, standardised

MOST_COLUMNS = 100
MOST_CLUSTERS = 12  # the expression compares every pair
MOST_POINTS = 10_000
STARTS = 3


class Clusters(Step, frozen=True, tag="clusters"):
    title = "Cluster membership"
    purpose = "Group similar rows by k-means, and add each row's group as a category."
    group = "Construct"
    stage = Stage.REDUCE

    columns: Numbers = ()
    clusters: Annotated[int, Param("Clusters", low=2, high=MOST_CLUSTERS)] = 4
    name: Annotated[str, Param("Name")] = "cluster"
    keep: Keep = True

    def describe(self) -> str:
        return f"Group the rows into {self.clusters} clusters by {scope(self.columns, 'numeric column')}"

    def fit(self, training: Training) -> Fit:
        from sklearn.cluster import KMeans

        with standardised(training, self.columns, 1, MOST_COLUMNS) as space:
            points = space.points[:MOST_POINTS]
            wanted = min(self.clusters, len({point.tobytes() for point in points}))
            model = KMeans(wanted, n_init=STARTS, max_iter=100, random_state=0).fit(points)
        shares = np.bincount(model.labels_, minlength=wanted) / len(points)
        order = np.argsort(-shares, kind="stable")
        centres, shares = model.cluster_centers_[order], shares[order]
        output = made(self.name.strip() or "cluster", _nearest(space, centres), "text")
        said = f"{count(wanted, 'cluster')}, with {percent(shares[-1])} to {percent(shares[0])} of the rows"
        return space.fit(training, [output], [said], self.keep, _centres(space, centres, shares))


def _nearest(space: Space, centres: np.ndarray) -> Expr:
    """The number of the first centre that is at least as near as every later one."""

    def nearer(one: np.ndarray, other: np.ndarray) -> Expr:
        lead = space.combination(one - other, float((other**2).sum() - (one**2).sum()) / 2)
        return call("at_most", Const(0.0), lead)

    expr: Expr = Const(str(len(centres)))
    for n in reversed(range(len(centres) - 1)):
        wins = reduce(partial(call, "and"), (nearer(centres[n], other) for other in centres[n + 1 :]))
        expr = If(wins, Const(str(n + 1)), expr)
    return expr


def _centres(space: Space, centres: np.ndarray, shares: np.ndarray) -> Sheet:
    headings = [
        "Column",
        *(f"Cluster {n} ({percent(share, 0)})" for n, share in enumerate(shares.tolist(), 1)),
    ]
    own_units = ((centres + space.means / space.deviations) * space.deviations).T.tolist()
    return Sheet(
        "Centres", headings, [[c.name, *row] for c, row in zip(space.columns, own_units, strict=True)]
    )
