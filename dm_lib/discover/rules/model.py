"""The stored rules, and how they fared on held-out baskets."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.discover.rules.applying import Trial, recount, trial
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.reading import Lines
from dm_lib.discover.rules.rules import Measured, Rule, measured
from dm_lib.discover.rules.search import companions, find_rules
from dm_lib.discover.rules.settings import RuleSearch
from dm_lib.discover.states import Variable, held_out

MOST_STORED = 50_000
FEWEST_FIRED = 5  # held-out baskets that it takes to judge a rule

_BEST_SELLERS = 100
_SHOWN_ITEMS = 15


class Contents(Struct, frozen=True, kw_only=True):
    """What the baskets are like. `sizes` counts those of 1 item, 2, 3 to 4, 5 to 8 and so on."""

    baskets: int
    items: int
    median: float
    largest: int
    sizes: tuple[int, ...]
    commonest: tuple[tuple[str, int], ...]
    lines: Lines | None
    variables: tuple[Variable, ...]


class RuleModel(Struct, frozen=True, kw_only=True):
    """`counts` says how many of the `baskets` that were mined hold each item."""

    baskets: int
    items: tuple[str, ...]
    counts: tuple[int, ...]
    rules: tuple[Rule, ...]
    companions: tuple[Rule, ...]
    best_sellers: tuple[int, ...]
    variables: tuple[Variable, ...] = ()

    @property
    def fallback(self) -> list[Rule]:
        """The best-sellers, as rules without conditions."""
        return [Rule((), item, self.counts[item], self.baskets) for item in self.best_sellers]

    @property
    def attributes(self) -> bool:
        """Whether the items are values of columns, and not things in a basket."""
        return len(self.items) > len(self.variables) > 0

    @property
    def noun(self) -> str:
        return "row" if self.variables else "basket"

    @property
    def recommending(self) -> list[Rule]:
        """All that recommendations draw on. A column's commonest value is no reason to doubt a row's own."""
        return [*self.rules, *self.companions, *([] if self.attributes else self.fallback)]

    def measure(self, rule: Rule) -> Measured:
        return measured(rule, self.items, self.counts, self.baskets)


class Recount(Struct, frozen=True, kw_only=True):
    """The rules on other baskets. `hits` and `fired` are by rule, and `counts` by item, for those in rules."""

    baskets: int
    hits: tuple[int, ...]
    fired: tuple[int, ...]
    counts: dict[int, int]
    strange: int  # baskets in which most items were never mined
    trial: Trial

    @property
    def judged(self) -> list[int]:
        return [place for place, fired in enumerate(self.fired) if fired >= FEWEST_FIRED]

    @property
    def confidence(self) -> float | None:
        """How often the rules were right, over all the times that they applied."""
        return sum(self.hits) / sum(self.fired) if any(self.fired) else None

    def expected(self, rules: Sequence[Rule]) -> float:
        """What `confidence` would be if each rule did as it did where it was mined."""
        return sum(r.confidence * fired for r, fired in zip(rules, self.fired, strict=True)) / sum(self.fired)

    def holding(self, rules: Sequence[Rule]) -> float | None:
        """The share of the rules that can be judged whose lift is above 1."""
        judged = self.judged
        return sum(self.lift(place, rules[place]) > 1 for place in judged) / len(judged) if judged else None

    def lift(self, place: int, rule: Rule) -> float:
        return self.hits[place] * self.baskets / max(1, self.fired[place] * self.counts[rule.then])


class RuleAssessment(Struct, frozen=True, kw_only=True):
    support: float
    confidence: float
    itemsets: int
    too_large: int  # baskets that were not mined for their size
    held: Recount | None


def contents(baskets: Baskets, lines: Lines | None, variables: Sequence[Variable]) -> Contents:
    commonest = np.argsort(-baskets.counts, kind="stable")[:_SHOWN_ITEMS]
    return Contents(
        baskets=len(baskets),
        items=len(baskets.items),
        median=float(np.median(baskets.sizes)),
        largest=int(baskets.sizes.max()),
        sizes=tuple(np.bincount(np.ceil(np.log2(baskets.sizes[baskets.sizes > 0])).astype(int)).tolist()),
        commonest=tuple((baskets.items[item], int(baskets.counts[item])) for item in commonest),
        lines=lines,
        variables=tuple(variables),
    )


def fit_rules(
    baskets: Baskets, variables: Sequence[Variable], search: RuleSearch, progress: Progress
) -> tuple[RuleModel, RuleAssessment]:
    held = held_out(len(baskets), search.holdout)
    training = baskets.take(np.flatnonzero(~held))
    found = find_rules(training, search, part(progress, 0, 0.8))
    if not found.rules:
        raise UserError(no_rules(search))
    if len(found.rules) > MOST_STORED:
        raise UserError(
            f"These thresholds give {len(found.rules):,} rules, and a project keeps up to {MOST_STORED:,}. "
            "Raise the support or the confidence, or write them all to a file with dm rules."
        )
    counts = found.baskets.counts
    sellers = np.argsort(-counts, kind="stable")
    sellers = sellers[counts[sellers] > 0]
    model = RuleModel(
        baskets=len(found.baskets),
        items=baskets.items,
        counts=tuple(np.where(counts, counts, training.counts).tolist()),
        rules=tuple(found.rules),
        companions=() if baskets.columns else tuple(companions(found)),
        best_sellers=tuple(sellers[: None if baskets.columns else _BEST_SELLERS].tolist()),
        variables=tuple(variables),
    )
    progress(0.8, "Checking the rules on held-out baskets")
    return model, RuleAssessment(
        support=found.support,
        confidence=found.wanted.confidence,
        itemsets=found.itemsets,
        too_large=len(training) - model.baskets,
        held=recounted(model, baskets.take(np.flatnonzero(held))) if held.any() else None,
    )


def no_rules(search: RuleSearch) -> str:
    if (
        search.support is None
        and search.confidence is None
        and not (search.having or search.then or search.lift)
    ):
        return (
            "No items go together more often than chance allows. Use more baskets, or broader kinds of item."
        )
    return (
        "No rule passes these thresholds and filters. Lower the support or the confidence, or drop a filter."
    )


def recounted(model: RuleModel, baskets: Baskets) -> Recount:
    """The baskets' items start with the model's."""
    hits, fired = recount(baskets, model.rules)
    known = np.zeros(len(baskets.items), bool)
    known[: len(model.counts)] = model.counts
    return Recount(
        baskets=len(baskets),
        hits=tuple(hits.tolist()),
        fired=tuple(fired.tolist()),
        counts={item: int(baskets.counts[item]) for item in sorted({rule.then for rule in model.rules})},
        strange=int((2 * baskets.keeping(known[baskets.members]).sizes < baskets.sizes).sum()),
        trial=trial(baskets, [*model.rules, *model.companions], model.fallback),
    )
