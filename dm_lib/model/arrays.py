"""Numbers in bulk, as a stored model holds them."""

from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

ArrayType = Literal["<f8", "<f4", "<u4", "|b1"]

_LARGEST = float(np.finfo(np.float32).max)


class Array(Struct, frozen=True):
    """Little-endian values in row order, which JSON holds as Base64."""

    type: ArrayType
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, values: ArrayLike, type: ArrayType = "<f8") -> "Array":
        array = np.asarray(values, type)
        return cls(type, array.shape, array.tobytes())

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(self.data, self.type).reshape(self.shape)


def bounded(features: np.ndarray) -> np.ndarray:
    """The features within single precision's range, where neither squares nor sums overflow."""
    return np.asarray(np.clip(features, -_LARGEST, _LARGEST))
