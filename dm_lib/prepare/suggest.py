"""A first recipe, from what the training rows show."""

from collections.abc import Collection, Sequence

from dm_lib.prepare.registry import AnyStep
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.impute import Impute
from dm_lib.profile.summary import ColumnProfile, Kind
from dm_lib.profile.target import Leak

_USELESS: dict[Kind, str] = {
    "identifier": "An identifier tells rows apart, but says nothing about new ones.",
    "free text": "Free text is nearly all different, so there are no categories to learn from.",
    "date": "Later rows will hold dates that the model has never seen.",
}


def suggest(
    columns: Sequence[ColumnProfile], leaks: Sequence[Leak], ordered_by_user: Collection[str]
) -> list[AnyStep]:
    """Exclude, impute and encode the candidate predictors."""
    leaking = {leak.column: f"It leaks the target. {leak.reason}" for leak in leaks}
    excluded: dict[str, list[str]] = {}
    numeric: list[str] = []
    few: list[str] = []
    many: list[str] = []
    ordered: list[AnyStep] = []
    for column in columns:
        levels = column.distinct + bool(column.missing)
        constant = "A column that never varies tells nothing." if levels < 2 else None
        if reason := leaking.get(column.name) or constant or _USELESS.get(column.kind):
            excluded.setdefault(reason, []).append(column.name)
        elif column.type == "text" and column.name in ordered_by_user:
            ordered.append(
                Encode((column.name,), "ordinal", order=column.order, reason="You gave its order.")
            )
        elif column.type in ("text", "boolean") or column.kind == "nominal":
            (few if levels <= Encode().levels else many).append(column.name)
        elif column.numeric:
            numeric.append(column.name)

    # What is made from a date or a code can be useful, but whatever is made from a leak leaks too.
    steps: list[AnyStep] = [
        Exclude(tuple(names), derived=names[0] in leaking, reason=reason)
        for reason, names in excluded.items()
    ]
    if numeric:
        steps.append(
            Impute(
                tuple(numeric), reason="The median ignores outliers, and also serves gaps in later batches."
            )
        )
    if few:
        steps.append(Encode(tuple(few), "one-hot", reason="Each has few enough levels for a column apiece."))
    if many:
        steps.append(Encode(tuple(many), "target rate", reason="Each has too many levels for one-hot."))
    return steps + ordered
