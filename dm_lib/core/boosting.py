"""Loading LightGBM, which needs a system library that a bare machine may lack."""

import sys
from typing import Any

from dm_lib.core.errors import UserError


def lightgbm() -> Any:
    try:
        import lightgbm
    except OSError:
        remedy = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
        raise UserError(f"LightGBM cannot start without the OpenMP library. Run “{remedy}”.") from None
    return lightgbm
