"""How well a model ranks, in the two figures that are stored and compared."""

from msgspec import Struct

from dm_lib.evaluate.ranking import Ranking


class Skill(Struct, frozen=True):
    auc: float
    lift: float
    """In the top tenth."""


def skill(ranking: Ranking) -> Skill | None:
    """None where the rows lack one of the classes."""
    return Skill(ranking.auc, ranking.lift_at(0.1)) if ranking.has_both_classes else None
