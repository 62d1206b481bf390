"""Choosing the kind of economics."""

from typing import get_args

import streamlit as st
from msgspec.structs import replace

from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.terms import Kind


def of_chosen_kind(economics: Economics) -> Economics:
    """Draw this outside any form, so that the form below it asks for the kind's own terms at once."""
    kind = st.segmented_control(
        "Kind of decision",
        get_args(Kind),
        default=economics.kind,
        required=True,
        format_func=str.capitalize,
        key=f"kind of economics {economics.kind}",
    )
    return replace(economics, kind=kind)
