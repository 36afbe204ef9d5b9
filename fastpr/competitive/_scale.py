"""The scale of the data, which sets tolerances and rates."""

import numpy as np

from ..backend.core import Moments, check_size


def mean_variance(moments: Moments) -> float:
    """Return the features' mean variance."""
    check_size(max(np.abs(moments.lowest).max(), np.abs(moments.highest).max()))
    return float(moments.scatter.mean() / moments.weight)
