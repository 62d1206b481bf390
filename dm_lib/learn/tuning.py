"""Trying a learner's declared values, one setting at a time."""

from msgspec.structs import replace

from dm_lib.core.params import declared
from dm_lib.core.words import count, series
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.combinations import Logged
from dm_lib.learn.learner import Folds, Learner, Validated
from dm_lib.learn.loss import loss, loss_name


def tuned(learner: Learner, folds: Folds) -> Validated:
    """The best that a walk through the declared values finds, from the given settings."""
    inner = learner.members[0] if isinstance(learner, Logged) else learner
    truth, losses = folds.truth, dict[Learner, float]()

    def validated(settings: Learner) -> Validated:
        return folds.validated(replace(learner, members=(settings,)) if learner is not inner else settings)

    def measured(settings: Learner) -> float:
        if settings not in losses:
            margin = validated(settings).margin
            losses[settings] = loss(calibrate(margin, truth).of(margin), truth)
        return losses[settings]

    best: Learner = inner
    fields = [field for field in declared(type(inner)) if field.param.tries]
    fields = [f for f in fields if not f.param.when or getattr(inner, f.param.when[0]) in f.param.when[1:]]
    for field in fields:
        for value in field.param.tries:
            if not (losses and folds.hurried()):
                best = min(best, replace(best, **{field.name: value}), key=measured)
    found = validated(best)
    if not fields:
        return found
    chosen = series(f"{field.param.label.lower()} {getattr(best, field.name)}" for field in fields)
    why = f"Tuning tried {count(len(losses), 'setting')}, and {chosen} gave the lowest {loss_name(truth)}."
    return Validated(found.learner, found.margin, f"{why} {found.why}".strip())
