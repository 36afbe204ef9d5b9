"""Learning vector quantisation: LVQ1, OLVQ1, GLVQ and GMLVQ."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Matrix, Vector, as_lists, dot, one_each, visits
from .nearest import dissimilarity, winner


class LVQEpoch(NamedTuple):
    """The prototypes after a pass, and OLVQ1's rates or GMLVQ's Ω."""

    prototypes: Any
    state: Any


def difference(a: Vector, b: Vector) -> Vector:
    """Return a - b."""
    return [p - q for p, q in zip(a, b, strict=True)]


def moved(w: Vector, share: float, direction: Vector) -> Vector:
    """Return w + share * direction."""
    return [p + share * q for p, q in zip(w, direction, strict=True)]


def times(matrix: Any, x: Vector) -> Vector:
    """Return the product of a matrix and a vector."""
    return [dot(list(row), x) for row in matrix]


def glvq_step(
    x: Vector, is_right: list[bool], W: Matrix, omega: Matrix, rate: float, steepness: float
) -> Matrix:
    """Move the nearest right and wrong prototypes, and return the cost's gradient in Ω."""
    diffs = [difference(x, w) for w in W]
    images = [times(omega, diff) for diff in diffs]
    d = [dot(image, image) for image in images]
    right = min((k for k in range(len(W)) if is_right[k]), key=lambda k: d[k])
    wrong = min((k for k in range(len(W)) if not is_right[k]), key=lambda k: d[k])
    gradient = [[0.0] * len(x) for _ in omega]
    if d[right] + d[wrong] == 0:
        return gradient
    mu = (d[right] - d[wrong]) / (d[right] + d[wrong])
    sigmoid = 1 / (1 + math.exp(-steepness * mu))
    slope = 4 * sigmoid * (1 - sigmoid) * 2 / (d[right] + d[wrong]) ** 2
    for k, cost_by_distance in ((right, slope * d[wrong]), (wrong, -slope * d[right])):
        direction = times(zip(*omega, strict=True), images[k])
        half_way = 0.5 * d[k] / (dot(direction, direction) or 1)
        W[k] = moved(W[k], max(-half_way, min(2 * rate * cost_by_distance, half_way)), direction)
        gradient = [
            moved(row, 2 * cost_by_distance * u, diffs[k])
            for row, u in zip(gradient, images[k], strict=True)
        ]
    return gradient


def lvq_epoch(
    X: Any,
    y: Any,
    prototypes: Any,
    prototype_labels: Any,
    *,
    learning_rate: Any,
    rule: str = "glvq",
    order: Any = None,
    steepness: float = 0.0,
    state: Any = None,
    relevance_rate: Any = 0.0,
) -> LVQEpoch:
    """Make one pass, in which prototypes move toward their class's rows and away from others.

    Examples
    --------
    >>> from fastpr.reference import lvq_epoch
    >>> X, y = [[1.0], [3.0]], [0, 0]
    >>> lvq_epoch(X, y, [[0.0], [4.0]], [0, 1], rule="lvq1", learning_rate=0.5).prototypes.ravel()
    array([0.5, 4.5])
    """
    rows, W = as_lists(X), as_lists(prototypes)
    steps = visits(order, len(rows))
    rates, omega_rates = one_each(learning_rate, len(steps)), one_each(relevance_rate, len(steps))
    omega = as_lists(np.eye(len(W[0])))
    if rule == "gmlvq":
        omega = as_lists(np.eye(len(omega)) / math.sqrt(len(omega)) if state is None else state)
    first_rate = next(iter(np.ravel(learning_rate)), 0.0)
    own_rates = one_each(state if rule == "olvq1" and state is not None else first_rate, len(W))

    stepped = omega
    for step, row in enumerate(steps):
        x, is_right = rows[row], [label == y[row] for label in prototype_labels]
        if rule in ("lvq1", "olvq1"):
            m = winner(x, W, "euclidean")
            s = +1 if is_right[m] else -1
            W[m] = moved(
                W[m], s * (own_rates[m] if rule == "olvq1" else rates[step]), difference(x, W[m])
            )
            own_rates[m] = min(own_rates[m] / (1 + s * own_rates[m]), rates[step])
            continue
        gradient = glvq_step(x, is_right, W, omega, rates[step], steepness)
        if rule == "gmlvq":
            stepped = [
                moved(a, -omega_rates[step], b) for a, b in zip(stepped, gradient, strict=True)
            ]
            if (step + 1) % 16 == 0 or step + 1 == len(steps):
                norm = math.sqrt(sum(dot(axis, axis) for axis in stepped))
                omega = stepped = [[value / norm for value in axis] for axis in stepped]
    states = {"olvq1": np.array(own_rates), "gmlvq": np.array(omega)}
    return LVQEpoch(np.array(W), states.get(rule))


def class_margins(X: Any, prototypes: Any, prototype_labels: Any, n_classes: int) -> Any:
    """Return (d⁻ - d⁺) / (d⁻ + d⁺) for each row and class, given prototypes of two or more.

    Examples
    --------
    >>> from fastpr.reference.competitive import class_margins
    >>> class_margins([[1.0]], [[0.0], [4.0]], [0, 1], 3)
    array([[ 0.8, -0.8, -1. ]])
    """
    margins = np.full((len(X), n_classes), -1.0)
    for row, x in enumerate(as_lists(X)):
        d = [dissimilarity(x, w, "euclidean") for w in as_lists(prototypes)]
        for label in set(prototype_labels):
            own = min(d[k] for k in range(len(d)) if prototype_labels[k] == label)
            other = min(d[k] for k in range(len(d)) if prototype_labels[k] != label)
            margins[row, label] = (other - own) / (other + own or 1)
    return margins
