"""Loading LightGBM, which needs a system library that a bare machine may lack."""

import sys
import threading
from typing import Any

from dm_lib.core.errors import UserError

_thread = threading.local()


def lightgbm() -> Any:
    """Call this on each thread that uses it: LightGBM prints its log there until told otherwise."""
    try:
        import lightgbm
        import numpy as np
    except OSError:
        remedy = "brew install libomp" if sys.platform == "darwin" else "apt install libgomp1"
        raise UserError(f"LightGBM cannot start without the OpenMP library. Run “{remedy}”.") from None
    if not hasattr(_thread, "hushed"):
        _thread.hushed = lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1}).construct()
    return lightgbm
