"""Short names for the arrays and documents that pass between the parts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Masks = NDArray[np.int8]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Json = dict[str, Any]
