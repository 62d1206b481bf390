"""Summing up many numeric columns in a few: principal components and factors."""

import warnings
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.words import count, listing, percent
from dm_lib.prepare.step import Fit, Plot, Stage, Step, Training
from dm_lib.prepare.steps.changes import Keep, Numbers, scope
from dm_lib.prepare.steps.space import Space, signs, standardised

MOST_COLUMNS = 300
MOST_FACTORED = 100
MOST_MADE = 50


class Components(Step, frozen=True, tag="components"):
    title = "Principal components"
    purpose = (
        "Replace overlapping numbers with a few uncorrelated ones that hold most of their variance (PCA)."
    )
    group = "Construct"
    stage = Stage.REDUCE

    columns: Numbers = ()
    components: Annotated[
        int | None, Param("Components", "Leave empty for enough to hold the share below.", 1, MOST_MADE)
    ] = None
    share: Annotated[float, Param("Variance to hold", low=0.05, high=1, share=True)] = 0.9
    keep: Keep = False

    def describe(self) -> str:
        wanted = count(self.components, "principal component") if self.components else "principal components"
        return f"Sum up {scope(self.columns, 'numeric column')} in {wanted}"

    def fit(self, training: Training) -> Fit:
        with standardised(training, self.columns, 2, MOST_COLUMNS) as space:
            variances, axes = _axes(space)
        enough = int((variances.cumsum() < self.share * len(variances) - 1e-9).sum()) + 1
        made = min(self.components or enough, MOST_MADE, int((variances > 1e-9).sum()))
        loadings = axes[:made] * np.sqrt(variances[:made, None])
        outputs, sheet = space.scores("component", axes[:made]), space.loadings("Component", loadings)
        return space.fit(training, outputs, _said(space, loadings), self.keep, _scree(variances, made), sheet)


class Factors(Step, frozen=True, tag="factors"):
    title = "Factor analysis"
    purpose = "Find the few hidden traits that explain why numbers move together, and score each row on them."
    group = "Construct"
    stage = Stage.REDUCE

    columns: Numbers = ()
    factors: Annotated[
        int | None, Param("Factors", "Leave empty for as many as have an eigenvalue above 1.", 1, MOST_MADE)
    ] = None
    rotation: Annotated[
        Literal["varimax", "none"], Param("Rotation", "Varimax ties each factor to few columns.")
    ] = "varimax"
    keep: Keep = False

    def describe(self) -> str:
        wanted = count(self.factors, "factor") if self.factors else "factors"
        return f"Find {wanted} in {scope(self.columns, 'numeric column')}"

    def fit(self, training: Training) -> Fit:
        from sklearn.decomposition import FactorAnalysis
        from sklearn.exceptions import ConvergenceWarning

        with standardised(training, self.columns, 3, MOST_FACTORED) as space, warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # by then the loadings hardly move
            variances, axes = _axes(space)
            if variances[0] < 1.001:
                raise UserError("These columns do not move together, so they share no factor. Choose others.")
            wanted = min(self.factors or max(1, int((variances > 1).sum())), MOST_MADE, len(variances) - 1)
            # The fit depends only on the correlations, which these few rows share with the sample.
            root = axes * np.sqrt(variances[:, None] * len(variances))
            rotation = "varimax" if self.rotation == "varimax" else None
            model = FactorAnalysis(wanted, tol=1e-4, max_iter=200, svd_method="lapack", rotation=rotation)
            weights = model.fit(np.vstack([root, -root])).transform(np.eye(len(variances))).T
        order = np.argsort(-(model.components_**2).sum(axis=1).round(9), kind="stable")
        loadings, weights = (
            (signs(model.components_) * each)[order] for each in (model.components_, weights)
        )
        outputs, sheet = space.scores("factor", weights), space.loadings("Factor", loadings)
        return space.fit(
            training, outputs, _said(space, loadings), self.keep, _scree(variances, wanted), sheet
        )


def _axes(space: Space) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of the correlations, largest first, and an eigenvector in each row."""
    variances, vectors = np.linalg.eigh(space.correlations)
    axes = vectors.T[::-1]
    return variances[::-1].clip(0), axes * signs(axes)


def _scree(variances: np.ndarray, chosen: int) -> Plot:
    points = [(float(n), value) for n, value in enumerate(variances.round(6).tolist(), 1)]
    return Plot("Scree plot", "Component", "Eigenvalue (columns' worth of variance)", points, float(chosen))


def _said(space: Space, loadings: np.ndarray) -> list[str]:
    def leading(row: np.ndarray) -> str:
        return listing(space.columns[n].name for n in np.argsort(-np.abs(row).round(6), kind="stable")[:2])

    return [f"{percent(float((row**2).mean()))} of the variance, led by {leading(row)}" for row in loadings]
