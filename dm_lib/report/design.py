"""The test design in words."""

from dm_lib.core.words import count, listing, series
from dm_lib.store.records import Design
from dm_lib.store.renewals import Renewal


def design_text(design: Design) -> str:
    """How the rows were split, in a few sentences."""
    if isinstance(design, Renewal):
        return " ".join(filter(None, [design.account, _folds(design), _weights(design)]))
    return " ".join(filter(None, [_folds(design), _holdout(design), _weights(design), _left_out(design)]))


def overlap_warning(design: Design) -> str:
    """What a supplied test table shares with the training table, if anything."""
    counts = design.counts
    shared = {
        f"with a “{design.key}” that is in the training table too": counts.shared_keys,
        "identical to a training row": counts.shared_rows,
    }
    found = series(f"{count(rows, 'row')} {how}" for how, rows in shared.items() if rows)
    return f"The test table has {found}, so its figures may be too good." if found else ""


def _folds(design: Design) -> str:
    counts, settings = design.counts, design.settings
    rows = count(counts.training, "training row")
    if settings.in_order:
        order = f"“{settings.time}”" if settings.time else "their order in the file"
        return (
            f"{rows} are cut into {counts.periods} periods by {order}, and each period after the first is "
            "predicted from the earlier ones."
        )
    grouped = f", with the rows of one “{design.key}” together" * counts.grouped
    return f"{rows} are validated in {settings.folds} stratified folds{grouped}."


def _holdout(design: Design) -> str:
    settings = design.settings
    if not design.counts.holdout:
        return "There is no holdout."
    if settings.test_table:
        how = f"from the test table “{settings.test_table}”"
    elif settings.by_time:
        how = f"the latest by “{settings.time}”" if settings.time else "the last in the file"
    else:
        how = f"picked at random by “{design.key}”" if design.key else "picked at random"
    return f"The holdout is {count(design.counts.holdout, 'row')}, {how}. {overlap_warning(design)}".strip()


def _weights(design: Design) -> str:
    weight, cases = design.settings.weight, count(design.counts.population, "case")
    return f"Weighted by “{weight}”, the rows stand for {cases}." if weight else ""


def _left_out(design: Design) -> str:
    counts = design.counts
    strays = f" (such as {listing(counts.strays)}: unknown, or too rare to learn)" if counts.strays else ""
    if counts.strays and not design.task.classes:
        strays = f" (such as {listing(counts.strays)})"
    unused = {
        "outside the population": counts.ineligible,
        f"with no outcome{strays}": counts.unlabelled,
        "with a weight of zero": counts.weightless,
        "whose outcome window reaches into the holdout": counts.too_recent,
    }
    left_out = series(f"{count(rows, 'row')} {why}" for why, rows in unused.items() if rows)
    return f"Left out: {left_out}." if left_out else ""
