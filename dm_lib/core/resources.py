"""Where `app.py`, `pages/` and `data/` are (inside the package in a wheel), and where projects live."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
APP_ROOT = PACKAGE / "_app" if (PACKAGE / "_app").is_dir() else PACKAGE.parent


def home() -> Path:
    return Path(os.environ.get("DM_HOME") or "~/dm-workbench").expanduser().resolve()
