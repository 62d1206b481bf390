"""Mining rules as the settings ask, with thresholds that suit the data where none are given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, silent
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.itemsets import Itemsets, TooManyError, frequent_itemsets, least_count
from dm_lib.discover.rules.reading import plain
from dm_lib.discover.rules.rules import Rule, Wanted, best_pairs, confidences, derive
from dm_lib.discover.rules.settings import RuleSearch

ENOUGH_RULES = 500
CONFIDENCES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)

_SUPPORTS = (0.5, 0.3, 0.2, 0.15, *(float(f"{d}e-{p}") for p in range(2, 7) for d in (10, 7, 5, 3, 2, 1.5)))
_FEWEST_BASKETS = 20  # behind a rule that nobody asked for; fewer in a small table
_AFFORDABLE_ITEMSETS = 200_000
_COMPANIONS = 8
_MOST_COMPANIONS = 15_000


@dataclass(frozen=True)
class Found:
    baskets: Baskets
    """Those that were mined, without the items that were left out."""
    wanted: Wanted
    support: float
    itemsets: int
    rules: list[Rule]


def find_rules(baskets: Baskets, search: RuleSearch, progress: Progress = silent) -> Found:
    having, then, without = (_named(baskets, names) for names in (search.having, search.then, search.without))
    if search.largest:
        baskets = baskets.take(np.flatnonzero(baskets.sizes <= search.largest))
        if not len(baskets):
            raise UserError(f"Every basket has more than {search.largest:,} items. Allow larger baskets.")
    mined = baskets.keeping(~np.isin(baskets.members, without)) if without else baskets
    confidence = CONFIDENCES[-1] if search.confidence is None else search.confidence
    wanted = Wanted(confidence, search.keep, search.lift, having, then)
    if (support := search.support) is None:
        support, sets = _suitable_support(mined, search.longest, wanted, progress)
    else:
        sets = frequent_itemsets(mined, least_count(support, len(mined)), search.longest, progress)
    progress(0.9, "Making rules")
    if search.confidence is None:
        found = confidences(sets, wanted)
        enough = (level for level in CONFIDENCES if (found >= level).sum() >= ENOUGH_RULES)
        wanted = replace(wanted, confidence=next(enough, confidence))
    return Found(mined, wanted, support, len(sets), derive(sets, wanted))


def companions(found: Found) -> list[Rule]:
    """For each item, the few that most often go with it, though they miss the thresholds.

    Most baskets set off none of the strong rules, and these still give them something better than best-sellers.
    """
    least = _fewest_baskets(found.baskets)
    while True:
        try:
            sets = frequent_itemsets(found.baskets, least, 2)
            break
        except TooManyError:
            least *= 2
    pairs = best_pairs(sets, replace(found.wanted, confidence=0, keep="significant"), _COMPANIONS)
    return sorted(set(pairs) - set(found.rules), key=lambda r: (-r.hits, r.given, r.then))[:_MOST_COMPANIONS]


def _fewest_baskets(baskets: Baskets) -> int:
    return min(_FEWEST_BASKETS, max(2, len(baskets) // 25))


def _named(baskets: Baskets, names: Sequence[str]) -> tuple[int, ...]:
    """The items with these names, in any letter case. A column's name stands for all of its values."""
    places = list[int]()
    for name in names:
        asked = plain(name)
        exact = {asked, ": ".join(map(str.strip, asked.split("=", 1)))}
        own = [
            place
            for place, item in enumerate(map(plain, baskets.items))
            if item in exact or (baskets.columns and item.startswith(f"{asked}: "))
        ]
        if not own:
            raise unknown("item", name, baskets.items)
        places += own
    return tuple(places)


def _suitable_support(
    baskets: Baskets, longest: int | None, wanted: Wanted, progress: Progress
) -> tuple[float, Itemsets]:
    """The highest round support that gives enough rules, or else the lowest that is sound and affordable."""
    best = None
    for step, support in enumerate(supports := list(_supports(baskets))):
        progress(0.9 * step / len(supports), "Choosing thresholds")
        least = least_count(support, len(baskets))
        try:
            best = support, frequent_itemsets(baskets, least, longest, most=_AFFORDABLE_ITEMSETS)
        except TooManyError:
            break
        if len(confidences(best[1], wanted)) >= ENOUGH_RULES:
            break
    return best or (supports[0], frequent_itemsets(baskets, least_count(supports[0], len(baskets)), longest))


def _supports(baskets: Baskets) -> Iterator[float]:
    fewest = _fewest_baskets(baskets)
    sound = [support for support in _SUPPORTS if least_count(support, len(baskets)) >= fewest] or [
        _SUPPORTS[0]
    ]
    # It takes a few dozen frequent items to make enough rules, unless there are hardly more in all.
    counts = np.sort(baskets.counts)[::-1]
    bar = counts[min(20, len(counts) // 3)]
    yield from (support for support in sound[:-1] if least_count(support, len(baskets)) <= bar)
    yield sound[-1]
