"""Families that people read as rules."""

import numpy as np
from msgspec import Struct


class RuleList(Struct, frozen=True, tag="rule list"):
    def margin(self, features: np.ndarray) -> np.ndarray:
        raise NotImplementedError


RuleFamily = RuleList
