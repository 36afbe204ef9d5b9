"""The parts of perceptron training that surround a pass: scaling, starting, stopping."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..backend.core import FLOAT64, Array, Moments, all_finite, dense_rows

# A feature that is rarely non-zero has a tiny deviation. Dividing by it would
# give those few rows huge values, so no feature spans more than this many units.
WIDEST_SPAN = 8
# A margin worth waiting for, as a share of the rows' typical length.
CLEAR_MARGIN = 0.002
# By then an average of the weights has settled, and more passes serve only to separate.
SETTLING_PASSES = 32


class Scaling(NamedTuple):
    """The perceptron learns on ``(X - offset) * scale``."""

    offset: Array
    scale: Array

    @classmethod
    def identity(cls, n_features: int) -> "Scaling":
        """Return the scaling of the plain rule."""
        return cls(np.zeros(n_features), np.ones(n_features))

    @classmethod
    @np.errstate(all="ignore")
    def standard(cls, moments: Moments) -> "Scaling":
        """Centre each feature and give it about unit spread."""
        span = moments.highest - moments.lowest
        deviation = np.sqrt(moments.scatter / moments.weight)
        # The bounds also stand in for a variance that under- or overflowed.
        scale = 1 / np.maximum(np.fmin(deviation, span / 2), span / WIDEST_SPAN)
        varies = span > 8 * np.finfo(FLOAT64).eps * np.abs(moments.mean)
        return cls(moments.mean, np.where(varies & np.isfinite(scale), scale, 0))

    @np.errstate(all="ignore")
    def radius(self, moments: Moments) -> float:
        """Return the root mean square length of a scaled row with its 1, once centred."""
        variances = np.fmin(moments.scatter / moments.weight * self.scale**2, 1)
        return math.sqrt(1 + variances.sum())

    @np.errstate(all="ignore")
    def fold(self, weights: Array) -> tuple[Array, Array]:
        """Return the coefficients and intercepts that score unscaled rows the same."""
        coef = weights[:, :-1] * self.scale
        intercept = weights[:, -1] - np.einsum("ij,j->i", coef, self.offset)
        if not all_finite(intercept):
            raise ValueError(
                "the weights overflowed: X is too small in scale, or learning_rate too large"
            )
        return coef.astype(weights.dtype, copy=False), intercept.astype(weights.dtype, copy=False)


def bisector(
    X: Any, y: Array, rows: Array, n_classes: int, scaling: Scaling, rng: np.random.Generator
) -> Array:
    """Draw one of `rows` for each class, and return weights that pick the nearest.

    With two classes, that is the hyperplane halfway between the two. A class
    without rows, as in a first small batch, starts at zero.
    """
    shuffled = rng.permutation(rows)
    present, first = np.unique(y[shuffled], return_index=True)
    patterns = np.zeros((n_classes, X.shape[1]))
    patterns[present] = (dense_rows(X, shuffled[first]) - scaling.offset) * scaling.scale
    weights = np.column_stack([patterns, -np.square(patterns).sum(axis=1) / 2])
    return weights[1:] - weights[:1] if n_classes == 2 else weights


class Progress:
    """Tells when more passes are of no use.

    Errors often stop falling long before separable data is separated, so that
    alone is no reason to stop. But each correction moves the weights by at least
    the margin along the best direction (Novikoff's argument). Many corrections
    that add up to a small move prove that there is no clear margin. Where errors
    are few that takes long, so `search` is asked once for a proof of its own.
    """

    def __init__(
        self,
        weights: Array,
        radius: float,
        learning_rate: float,
        least_gain: float,
        patience: int,
        search: Callable[[float], bool] | None,
    ) -> None:
        self._search = search
        self._least_gain, self._patience = least_gain, patience
        self._learning_rate = learning_rate
        # With many classes, a correction moves two vectors of the many in one norm.
        self._clear_margin = CLEAR_MARGIN * radius * min(1, 2 / math.sqrt(len(weights)))
        self._fewest_errors = math.inf
        self._idle_passes = self._n_passes = 0
        self._landmark, self._errors_since = weights, 0.0
        self._no_clear_margin = False

    def stalled(self, errors: float, weights: Array) -> bool:
        """Take in a pass that made some errors, and tell whether to stop."""
        gained = errors < self._fewest_errors - self._least_gain
        self._idle_passes = 0 if gained else self._idle_passes + 1
        self._fewest_errors = min(self._fewest_errors, errors)
        self._n_passes += 1
        self._errors_since += errors
        if not self._no_clear_margin:
            move = (weights - self._landmark) / self._errors_since / self._learning_rate
            self._no_clear_margin = float(np.vdot(move, move)) < self._clear_margin**2
            if self._n_passes.bit_count() == 1:  # forget the large early moves
                self._landmark, self._errors_since = weights, 0.0
        if self._idle_passes < self._patience:
            return False
        if self._search and self._n_passes >= SETTLING_PASSES and not self._no_clear_margin:
            self._no_clear_margin, self._search = self._search(self._clear_margin), None
        return self._no_clear_margin
