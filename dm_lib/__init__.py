"""The library behind DM Workbench's pages and its `dm` command.

`load_model`, `check_on_spark` and `UserError` are public: see docs/portable.md and docs/spark.md.
The rest is internal.
"""

from __future__ import annotations

import time
from importlib import import_module
from os import PathLike
from typing import Any

__version__ = "0.3.0"

STARTED = time.monotonic()


def load_model(path: str | PathLike[str]) -> Any:
    """The model in a file from `dm export --format model`, as a `LoadedModel`. No code in the file runs."""
    # By name, since every layer imports this package and so must not depend on what it loads.
    return import_module("dm_lib.export.loaded").LoadedModel.at(path)


def check_on_spark(
    frame: Any,
    project: str | PathLike[str],
    *,
    deployment: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
) -> Any:
    """A Spark frame's scores from the project's model and, if that is deployed, its drift: a `SparkBatch`."""
    return import_module("dm_lib.project.spark").check(frame, project, deployment, date_order, decimal)


def __getattr__(name: str) -> Any:
    if name == "UserError":
        return import_module("dm_lib.core.errors").UserError
    raise AttributeError(f"module 'dm_lib' has no attribute '{name}'")
