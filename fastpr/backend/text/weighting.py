"""From counts of n-grams to the dense rows that a classifier takes."""

from typing import Any

import numpy as np

from ..core.arrays import check_array
from ..core.checks import FLOAT32, FLOAT64, Array
from ..core.moments import column_moments


def _sqrt_frequencies(counts: Any) -> Any:
    """Return the square root of each count's share of its row, which evens out the noise."""
    totals = np.repeat(np.ravel(counts @ np.ones(counts.shape[1])), np.diff(counts.indptr))
    roots = np.sqrt(counts.data / totals).astype(FLOAT32)
    return type(counts)((roots, counts.indices, counts.indptr), counts.shape)


def fit_pareto_scaling(counts: Any, labels: Array) -> tuple[Array, Array]:
    """Return the offset and scale for `unit_rows`, with every class weighing the same."""
    weights = 1 / np.bincount(labels)[labels]
    moments = column_moments(check_array("counts", _sqrt_frequencies(counts), sparse=True), weights)
    # Dividing by the root of the deviation, not all of it, keeps rare n-grams in their place.
    varies = moments.lowest < moments.highest
    scale = np.power(moments.scatter / moments.weight, -0.25, np.zeros(len(varies)), where=varies)
    return moments.mean.astype(FLOAT32), scale.astype(FLOAT32)


def scaled_rows(values: Any, offset: Array, scale: Array) -> Array:
    """Return sparse values as dense, shifted and scaled rows."""
    rows = values.toarray()
    rows -= offset
    rows *= scale
    return rows


def unit_rows(counts: Any, offset: Array, scale: Array) -> Array:
    """Return how each text departs from the average author, as a row of length 1."""
    rows = scaled_rows(_sqrt_frequencies(counts), offset, scale)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=FLOAT64))
    rows /= np.where(lengths > 0, lengths, 1).astype(rows.dtype)[:, None]
    return rows
