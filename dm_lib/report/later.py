"""The warning that goes with a model which does worse in a later period."""

from dm_lib.core.words import series
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.report.section import Answer
from dm_lib.store.records import Result

_MATERIAL_AUC = 0.03
_MATERIAL_ERROR = 1.15


def later_warning(result: Result) -> Answer | None:
    """The out-of-time figures, if they are materially worse than those from shuffled rows."""
    later, mixed = result.later, result.validation
    if not later:
        return None
    codes: tuple[Code, ...] = ("auc", "lift") if "auc" in later else ("rmse", "mae")
    if "auc" in later:
        worse = mixed["auc"] - later["auc"] >= _MATERIAL_AUC
    else:
        worse = later["rmse"] > _MATERIAL_ERROR * mixed["rmse"]
    figures = series(f"{MEASURES[code].noun} {MEASURES[code].spell(later[code])}" for code in codes)
    usual = series(MEASURES[code].spell(mixed[code]) for code in codes)
    text = (
        "Expect less in a new period. Trained on earlier rows and tried on the latest fifth, this model has "
        f"{figures}, against {usual} when periods are mixed. Promise the later figures."
    )
    if result.renewed:
        text = f"It does less well on the held-out rows, which give its promise: {figures}, against {usual} before."
    return Answer(text, "warning") if worse else None
