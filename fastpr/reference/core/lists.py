"""Between arrays and the plain lists that the references work on."""

from typing import Any

import numpy as np

Vector = list[float]
Matrix = list[Vector]


def as_lists(array: Any) -> Any:
    """Return a dense or sparse array as (nested) lists of floats."""
    dense = array.toarray() if hasattr(array, "toarray") else array
    return np.asarray(dense, dtype=float).tolist()


def one_each(value: Any, count: int) -> Vector:
    """Return `count` floats, from as many or from one."""
    return as_lists(np.broadcast_to(value, count))


def visits(order: Any, n_rows: int) -> list[int]:
    """Return the rows of a pass: by default each one, in turn."""
    return list(range(n_rows)) if order is None else [int(row) for row in order]


def precision_of(array: Any) -> Any:
    """Return the float type that results take from this argument."""
    return np.float32 if np.asarray(array).dtype == np.float32 else np.float64


def add_up(terms: Any) -> float:
    """Add from left to right. Python's own `sum` rounds differently from 3.12 on."""
    total = 0.0
    for term in terms:
        total += term
    return total


def dot(a: Vector, b: Vector) -> float:
    """Return the dot product."""
    return add_up(p * q for p, q in zip(a, b, strict=True))
