"""The scale of the data, which sets tolerances and rates."""

import numpy as np

from ..backend._moments import Moments


def check_size(size: float) -> None:
    """Refuse data of a largest magnitude whose square float64 cannot hold."""
    if size > 1e150 or 0 < size < 1e-140:
        raise ValueError(
            f"X has values of size {size:.0e}, whose squares float64 cannot hold; rescale it"
        )


def mean_variance(moments: Moments) -> float:
    """Return the features' mean variance."""
    check_size(max(np.abs(moments.lowest).max(), np.abs(moments.highest).max()))
    return float(moments.scatter.mean() / moments.weight)
