"""What users choose: the columns of the network, and how many links it may have."""

from typing import Annotated

from dm_lib.core.params import Param, Settings

MOST_COLUMNS = 100
MOST_LEVELS = 20


class NetworkSetup(Settings, frozen=True):
    columns: Annotated[tuple[str, ...], Param("Columns", "Those to link.", pick="column")] = ()
    ranges: Annotated[int, Param("Ranges", "How many to cut each numeric column into.", low=2, high=10)] = 4
    predict: Annotated[
        str | None,
        Param(
            "Column to predict",
            "Scoring gives its likeliest value in every row, from the other columns.",
            pick="column",
        ),
    ] = None


class NetworkSearch(Settings, frozen=True):
    parents: Annotated[
        int,
        Param(
            "Most parents",
            "How many columns one may depend on directly. 1 gives a Chow-Liu tree.",
            low=1,
            high=4,
        ),
    ] = 3
    holdout: Annotated[
        float,
        Param(
            "Held out",
            "The share of rows kept back to check the network.",
            low=0.05,
            high=0.5,
            share=True,
            advanced=True,
        ),
    ] = 0.2
