"""Learning vector quantisation: LVQ1, OLVQ1, LVQ3, GLVQ, GMLVQ and LGMLVQ."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..core.lists import Matrix, Vector, as_lists, dot, one_each, visits


class LVQEpoch(NamedTuple):
    """The prototypes after a pass, and OLVQ1's rates or the learned matrices."""

    prototypes: Any
    state: Any


def difference(a: Vector, b: Vector) -> Vector:
    """Return a - b, and 0 where `a` is missing."""
    return [0.0 if math.isnan(p) else p - q for p, q in zip(a, b, strict=True)]


def moved(w: Vector, share: float, direction: Vector) -> Vector:
    """Return w + share * direction."""
    return [p + share * q for p, q in zip(w, direction, strict=True)]


def times(matrix: Any, x: Vector) -> Vector:
    """Return the product of a matrix and a vector."""
    return [dot(list(row), x) for row in matrix]


def squared_distance(x: Vector, w: Vector, omega: Matrix) -> float:
    """Return |Ω(x - w)|²."""
    image = times(omega, difference(x, w))
    return dot(image, image)


def normalised(omega: Matrix) -> Matrix:
    """Return Ω scaled to trace(ΩᵀΩ) = 1."""
    norm = math.sqrt(sum(dot(axis, axis) for axis in omega))
    return [[value / norm for value in axis] for axis in omega]


def ranked(x: Vector, W: Matrix, omegas: list[Matrix]) -> list[int]:
    """Return the prototypes' numbers, nearest first."""
    return sorted(range(len(W)), key=lambda k: squared_distance(x, W[k], omegas[k]))


def lvq3_shares(
    d: Vector, is_right: list[bool], rate: float, window: float, epsilon: float
) -> Vector:
    """Return the steps of the two nearest prototypes, given their squared distances."""
    if all(is_right):
        return [epsilon * rate] * 2
    if any(is_right) and math.sqrt(d[0]) > (1 - window) / (1 + window) * math.sqrt(d[1]):
        return [rate if right else -rate for right in is_right]
    return [0.0, 0.0]


def glvq_step(
    x: Vector, pair: list[int], W: Matrix, omegas: list[Matrix], rate: float, steepness: float
) -> list[Matrix]:
    """Move a right and a wrong prototype, and return the cost's gradient in the Ω of each."""
    near, far = (squared_distance(x, W[k], omegas[k]) for k in pair)
    total = near + far or 1
    sigmoid = 1 / (1 + math.exp(-steepness * (near - far) / total))
    slope = 4 * sigmoid * (1 - sigmoid) * 2 / total**2
    gradients = []
    for k, cost_by_distance in zip(pair, (slope * far, -slope * near), strict=True):
        diff = difference(x, W[k])
        image = times(omegas[k], diff)
        direction = times(zip(*omegas[k], strict=True), image)
        direction = [0.0 if math.isnan(p) else q for p, q in zip(x, direction, strict=True)]
        half_way = 0.5 * dot(image, image) / (dot(direction, direction) or 1)
        W[k] = moved(W[k], max(-half_way, min(2 * rate * cost_by_distance, half_way)), direction)
        gradients.append([[2 * cost_by_distance * u * value for value in diff] for u in image])
    return gradients


def descended(omega: Matrix, rate: float, gradient: Matrix) -> Matrix:
    """Return Ω - rate * gradient."""
    return [moved(a, -rate, b) for a, b in zip(omega, gradient, strict=True)]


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
    window: float = 0.2,
    epsilon: float = 0.1,
    ignore_nan: bool = False,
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
    if not ignore_nan and np.isnan(rows).any():
        raise ValueError("X contains NaN")
    omega = np.eye(len(W[0]))
    if rule in ("gmlvq", "lgmlvq"):
        omega = omega / math.sqrt(len(omega)) if state is None else np.asarray(state, float)
    omegas = np.broadcast_to(omega, (len(W), *omega.shape[-2:])).tolist()
    first_rate = next(iter(np.ravel(learning_rate)), 0.0)
    own_rates = one_each(state if rule == "olvq1" and state is not None else first_rate, len(W))

    stepped, searched = omegas[0], (W, omegas)
    for step, row in enumerate(steps):
        x, is_right = rows[row], [label == y[row] for label in prototype_labels]
        if rule != "lgmlvq" or step % 32 == 0:
            searched = list(W), list(omegas)
        ranking = ranked(x, *searched)
        if rule in ("lvq1", "olvq1"):
            m = ranking[0]
            s = +1 if is_right[m] else -1
            W[m] = moved(
                W[m], s * (own_rates[m] if rule == "olvq1" else rates[step]), difference(x, W[m])
            )
            own_rates[m] = min(own_rates[m] / (1 + s * own_rates[m]), rates[step])
            continue
        if rule == "lvq3":
            pair = ranking[:2]
            d = [squared_distance(x, W[k], omegas[k]) for k in pair]
            shares = lvq3_shares(d, [is_right[k] for k in pair], rates[step], window, epsilon)
            for k, share in zip(pair, shares, strict=True):
                W[k] = moved(W[k], share, difference(x, W[k]))
            continue
        pair = [next(k for k in ranking if is_right[k] == wanted) for wanted in (True, False)]
        gradients = glvq_step(x, pair, W, omegas, rates[step], steepness)
        for k, gradient in zip(pair, gradients, strict=True):
            if rule == "lgmlvq":
                omegas[k] = normalised(descended(omegas[k], omega_rates[step], gradient))
            elif rule == "gmlvq":
                stepped = descended(stepped, omega_rates[step], gradient)
        if rule == "gmlvq" and ((step + 1) % 16 == 0 or step + 1 == len(steps)):
            stepped = normalised(stepped)
            omegas = [stepped] * len(W)
    states = {"olvq1": own_rates, "gmlvq": omegas[0], "lgmlvq": omegas}
    return LVQEpoch(np.array(W), np.array(states[rule]) if rule in states else None)


def class_margins(
    X: Any, prototypes: Any, prototype_labels: Any, n_classes: int, omega: Any = None
) -> Any:
    """Return (d⁻ - d⁺) / (d⁻ + d⁺) for each row and class, given prototypes of two or more.

    Examples
    --------
    >>> from fastpr.reference.competitive import class_margins
    >>> class_margins([[1.0]], [[0.0], [4.0]], [0, 1], 3)
    array([[ 0.8, -0.8, -1. ]])
    """
    margins = np.full((len(X), n_classes), -1.0)
    W = as_lists(prototypes)
    omega = np.eye(len(W[0])) if omega is None else omega
    omegas = np.broadcast_to(omega, (len(W), *np.shape(omega)[-2:])).tolist()
    for row, x in enumerate(as_lists(X)):
        d = [squared_distance(x, W[k], omegas[k]) for k in range(len(W))]
        for label in set(prototype_labels):
            own = min(d[k] for k in range(len(d)) if prototype_labels[k] == label)
            other = min(d[k] for k in range(len(d)) if prototype_labels[k] != label)
            margins[row, label] = (other - own) / (other + own or 1)
    return margins
