"""Distances between texts' standardised word frequencies."""

from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist, squareform

from ..core.checks import Array
from .ridge import inner_products

Distance = Literal["cosine", "burrows"]


def fit_z_scores(shares: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """Return each column's mean, and the inverse of its deviation or else 0."""
    mean = np.average(shares, axis=0, weights=weights)
    variance = np.average(np.square(shares - mean), axis=0, weights=weights)
    variance *= len(shares) / (len(shares) - 1)
    return mean, np.power(variance, -0.5, np.zeros_like(mean), where=np.ptp(shares, axis=0) > 0)


def _unit(rows: Array) -> Array:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def delta(A: Array, B: Array, distance: Distance) -> Array:
    """Return the cosine or Burrows's Delta from each row of z-scores to each of another table."""
    if distance == "burrows":
        return cdist(A, B, "cityblock") / A.shape[1]
    return np.maximum(1 - inner_products(_unit(A), _unit(B)), 0)


def delta_terms(a: Array, b: Array, distance: Distance) -> Array:
    """Return each word's part of the Delta between two rows, but for a constant."""
    return np.abs(a - b) / len(a) if distance == "burrows" else -_unit(a) * _unit(b)


def ward_tree(distances: Array) -> Array:
    """Return SciPy's linkage matrix of a square table, by Ward's method."""
    return linkage(squareform(distances, checks=False), "ward")


def branches(tree: Array) -> list[frozenset[int]]:
    """Return the leaves under each row of a linkage matrix."""
    leaves = [frozenset([leaf]) for leaf in range(len(tree) + 1)]
    for left, right in tree[:, :2].astype(int):
        leaves.append(leaves[left] | leaves[right])
    return leaves[len(tree) + 1 :]
