"""Read-only views, which guard shared arrays, and let one compiled kernel serve memory maps too."""

import numpy as np


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """Return a contiguous, read-only view, or a copy if the layout or `dtype` needs one."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
