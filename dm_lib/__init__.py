"""The library behind DM Workbench's pages and its `dm` command."""

import time

__version__ = "0.1.0"

STARTED = time.monotonic()
