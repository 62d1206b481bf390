"""A model's figures within groups of rows. Small groups are pooled, so that no figure is about a few people."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.summary import CONFIDENCE, Estimate, estimate, mean

SMALLEST = 30
POOLED = "(small groups)"

_FEWEST_OF_A_CLASS = 5
_MATERIAL_AUC = 0.03
_MATERIAL_SHARE = 0.15


@dataclass(frozen=True)
class Segment:
    label: str
    rows: int
    share: float
    actual: Estimate
    predicted: float
    skill: dict[Code, Estimate]
    """Within the group. A measure of ranking is absent where the group has too few of a class."""
    selected: Estimate
    """The share that the policy acts on, with the one cut-off that holds for everyone."""
    reached: float | None
    """The share of the group's hits that it acts on."""


def segments(
    policy: Policy, predictions: Predictions, group: np.ndarray, labels: Sequence[str]
) -> list[Segment]:
    """The first is all the rows. `group` gives each row's place in `labels`."""
    acted = acted_on(policy, predictions)
    members = [("All rows", np.ones(len(group), bool)), *_pooled(predictions.unit, group, labels)]
    return [_segment(label, predictions, rows, acted) for label, rows in members]


def weaker(groups: Sequence[Segment], code: Code) -> list[Segment]:
    """The groups that are materially and clearly behind the average of the others.

    Not behind all rows together: within the levels of a good predictor, AUC is always lower than across them.
    """
    measured, found = {n: each.skill[code] for n, each in enumerate(groups) if code in each.skill}, []
    for n, own in measured.items():
        if not (others := {k: groups[k].share for k in measured if k != n}):
            continue
        shares = np.array(list(others.values())) / sum(others.values())
        rest = Estimate(
            shares @ [measured[k].value for k in others], shares @ [measured[k].resampled for k in others]
        )
        behind, material = (
            (rest - own, _MATERIAL_AUC) if code == "auc" else (own - rest, _MATERIAL_SHARE * rest.value)
        )
        if behind.value > max(material, _chance(behind, len(measured))):
            found.append(groups[n])
    return found


def misjudged(groups: Sequence[Segment]) -> list[Segment]:
    """The groups whose rate or average is materially and clearly unlike the prediction."""
    return [
        each
        for each in groups
        if abs(each.actual.value - each.predicted)
        > max(
            _MATERIAL_SHARE * abs(each.predicted), _chance(each.actual, len(groups)), _rare(each, len(groups))
        )
    ]


def _rare(group: Segment, tests: int) -> float:
    """Resamples show no spread where a class is nearly absent, so the predicted rate's own spread counts too."""
    variance = 0 if "mae" in group.skill else group.predicted * (1 - group.predicted) / group.rows
    return _deviations(tests) * math.sqrt(variance)


def _chance(found: Estimate, tests: int) -> float:
    return _deviations(tests) * float(np.nanstd(found.resampled))


def _deviations(tests: int) -> float:
    """How far chance alone takes any of this many figures, one time in twenty."""
    return NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / 2 / tests)


def acted_on(policy: Policy, predictions: Predictions) -> np.ndarray:
    """For each row, the chance that the policy acts on it. Only a tie at the edge is neither 0 nor 1."""
    rows = policy.ordered(predictions)
    ranking, depth = rows.ranking, policy.depth(rows.ranking)
    edge = ranking.score_at(depth)
    above, tied = rows.ranked > edge, rows.ranked == edge
    return np.asarray(
        above + tied * (depth * ranking.total - rows.weight @ above) / (rows.weight @ tied or 1)
    )


def _pooled(unit: np.ndarray, group: np.ndarray, labels: Sequence[str]) -> list[tuple[str, np.ndarray]]:
    """A pool that is itself too small takes in the next group, since the totals would give it away."""
    people = {n: len(np.unique(unit[group == n])) for n in np.unique(group).tolist()}
    pool = [n for n, size in people.items() if size < SMALLEST]
    rest = sorted(people.keys() - pool, key=people.__getitem__)
    if pool and rest and len(np.unique(unit[np.isin(group, pool)])) < SMALLEST:
        pool.append(rest.pop(0))
    return [(labels[n], group == n) for n in sorted(rest)] + [(POOLED, np.isin(group, pool))] * bool(pool)


def _segment(label: str, everyone: Predictions, which: np.ndarray, acted: np.ndarray) -> Segment:
    rows, acted = everyone if which.all() else everyone.rows(which), acted[which]
    hits, gathered = rows.hits, rows.weight * rows.hits
    codes: list[Code] = ["mae", "rmse"]
    if rows.task.classes:
        enough = min(hits.sum(), len(hits) - hits.sum()) >= _FEWEST_OF_A_CLASS
        codes = ["auc", "lift", "misclassified"] if enough else ["misclassified"]
    return Segment(
        label=label,
        rows=len(rows),
        share=float(rows.weight.sum() / everyone.weight.sum()),
        actual=mean(rows, hits),
        predicted=float(np.average(rows.ranked, weights=rows.weight)),
        skill={code: estimate(rows, MEASURES[code].of) for code in codes},
        selected=mean(rows, acted),
        reached=float(gathered @ acted / gathered.sum()) if "auc" in codes else None,
    )
