"""k-means on two worker processes, against dask-ml there and against our own time in memory."""

import contextlib
import os
from functools import cache
from unittest import mock

import numpy as np
import pytest

from fastpr import KMeans

from .race import OURS, Race, as_test
from .test_kmeans import inertia

N_ROWS, N_BLOCKS, N_CLUSTERS, N_ITER = 10_000_000, 4, 64, 20
_cleanup = contextlib.ExitStack()


def block(number):
    centres = np.random.default_rng(0).normal(size=(100, 16)).astype(np.float32)
    rng = np.random.default_rng([1, number])
    rows = rng.standard_normal((N_ROWS // N_BLOCKS, 16), np.float32)
    rows += centres[rng.integers(100, size=len(rows))]
    return rows


@cache
def problem():
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    # Dask sets OMP_NUM_THREADS=1 in this process, which later peers must not inherit.
    _cleanup.enter_context(mock.patch.dict(os.environ))
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    cluster = _cleanup.enter_context(
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options)
    )
    client = _cleanup.enter_context(distributed.Client(cluster))
    parts = client.map(block, range(N_BLOCKS))
    rows = da.concatenate(
        [da.from_delayed(part, (N_ROWS // N_BLOCKS, 16), np.float32) for part in parts]
    )
    X = np.concatenate(client.gather(parts))
    return (
        rows.persist(),
        X,
        {"n_clusters": N_CLUSTERS, "init": X[:N_CLUSTERS], "max_iter": N_ITER, "tol": 0},
    )


def teardown_module():
    problem.cache_clear()
    _cleanup.close()


def on_cluster(data):
    rows, X, settings = data
    return lambda: KMeans(**settings).fit(rows).cluster_centers_, inertia(X)


def in_memory(data):
    _, X, settings = data
    return lambda: KMeans(**settings).fit(X).cluster_centers_, inertia(X)


def dask_ml(data):
    rows, X, settings = data
    model = pytest.importorskip("dask_ml.cluster").KMeans(**settings)
    return lambda: model.fit(rows).cluster_centers_, inertia(X)


NAME = "`KMeans` on a Dask cluster, 10M×16, k = 64, 20 iterations"
test_cluster = as_test(
    Race(NAME, 2, problem, {OURS: on_cluster, "dask-ml": dask_ml}),
    Race(
        "`KMeans` the same against memory",
        0.67,
        problem,
        {OURS: on_cluster, "fastpr in memory": in_memory},
    ),
)
