import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.datasets import load_digits, make_blobs

from fastpr import KMeans
from fastpr.backend import hierarchical_kmeans, nearest


def inertia(X, centres):
    return np.square(nearest(X, centres)[1]).sum()


def test_it_comes_near_scikit_learns_kmeans_and_the_default_start_ends_no_higher():
    X = load_digits().data
    flat = cluster.KMeans(256, random_state=0).fit(X).inertia_
    assert inertia(X, hierarchical_kmeans(X, 256)) < 1.04 * flat
    assert KMeans(256, random_state=0).fit(X).inertia_ < flat


def test_it_finds_each_of_many_separate_clusters():
    X, y = make_blobs(8000, 20, centers=800, cluster_std=0.5, random_state=0)
    labels = KMeans(800, random_state=0).fit(X).labels_
    assert len(set(zip(y, labels, strict=True))) == len(set(labels)) == 800


@pytest.mark.parametrize("far", [1e9, 1e30])
def test_it_sees_within_far_clusters_and_past_a_wild_row(far):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    X[:, 0], X[7, 0] = np.arange(3000) % 10 * 1e9, -far
    centres = hierarchical_kmeans(X, 100)
    assert len(np.unique(centres, axis=0)) == 100
    assert inertia(X[8:], centres) < 0.6 * len(X)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_with_few_distinct_rows_some_repeat(dtype):
    X = np.repeat(np.eye(3, dtype=dtype), 40, axis=0)
    centres = hierarchical_kmeans(X, 100)
    assert (centres.shape, centres.dtype) == ((100, 3), np.float32)
    assert inertia(X, centres) < 1e-10


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.eye(3), {"n_clusters": 4}, "n_clusters"),
        (np.eye(3), {"surplus": 0.5}, "surplus"),
        (np.eye(3), {"sample_weight": [0, 0, 0]}, "sample_weight"),
        (np.append(np.arange(999), np.nan)[:, None], {}, "NaN"),
        (np.eye(3) * 1e300, {}, "rescale"),
        (sparse.eye_array(3), {}, "dense"),
    ],
)
def test_bad_input_is_named(X, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hierarchical_kmeans(X, **{"n_clusters": 2} | settings)


def test_verbose_shows_the_inertia(capsys):
    KMeans(3, init="hierarchical", verbose=True, random_state=0).fit(load_digits().data)
    assert "inertia=" in capsys.readouterr().err
