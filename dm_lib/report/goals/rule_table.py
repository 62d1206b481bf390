"""Rules as a table and in words. A command can print these without loading any charts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from dm_lib.core.words import count, listing, percent, series
from dm_lib.discover.rules.reading import Lines
from dm_lib.discover.rules.rules import Listing, Measured
from dm_lib.report.section import Answer, Block, Grid, Heading, Section, Text

MEASURES = (
    Heading("Baskets", "integer", "Those that hold all of the rule’s items."),
    Heading("Support", help="Their share of all baskets.", style="number"),
    Heading("Confidence", "percent", "How often the rule is right when its conditions are met."),
    Heading("Lift", "ratio", "Confidence over the item’s share of all baskets. 1 means no link."),
    Heading("Leverage", "number", "Support, less what it would be with no link."),
    Heading(
        "Conviction",
        "ratio",
        "How many times as often the rule would be wrong with no link. Blank if it never is.",
    ),
)
_SPLIT = (
    "Some baskets’ keys differ only in letter case or spaces, and count as different baskets."
    " If they are the same, give them one spelling."
)


def conditions(rule: Measured) -> str:
    return " + ".join(rule.antecedent)


def rule_grid(rules: Iterable[Measured], title: str = "") -> Grid:
    rows = [
        (
            conditions(r),
            r.consequent,
            r.baskets,
            f"{r.support:.{2 if r.support >= 0.001 else 4}%}",
            r.confidence,
            r.lift,
            f"{r.leverage:z.4f}",
            r.conviction,
        )
        for r in rules
    ]
    return Grid([Heading("If"), Heading("Then"), *MEASURES], rows, title)


def in_words(rule: Measured, noun: str) -> str:
    return (
        f"Of the {noun}s with {listing(rule.antecedent)}, {percent(rule.confidence, 0)} also have "
        f"“{rule.consequent}”, against {percent(rule.confidence / rule.lift)} of all {noun}s."
    )


def thresholds(support: float, confidence: float) -> str:
    return (
        f"a support of at least {percent(support, 4)} and a confidence of at least {percent(confidence, 4)}"
    )


def left_out(lines: Lines | None) -> Sequence[str]:
    """Sentences on the order lines that add no item to a basket, and on other spellings."""
    if not lines:
        return []
    reasons = (
        (lines.cancelled, "with a quantity of zero or less"),
        (lines.blank, "with no basket or no item"),
        (lines.repeated, "with an item that the basket already holds"),
    )
    found = [f"{rows:,} {reason}" for rows, reason in reasons if rows]
    total, alike = count(lines.rows, "order line"), listing(lines.merged)
    return [
        *[f"Of {total}, these were left out: {series(found)}."] * bool(found),
        *[f"Items that differ only in case or spacing, such as {alike}, count as one."] * bool(alike),
        *[_SPLIT] * lines.split_baskets,
    ]


def listed_section(found: Listing, top: int, out: Path | None) -> Section:
    answer = (
        f"Found {count(found.itemsets, 'frequent set')} of items and {count(len(found.rules), 'rule')} in "
        f"{count(found.baskets, 'basket')}, with {thresholds(found.support, found.confidence)}."
    )
    blocks: list[Block] = [Answer(answer)]
    if shown := found.rules[:top]:
        blocks.append(rule_grid(shown, "By lift, highest first"))
    if not found.rules:
        blocks.append(Text("Lower the support or the confidence, drop a filter, or add --keep all."))
    elif out or len(found.rules) > top:
        blocks.append(
            Text(f"Every rule is in {out}." if out else "For every rule, add --out FILE or --json.")
        )
    return Section("Association rules", blocks)
