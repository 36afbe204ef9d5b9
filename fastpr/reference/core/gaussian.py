"""Gaussians with independent features."""

import math
from typing import Any

import numpy as np

from .lists import add_up, as_lists


def gaussian_scores(X: Any, means: Any, variances: Any) -> Any:
    """Add up -(x - μ)² / 2σ² - ln(2πσ²) / 2 over the values that are not missing.

    Examples
    --------
    >>> from fastpr.reference import gaussian_scores
    >>> gaussian_scores([[0.0]], [[0.0], [2.0]], [[1.0], [1.0]]).round(3)
    array([[-0.919, -2.919]])
    """
    gaussians = list(zip(as_lists(means), as_lists(variances), strict=True))
    scores = [
        add_up(
            -((x - mu) ** 2) / (2 * var) - math.log(2 * math.pi * var) / 2
            for x, mu, var in zip(row, mean, variance, strict=True)
            if not math.isnan(x)
        )
        for row in as_lists(X)
        for mean, variance in gaussians
    ]
    return np.array(scores).reshape(-1, len(gaussians))
