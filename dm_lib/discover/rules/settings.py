"""What users choose: where the baskets are in a table, and which rules to look for."""

from typing import Annotated, Literal

from dm_lib.core.params import Param, Settings
from dm_lib.discover.rules.rules import Keep

Layout = Literal["order lines", "attributes"]

_LINES, _ATTRIBUTES = ("layout", "order lines"), ("layout", "attributes")
_NAMING = "For attributes, write “Churn: Yes”, or a column’s name for all of its values."


class BasketSetup(Settings, frozen=True):
    layout: Annotated[
        Layout,
        Param(
            "Layout",
            "Order lines: each row is one item in one basket. Attributes: each row is a basket of its values.",
        ),
    ] = "order lines"
    basket: Annotated[
        str | None, Param("Basket", "Such as an order, a visit or a customer.", pick="column", when=_LINES)
    ] = None
    item: Annotated[str | None, Param("Item", "Such as a product’s name.", pick="column", when=_LINES)] = None
    quantity: Annotated[
        str | None,
        Param(
            "Quantity",
            "Lines with a quantity of zero or less, such as cancellations, are left out.",
            pick="numeric column",
            when=_LINES,
        ),
    ] = None
    columns: Annotated[
        tuple[str, ...],
        Param("Columns", "Those whose values are the items.", pick="column", when=_ATTRIBUTES),
    ] = ()
    ranges: Annotated[
        int, Param("Ranges", "How many to cut each numeric column into.", low=2, high=10, when=_ATTRIBUTES)
    ] = 4


class RuleSearch(Settings, frozen=True):
    support: Annotated[
        float | None,
        Param(
            "Least support",
            "The share of baskets that hold all of a rule’s items. If empty, it is chosen to suit the data.",
            low=0,
            high=1,
            share=True,
        ),
    ] = None
    confidence: Annotated[
        float | None,
        Param(
            "Least confidence",
            "The share of a rule’s baskets in which it is right. If empty, it is chosen to suit the data.",
            low=0,
            high=1,
            share=True,
        ),
    ] = None
    longest: Annotated[
        int | None, Param("Most items in a rule", "Both sides count. If empty, there is no limit.", low=2)
    ] = 4
    keep: Annotated[
        Keep,
        Param(
            "Rules to keep",
            "Not redundant: more confident than every simpler rule. Significant: also by more than chance.",
        ),
    ] = "significant"
    having: Annotated[
        tuple[str, ...], Param("With one of these items", f"On either side. {_NAMING}", advanced=True)
    ] = ()
    then: Annotated[
        tuple[str, ...], Param("Leading to one of these items", f"On the right. {_NAMING}", advanced=True)
    ] = ()
    without: Annotated[
        tuple[str, ...], Param("Without these items", f"Such as postage or bags. {_NAMING}", advanced=True)
    ] = ()
    lift: Annotated[float, Param("Least lift", "0 lets every rule pass.", low=0, advanced=True)] = 0.0
    largest: Annotated[
        int | None,
        Param("Largest basket", "Baskets with more items than this are not mined.", low=2, advanced=True),
    ] = None
    holdout: Annotated[
        float,
        Param(
            "Held out",
            "The share of baskets kept back to check the rules.",
            low=0,
            high=0.5,
            share=True,
            advanced=True,
        ),
    ] = 0.2
