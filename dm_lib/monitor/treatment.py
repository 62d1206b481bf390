"""Outcomes that acting on the list has changed, where no control group shows by how much.

A retention offer that works makes the top of the list leave less than its scores said, and those who were never
mailed do not answer. Neither is a fault of the model. Each is allowed for only if the outcomes show it.
"""

from dataclasses import replace

import numpy as np

from dm_lib.core.words import percent
from dm_lib.monitor.performance import Worked

_FEWEST_EXPECTED = 10


def without_treatment(worked: Worked) -> tuple[Worked, str]:
    """The rows as the scores mean them, and a sentence on what was done; or the rows as they are, and none."""
    rows, economics = worked.rows, worked.policy.economics
    if len(rows.task.classes) != 2 or not economics or economics.kind not in ("churn", "response"):
        return worked, ""
    acted = np.zeros(len(rows), bool)
    acted[worked.acted] = True
    top, rest = worked.known & acted, worked.known & ~acted
    seen, expected = (
        [rows.weight[side] @ each[side] for side in (top, rest)] for each in (rows.outcome, rows.scores)
    )
    if expected[0] < _FEWEST_EXPECTED:
        return worked, ""
    ratio = seen[0] / expected[0]
    others = seen[1] / expected[1] if expected[1] >= _FEWEST_EXPECTED else None
    if economics.kind == "response":
        if others is None or others >= ratio * (1 - economics.success_rate / 2) or not economics.success_rate:
            return worked, ""
        note = "Those who were not contacted responded far less than their scores say, so they are left out."
        return Worked(replace(rows, outcome=np.where(acted, rows.outcome, np.nan)), worked.policy), note
    saved, size = economics.save_rate, rows.weight[top].sum()
    # The fall must be nearer to the save rate than to none, and must not be shared by those who had no offer.
    if not (0 < seen[0] < (1 - saved) * size and ratio < min(1, others or 1) * (1 - saved / 2)):
        return worked, ""
    leavers = seen[0] / (1 - saved)
    factor = np.where(rows.outcome == 1, leavers / seen[0], (size - leavers) / (size - seen[0]))
    note = (
        f"Those who had the offer left {percent(1 - ratio, 0)} less often than their scores say, so the stated save "
        f"rate of {percent(saved)} is added back. Only a campaign with a control group can confirm that rate."
    )
    return Worked(replace(rows, weight=rows.weight * np.where(top, factor, 1)), worked.policy), note
