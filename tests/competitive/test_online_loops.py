"""The passes of the online learners, against known answers."""

import collections
import itertools
import pickle

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from fastpr import OnlineKMeans
from fastpr.backend import competitive_epoch, hebbian_epoch, running_means_epoch
from fastpr.backend.competitive.som import shuffled_rows
from fastpr.backend.core import blocks


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_hexagonal_bubble_moves_seven_units(dtype):
    row, column = np.indices((5, 5)).reshape(2, -1)
    positions = np.column_stack([column + row % 2 / 2, row * np.sqrt(3) / 2]).astype(dtype)
    after = competitive_epoch(
        positions[[12]] + 0.1, positions, positions=positions, neighborhood="bubble"
    )
    assert (after != positions).any(axis=1).sum() == 7


def test_falling_rate_gives_the_running_mean():
    X = np.random.default_rng(0).normal(size=(500, 3))
    centre = competitive_epoch(X, np.zeros((1, 3)), learning_rate=1 / np.arange(1, 501))
    np.testing.assert_allclose(centre[0], X.mean(axis=0))


def test_a_chain_orders_itself():
    rng = np.random.default_rng(0)
    X, radii = rng.random((3000, 1)), np.geomspace(10, 0.5, 3000)
    chain = competitive_epoch(X, X[:20], positions=np.arange(20)[:, None], radius=radii)
    assert abs(np.sign(np.diff(chain[:, 0])).sum()) == 19


@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_float32_squares_neither_overflow_nor_vanish(scale):
    X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    np.testing.assert_array_equal(
        competitive_epoch(X * scale, X[:9] * scale), competitive_epoch(X, X[:9]) * scale
    )


def test_sanger_finds_the_principal_axes_in_order():
    X = load_digits().data / 16
    rng = np.random.default_rng(0)
    order = rng.integers(len(X), size=200_000)
    rates = np.geomspace(1e-2, 2e-5, len(order))
    start = rng.normal(0, 0.01, (4, 64))
    weights = hebbian_epoch(X, start, learning_rate=rates, order=order, mean=X.mean(axis=0))
    np.testing.assert_allclose(np.abs(weights @ PCA(4).fit(X).components_.T), np.eye(4), atol=0.1)


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match="learning_rate is too large"):
        hebbian_epoch(load_digits().data, np.full((2, 64), 0.1), learning_rate=1)


def test_cutting_a_pass_into_calls_changes_no_bit(monkeypatch):
    X = np.random.default_rng(0).normal(size=(100, 5))
    rates, grid = np.linspace(0.05, 0.01, 100), np.arange(7)[:, None]

    def both():
        units = competitive_epoch(X, X[:7], learning_rate=rates, positions=grid, radius=40 * rates)
        return units, hebbian_epoch(X, X[:7] / 10, learning_rate=rates)

    whole = both()
    monkeypatch.setattr(blocks, "CALL_WORK", 1)
    np.testing.assert_array_equal(both(), whole)


def test_every_order_of_rows_is_as_likely():
    orders = [tuple(shuffled_rows(4, 7, n_passes)) for n_passes in range(2400)]
    counts = collections.Counter(orders)
    assert set(counts) == set(itertools.permutations(range(4)))
    assert stats.chisquare(list(counts.values())).pvalue > 0.01


@pytest.mark.parametrize("count", [0, 30, 10**4])
@pytest.mark.parametrize(("offset", "ties"), [(0, False), (0, True), (1e13, False)])
def test_looking_ahead_changes_no_winner(count, offset, ties):
    """A pass of one row has nothing to look ahead to. Large counts make short moves."""
    rng = np.random.default_rng(count)
    X = (rng.integers(4, size=(600, 5)) if ties else rng.normal(size=(600, 5))) + float(offset)
    centres, counts = start = X[:11], np.full(11, count)
    for row in X:
        centres, counts = running_means_epoch([row], centres, counts)
    np.testing.assert_equal(running_means_epoch(X, *start), (centres, counts))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("rate", ["auto", 0.1])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (-np.inf, "inf"), (1e152, "rescale")]
)
def test_a_bad_later_batch_changes_nothing(metric, rate, value, message):
    model = OnlineKMeans(2, metric=metric, learning_rate=rate).partial_fit(np.eye(3))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit([[1, 2, 3], [4, value, 6]], sample_weight=[1, 0])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("rate", ["auto", 0.3, 1])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 0), (np.float64, 1e8)])
@pytest.mark.parametrize("weighted", [False, True])
def test_sparse_rows_move_the_centres_as_dense_ones_do(metric, rate, dtype, offset, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 90)) * (rng.random((1500, 90)) < 0.3)
    X[:, 7] = rng.normal(offset * (metric == "euclidean"), 1, len(X))
    X, weights = X.astype(dtype), rng.integers(3, size=len(X)) if weighted else None
    settings = {"init": X[:11], "learning_rate": rate, "metric": metric, "random_state": 0}
    dense, packed = (
        OnlineKMeans(11, max_iter=2, **settings).fit(rows, sample_weight=weights)
        for rows in (X, sparse.csr_array(X))
    )
    np.testing.assert_allclose(packed.cluster_centers_, dense.cluster_centers_, 1e-13, 1e-12)
    np.testing.assert_array_equal(packed.counts_, dense.counts_)


def test_very_wide_sparse_rows_are_never_made_dense():
    rows, topics = np.arange(20_000), np.arange(20_000) % 2
    features = np.column_stack([topics, 2 + rows * 10]).ravel()
    X = sparse.csr_array(
        (np.tile([5.0, 1], len(rows)), (rows.repeat(2), features)), (len(rows) + 1, 10**6)
    )
    labels = OnlineKMeans(2, init=X[:2].toarray(), random_state=0).fit(X).labels_
    np.testing.assert_array_equal(labels[:-1], topics)
