"""From counts of n-grams to the dense rows that a classifier takes."""

import functools
from typing import Any

import numpy as np
from scipy.special import gammaln

from ..core.blocks import split_rows
from ..core.checks import FLOAT32, FLOAT64, Array
from ..core.threads import map_threads

# Columns whose shares differ by less than a factor of exp(1 / this) share one correction.
LEVELS_PER_LOG = 32
# Dividing by this power of the deviation, not all of it, keeps rare n-grams in their place.
SCALING_POWER = 0.75
# Values in a block of rows, which stays in the cache between its passes.
ROW_BLOCK_VALUES = 200_000


@functools.cache
def _poisson_roots() -> tuple[Array, Array]:
    """Return some logarithms of a Poisson mean, and the expected root over the mean's root."""
    logs, counts = np.linspace(-25, 5, 601), np.arange(1, 300)[:, None]
    chances = np.exp(counts * logs - np.exp(logs) - gammaln(counts + 1))
    return logs, (chances * np.sqrt(counts)).sum(axis=0) / np.exp(logs / 2)


def _totals(counts: Any) -> Array:
    return np.maximum(counts @ np.ones(counts.shape[1], counts.dtype), 1).astype(FLOAT64)


def mean_shares(counts: Any, weights: Array) -> Array:
    """Return the weighted mean of each column's share of its row."""
    return counts.T @ (weights / weights.sum() / _totals(counts)).astype(FLOAT32)


def root_rows(counts: Any, shares: Array | None) -> Array:
    """Return the root of each count's share of its row, which evens out the noise.

    A short text has more zeros, and so lower roots. Given the columns' usual `shares`, each
    root loses what chance would give it in a text of that length.
    """
    totals, rows = _totals(counts), np.empty(counts.shape, FLOAT32)
    expected, levels = np.zeros((len(rows), 1), FLOAT32), np.zeros(rows.shape[1], np.intp)
    if shares is not None:
        levels = np.rint(-LEVELS_PER_LOG * np.log(shares, dtype=FLOAT64)).astype(np.intp)
        logs = -np.arange(levels.max() + 1) / LEVELS_PER_LOG
        ratios = np.interp(np.log(totals)[:, None] + logs, *_poisson_roots())
        expected = (ratios * np.exp(logs / 2)).astype(FLOAT32)

    def fill(block: slice) -> None:
        np.take(-expected[block], levels, axis=1, out=rows[block], mode="clip")
        ends = counts.indptr[block.start : block.stop + 1]
        stored, lengths = slice(ends[0], ends[-1]), np.diff(ends)
        places = np.repeat(np.arange(len(lengths)) * rows.shape[1], lengths)
        places += counts.indices[stored]
        roots = np.sqrt(counts.data[stored] / np.repeat(totals[block], lengths))
        rows[block].reshape(-1)[places] += roots.astype(FLOAT32)

    map_threads(fill, _row_blocks(rows))
    return rows


def _row_blocks(rows: Array) -> list[slice]:
    return split_rows(len(rows), max(ROW_BLOCK_VALUES // rows.shape[1], 1), 1)


def fit_scaling(rows: Array, weights: Array) -> tuple[Array, Array]:
    """Return the offset and scale for `standardize`, from weighted rows."""
    shares = (weights / weights.sum()).astype(FLOAT32)

    def moments(columns: slice) -> tuple[Array, Array]:
        # Taken from the first row, a constant column has a variance of exactly zero.
        centred = rows[:, columns] - rows[0, columns]
        shift = np.einsum("i,ij->j", shares, centred)
        centred -= shift
        return rows[0, columns] + shift, np.einsum("i,ij->j", shares, np.square(centred, centred))

    mean, variance = map(
        np.concatenate, zip(*map_threads(moments, _row_blocks(rows.T)), strict=True)
    )
    return mean, np.power(variance, -SCALING_POWER / 2, np.zeros_like(mean), where=variance > 0)


def standardize(rows: Array, offset: Array, scale: Array) -> Array:
    """Shift and scale some rows in place, give each the length 1, and return them."""

    def change(block: slice) -> None:
        own = rows[block]
        own -= offset
        own *= scale
        lengths = np.sqrt(np.square(own).sum(axis=1, keepdims=True))
        own /= np.where(lengths > 0, lengths, 1)

    map_threads(change, _row_blocks(rows))
    return rows


def scaled_rows(values: Any, offset: Array, scale: Array) -> Array:
    """Return sparse values as dense, shifted and scaled rows."""
    rows = values.toarray()
    rows -= offset
    rows *= scale
    return rows
