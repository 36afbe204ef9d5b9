"""The perceptron with a penalty, each class against the rest."""

from typing import Any

import numpy as np

from ..core.lists import as_lists, dot


def penalized_epoch(
    X: Any,
    y: Any,
    sample_weight: Any,
    class_weight: Any,
    order: Any,
    step: Any,
    start: Any,
    active: list[int],
) -> tuple[tuple[Any, Any, int], int, Any]:
    """At each row: score it, decay the weights, correct an error, and apply the L1 penalty.

    Examples
    --------
    >>> from fastpr.reference.linear import penalized_epoch
    >>> step, start = (1, 1, 1, 0.5), ([[0, 0]], [[0]], 0)
    >>> penalized_epoch([[2]], [1], [], [1, 1], [0], step, start, [0])[0][0]
    array([[1.5, 1. ]])
    """
    rate, bias_rate, decay, shrinkage = step
    is_sparse = hasattr(X, "toarray")
    rows, W, paid, n_before = as_lists(X), as_lists(start[0]), as_lists(start[1]), start[2]
    errors, losses = 0, []
    for unit in active:
        w, positive, loss = W[unit], unit if len(W) > 1 else 1, 0.0
        for n_steps, row in enumerate(order, n_before + 1):
            x, t = rows[row], 1 if y[row] == positive else -1
            margin = t * dot(w, [*x, 1.0])
            w[:-1] = [decay * value for value in w[:-1]]
            if margin <= 0:
                errors, loss = errors + 1, loss - margin
                size = float(t * sample_weight[row] if len(sample_weight) else t)
                size *= class_weight[y[row]] if t == 1 or len(W) == 1 else 1
                w[:-1] = [value + size * rate * v for value, v in zip(w, x, strict=False)]
                w[-1] += size * bias_rate * (0.01 if is_sparse else 1)
            for j, value in enumerate(w[:-1]):
                if shrinkage and value and (x[j] or not is_sparse):
                    sign = 1 if value > 0 else -1
                    owed = n_steps * shrinkage + sign * paid[unit][j]
                    w[j] = sign * max(0.0, abs(value) - owed)
                    paid[unit][j] += w[j] - value
        losses.append(loss / len(order))
    return (np.array(W), np.array(paid), n_before + len(order)), errors, np.array(losses)
