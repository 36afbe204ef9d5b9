"""Features in order of value, in steps that are short enough for Ctrl-C."""

import itertools

import numpy as np

from ..._kernels.boosting import stumps as kernels
from ..._kernels.boosting.stumps import SortedFeatures
from ..core.blocks import split_rows
from ..core.checks import Array, readonly
from ..core.threads import check_cancelled

# Rows that are sorted, or read in a random order, in one step.
STEP_ROWS = 2**20
# Values sampled for each bucket of a sample sort, so that the buckets come out about equal.
SAMPLED_PER_BUCKET = 64


def rows_by_class(labels: Array) -> Array:
    """Return the rows in order of class."""
    narrow = labels.astype(np.min_scalar_type(labels.max()))  # for a radix sort
    return np.argsort(narrow, kind="stable")


def sort_features(columns: Array, labels: Array, by_class: Array) -> SortedFeatures:
    """Sort checked `columns` (n_features, n_rows) in one step."""
    orders = np.argsort(columns, axis=1).astype(np.uint32)
    runs, bounds = np.empty(columns.size, np.int32), np.empty((len(columns), 3), np.intp)
    features = SortedFeatures(orders, runs, bounds)
    scratch = np.empty((2, columns.shape[1]), np.uint32)
    kernels.find_runs(columns, labels, by_class, features, scratch)
    return features._replace(runs=runs[: bounds[-1, -1]].copy())


def sort_long_feature(values: Array, labels: Array) -> SortedFeatures:
    """Do as `sort_features` for one feature, by a sample sort: a range of values at a time."""
    n_rows = len(values)
    n_buckets = 2 * n_rows // STEP_ROWS + 1
    # Multiples of the golden ratio fall in step with no pattern in the rows.
    spread = np.arange(n_buckets * SAMPLED_PER_BUCKET) * (5**0.5 - 1) / 2 % 1
    edges = np.sort(values[(spread * n_rows).astype(np.intp)])[::SAMPLED_PER_BUCKET]
    # A value that many rows share gets a bucket to itself, as does NaN.
    with np.errstate(over="ignore"):
        edges = np.unique([*edges, *np.nextafter(edges, np.inf), np.nan])
    buckets = np.empty(n_rows, np.uint16)
    for rows in split_rows(n_rows, STEP_ROWS):
        check_cancelled()
        buckets[rows] = edges.searchsorted(values[rows], "right")
    ends = np.bincount(buckets).cumsum().tolist()
    check_cancelled()
    order, runs, n_present = rows_by_class(buckets).astype(np.uint32), [], 0
    for first, end in itertools.pairwise(sorted({0, *ends})):
        members = order[first:end]
        own_values, own_labels = take(values, members), take(labels, members)
        found = sort_features(readonly(own_values[None]), own_labels, rows_by_class(own_labels))
        members[:] = take(members, found.orders[0])
        runs.append(found.runs + np.sign(found.runs) * np.int32(first))
        n_present += found.bounds[0, 1]
    bounds = np.array([[0, n_present, sum(map(len, runs))]], np.intp)
    return SortedFeatures(order[None], np.concatenate(runs), bounds)


def take(values: Array, order: Array) -> Array:
    """Return ``values[order]``, read-only."""
    result = np.empty(len(order), values.dtype)
    for rows in split_rows(len(order), STEP_ROWS):
        check_cancelled()
        values.take(order[rows], out=result[rows], mode="clip")
    return readonly(result)
