"""Round numbers to cut at."""

import math


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`; of several, the nearest to the middle."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    coarsest = -math.floor(math.log10(abs(middle) or abs(low)))
    for digits in range(coarsest, coarsest + 17):
        if low <= (rounded := round(middle, digits)) <= high:
            return rounded
    return low
