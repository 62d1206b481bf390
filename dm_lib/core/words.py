"""Numbers and lists as people write them."""

import math
from collections.abc import Iterable


def count(n: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `41,188 rows`."""
    return f"{n:,.0f} {noun if round(n) == 1 else plural or noun + 's'}"


def number(value: float) -> str:
    """At least four significant digits, with thousands separators and no trailing zeros."""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.4g}"
    decimals = max(0, 3 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float, decimals: int = 1) -> str:
    """`7.5%`, `30%`. A share that is neither none nor all is never rounded to look so."""
    step = 10.0**-decimals
    if 0 < share * 100 < step / 2:
        return f"under {step:g}%"
    if 100 - step / 2 <= share * 100 < 100:
        return f"over {100 - step:g}%"
    return f"{round(share * 100, decimals) + 0:,g}%"


def money(amount: float, currency: str = "") -> str:
    """`$41,000`, `−€0.85`, `CHF 12`. Cents appear only on small amounts that have them."""
    size = abs(amount)
    digits = f"{size:,.0f}" if size >= 100 or round(size, 2) % 1 == 0 else f"{size:,.2f}"
    gap = " " if currency[-1:].isalpha() else ""
    return f"{'−' if round(amount, 2) < 0 else ''}{currency}{gap}{digits}"


def listing(names: Iterable[str], last: str = "and", most: int = 6) -> str:
    """`“a”, “b” and “c”`, cut after `most` names."""
    return series([f"“{name}”" for name in names], last, most)


def series(phrases: Iterable[str], last: str = "and", most: int = 6) -> str:
    """`a, b and c`, cut after `most` phrases."""
    items = list(phrases)
    if len(items) > most:
        items[most:] = [f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
