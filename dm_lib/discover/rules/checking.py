"""Whether new baskets still follow the rules. Every test is exact, and counts each basket once."""

import numpy as np
from msgspec import Struct

from dm_lib.core.words import count, listing, percent
from dm_lib.discover.rules.applying import Trial
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.model import Recount, RuleModel, recounted
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.monitor.falls import fell
from dm_lib.monitor.verdict import Verdict

RULES_TESTED = 200
ITEMS_TESTED = 100
WEAKER_SHARE = 0.1  # of the tested rules, at which they must be mined again

_CONFIDENCE_KEPT, _HIT_RATE_KEPT, _SHARE_KEPT, _FAMILIAR_KEPT = 0.8, 0.8, 2 / 3, 0.8
_SHOWN = 10


class Change(Struct, frozen=True):
    """A rule's confidence or an item's share, by its place in the model."""

    place: int
    before: float
    after: float


class BasketCheck(Struct, frozen=True, kw_only=True):
    baskets: int
    strange: int
    confidence: float | None
    trial: Trial
    tested: int
    weaker: tuple[Change, ...]
    moved: tuple[Change, ...]
    commonest: tuple[Change, ...]


def check_baskets(model: RuleModel, held: Recount | None, baskets: Baskets) -> BasketCheck:
    """Rules are compared with held-out baskets only: where they were mined, they were picked for doing well."""
    now = recounted(model, baskets)
    tested = sorted(held.judged, key=lambda place: -held.fired[place])[:RULES_TESTED] if held else []
    weaker = [
        Change(n, held.hits[n] / held.fired[n], now.hits[n] / now.fired[n])
        for n in tested
        if held
        and fell((held.hits[n], held.fired[n]), (now.hits[n], now.fired[n]), _CONFIDENCE_KEPT, len(tested))
    ]
    mined, new = np.array(model.counts), baskets.counts[: len(model.counts)]
    # Choosing by both sides' counts together favours neither, and takes in an item that has only now taken off.
    items = np.argsort(-(mined + new), kind="stable")[:ITEMS_TESTED].tolist()
    sides = {n: ((int(mined[n]), model.baskets), (int(new[n]), len(baskets))) for n in items}
    shares = [Change(n, model.counts[n] / model.baskets, int(new[n]) / max(1, len(baskets))) for n in items]
    moved = [
        change
        for change in shares
        if any(
            fell(*pair, _SHARE_KEPT, 2 * len(items))
            for pair in (sides[change.place], sides[change.place][::-1])
        )
    ]
    return BasketCheck(
        baskets=len(baskets),
        strange=now.strange,
        confidence=now.confidence,
        trial=now.trial,
        tested=len(tested),
        weaker=tuple(sorted(weaker, key=lambda change: change.after - change.before)),
        moved=tuple(sorted(moved, key=lambda change: -abs(change.after - change.before))),
        commonest=tuple(shares[:_SHOWN]),
    )


def judge_baskets(model: RuleModel, held: Recount | None, check: BasketCheck) -> Verdict:
    noun = model.noun
    familiar = (held.baskets - held.strange, held.baskets) if held else (model.baskets, model.baskets)
    if not check.baskets or fell(familiar, (check.baskets - check.strange, check.baskets), _FAMILIAR_KEPT):
        found = f"In {check.strange:,} of {count(check.baskets, noun)}, most items are unknown to the rules."
        found = found if check.baskets else "No line of the batch gives an item in a basket."
        return Verdict(
            "fix the feed",
            f"{found} Check how items are written; if the range has changed, mine the rules again.",
        )
    if check.baskets < MIN_ROWS:
        return Verdict(
            "watch",
            f"A batch of {count(check.baskets, noun)} is too small to judge. Load {MIN_ROWS} or more at a time.",
        )
    now, findings = check.trial, []
    if missing := bool(
        held and fell((held.trial.rules, held.trial.baskets), (now.rules, now.baskets), _HIT_RATE_KEPT)
    ):
        findings.append(
            f"The hit rate fell from {percent((held and held.trial.rate) or 0)} to {percent(now.rate or 0)}."
        )
    if check.weaker:
        findings.append(
            f"Confidence fell for {len(check.weaker):,} of the {count(check.tested, 'rule')} tested."
        )
    if check.moved:
        findings.append(
            f"The share of {noun}s changed for {listing((model.items[c.place] for c in check.moved), most=3)}."
        )
    if missing or len(check.weaker) > WEAKER_SHARE * check.tested:
        return Verdict("retrain", " ".join([*findings, f"Mine the rules again on recent {noun}s."]))
    if findings:
        return Verdict("watch", " ".join([*findings, "Keep the rules, and watch the next batches."]))
    if not check.tested:
        return Verdict(
            "watch",
            f"The items’ shares are as they were. To test the rules too, mine them with more {noun}s held out.",
        )
    return Verdict("fine", "The rules hold, and the items’ shares are as they were. Nothing needs doing.")
