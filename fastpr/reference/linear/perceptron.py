"""The perceptron's error-correction rule."""

from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Matrix, Vector, as_lists, dot, one_each, precision_of, visits


class PerceptronEpoch(NamedTuple):
    """The weights after a pass, its errors, and the mean of the weights on the way."""

    weights: Any
    errors: float
    mean_weights: Any


def corrections(W: Matrix, x: Vector, label: int) -> list[tuple[int, int]]:
    """Return which weight vectors must move, each with +1 for toward x or -1 for away."""
    if len(W) == 1:
        t = +1 if label == 1 else -1
        return [] if t * dot(W[0], x) > 0 else [(0, t)]
    scores = [dot(w, x) for w in W]
    rival = max((k for k in range(len(W)) if k != label), key=lambda k: scores[k])
    return [] if scores[label] > scores[rival] else [(label, +1), (rival, -1)]


def perceptron_epoch(
    X: Any,
    y: Any,
    weights: Any,
    *,
    learning_rate: float = 1.0,
    rule: str = "online",
    order: Any = None,
    sample_weight: Any = None,
    offset: Any = None,
    scale: Any = None,
) -> PerceptronEpoch:
    """Make one pass of error correction: w += ρ t x for each misclassified x.

    Examples
    --------
    >>> from fastpr.reference import perceptron_epoch
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1]
    >>> perceptron_epoch(X, y, [1, 1, -1.5], learning_rate=0.2).weights
    array([ 1.2,  1.2, -1.1])
    """
    precision = precision_of(weights)

    def rounded(value: float) -> float:
        return float(precision(value))

    rows, W = as_lists(X), as_lists(np.atleast_2d(weights))
    n_features = len(W[0]) - 1
    offsets = one_each(0 if offset is None else offset, n_features)
    scales = one_each(1 if scale is None else scale, n_features)
    importance = one_each(1 if sample_weight is None else sample_weight, len(rows))

    errors, history = 0.0, []
    batch = [[0.0] * len(w) for w in W]
    for row in visits(order, len(rows)):
        x = [(v - o) * s for v, o, s in zip(rows[row], offsets, scales, strict=True)] + [1.0]
        moves = corrections(W, x, int(y[row]))
        if moves:
            errors += importance[row]
        for k, t in moves:
            step = rounded(learning_rate) * importance[row] * t
            if rule == "online":
                W[k] = [rounded(w + rounded(step * v)) for w, v in zip(W[k], x, strict=True)]
            else:
                batch[k] = [total + step * v for total, v in zip(batch[k], x, strict=True)]
        history.append(list(W))

    if rule == "batch":
        for k in range(len(W)):
            W[k] = [rounded(w + rounded(total)) for w, total in zip(W[k], batch[k], strict=True)]
    mean = np.mean(history, axis=0) if history and rule == "online" else np.array(W)
    shape = np.shape(weights)
    return PerceptronEpoch(np.array(W, precision).reshape(shape), errors, mean.reshape(shape))
