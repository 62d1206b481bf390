"""Importing Evidently, which takes seconds."""

import gc
import os
import sys
from importlib import import_module

NO_TELEMETRY = {"DO_NOT_TRACK": "1"}


def load() -> None:
    """The import makes many lasting objects, which the collector would otherwise search again and again."""
    os.environ.update(NO_TELEMETRY)
    if "evidently" not in sys.modules:
        gc.disable()
        try:
            import_module("evidently")
        finally:
            gc.freeze()
            gc.enable()
