"""The records of evaluating models. Like those in `records`, they are the stored format."""

from msgspec import Struct


class FixedDepth(Struct, frozen=True, tag="fixed depth"):
    """The share to act on, for every model of this target. None goes back to the best cut-off."""

    target: str
    depth: float | None


class RuleScored(Struct, frozen=True, tag="rule scored"):
    """The current rule's holdout predictions, made along with a model's opening."""

    model: str
    predictions_file: str


class OutsideScores(Struct, frozen=True, tag="outside scores"):
    """Scores made elsewhere, by position in one version of a table. With no file, the name is withdrawn."""

    name: str
    source: int
    target: str
    scores_file: str | None
