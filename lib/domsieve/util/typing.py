"""Type aliases for NumPy arrays, by dtype."""

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type Int32Array = NDArray[np.int32]
type UInt8Array = NDArray[np.uint8]
