"""What has been worked out about a trained model on request."""

from msgspec import Struct


class CurvePoint(Struct, frozen=True):
    """The task's leading measure for a model of so many rows, on those rows and on others."""

    rows: int
    seen: float
    unseen: float


class LearningCurve(Struct, frozen=True, tag="learning curve"):
    model: str
    points: tuple[CurvePoint, ...]
