"""Whether a Bayesian network still describes new rows."""

import numpy as np
from msgspec import Struct

from dm_lib.core.words import count, listing
from dm_lib.discover.dependencies.network import Fitted, Guessed, Network, NetworkAssessment, tried
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.monitor.falls import fell
from dm_lib.monitor.verdict import Verdict

GAIN_KEPT = 0.8

_GUESSES_KEPT, _ODD_ROWS = 0.9, 1.25


class NetworkCheck(Struct, frozen=True, kw_only=True):
    fitted: Fitted
    guessed: tuple[Guessed, ...]
    weaker: tuple[int, ...]  # the variables that are guessed less well, worst first
    odd: bool  # whether more rows fit badly


def check_network(
    network: Network, found: NetworkAssessment, codes: np.ndarray, predict: str | None
) -> NetworkCheck:
    """Rows' gains have long tails, so the test counts those under fixed bars and does not compare means."""
    (fitted, guessed), promised = tried(network, codes, found.bars, predict), found.promised
    weaker = [
        place
        for place, (before, after) in enumerate(zip(found.guessed, guessed, strict=True))
        if fell((before.right, before.rows), (after.right, after.rows), _GUESSES_KEPT, len(guessed))
    ]
    weaker.sort(key=lambda place: guessed[place].rate - found.guessed[place].rate)
    tails = zip(promised.below, fitted.below, strict=True)
    odd = any(
        fell((now, fitted.rows), (then, promised.rows), 1 / _ODD_ROWS, len(found.bars)) for then, now in tails
    )
    return NetworkCheck(fitted=fitted, guessed=guessed, weaker=tuple(weaker), odd=odd)


def judge_network(
    network: Network, found: NetworkAssessment, check: NetworkCheck, predict: str | None
) -> Verdict:
    if (rows := check.fitted.rows) < MIN_ROWS:
        return Verdict(
            "watch",
            f"A batch of {count(rows, 'row')} is too small to judge. Load {MIN_ROWS} rows or more at a time.",
        )
    gains = f"{check.fitted.gain:z.2f} bits a row over independent columns"
    gains += f", against {found.promised.gain:z.2f} when held out"
    if not (check.odd or check.weaker):
        return Verdict("fine", f"The network still fits: it gains {gains}. Nothing needs doing.")
    weaker = [network.names[place] for place in check.weaker]
    findings = [f"More rows fit the network badly: it gains {gains}."] * check.odd
    findings += [f"The other columns now say less about {listing(weaker, most=4)}."] * bool(weaker)
    if predict in weaker or check.fitted.gain < GAIN_KEPT * found.promised.gain:
        return Verdict("retrain", " ".join([*findings, "Learn the network again from recent rows."]))
    return Verdict("watch", " ".join([*findings, "Keep the network, and watch the next batches."]))
