"""The integer screen and the k-d tree, on data that aims at their bounds."""

import itertools
import pickle
import platform

import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fastpr
from fastpr._kernels.competitive.codes import (
    CODE_BIAS,
    CODE_REST,
    CODE_STEP,
    FINE_ERROR,
    FINE_STEP,
    Encoding,
)
from fastpr._kernels.competitive.kd_tree import Tree
from fastpr._kernels.competitive.nearest import Prefilter
from fastpr._kernels.simd.integers import BYTE_FORM, BYTE_LENGTH, BYTE_RUN_WORDS, SHORT_SUMS
from fastpr._kernels.simd.vector_type import FEATURES
from fastpr.backend.competitive import find_winners
from fastpr.backend.competitive.codes import find_origin, leading_axes, make_encoding
from fastpr.backend.competitive.kd_tree import build_tree
from fastpr.backend.competitive.metrics import METRICS
from fastpr.backend.competitive.prefilter import along_axes, prepare_prefilter
from fastpr.backend.competitive.screen import encode_all
from fastpr.backend.competitive.strategy import Strategy
from fastpr.backend.competitive.tracking import Tracker
from fastpr.backend.core import map_threads, readonly

from ..helpers import run_python


def falling(rng, n_rows, n_features):
    return rng.normal(size=(n_rows, n_features)) * 0.9 ** np.arange(n_features)


def near_ties(rng, X, W):
    X[:] = W[rng.integers(len(W), size=(len(X), 2))].mean(axis=1) + X * 1e-9


def duplicates(rng, X, W):
    X[:], W[:] = np.round(X), np.round(W[rng.integers(len(W) // 3, size=len(W))])


def outliers(_rng, X, W):
    X[::50] *= 1e7
    X[0], X[1], W[3], W[4], W[5] = X[0] * 1e23, 0, W[3] * 1e30, W[4] * 1e4, 0


def huge_feature(_rng, X, W):
    X[:, 1], W[:, 1] = 1e6 * np.sign(X[:, 1]), 1e6 * np.sign(W[:, 1])


def far_offset(_rng, X, W):
    X += 3e4
    W += 3e4


def tiny(_rng, X, W):
    X *= 1e-25
    W *= 1e-25


def flat_spectrum(rng, X, W):
    X[:], W[:] = rng.choice([-1, 1], X.shape), rng.choice([-1, 1], W.shape)


SPOILERS = [near_ties, duplicates, outliers, huge_feature, far_offset, tiny, flat_spectrum]


def spoiled(spoil, n_features, dtype=float):
    rng = np.random.default_rng(0)
    X, W = falling(rng, 301, n_features), falling(rng, 1100, n_features)
    spoil(rng, X, W)
    return readonly(X, dtype), W


def encoding(X, metric, n_axes, by_lengths=False):
    origin = find_origin(METRICS[metric], X)
    return make_encoding(
        origin, leading_axes(origin.sample(X, 300), 32)[:, :n_axes], 0.02, by_lengths
    )


def by_definition(X, W, metric):
    X, sums = X.astype(float), np.zeros((3, len(X), len(W)))
    for x, w in zip(X.T[:, :, None], W.T, strict=True):
        if metric == "cosine":
            sums += np.broadcast_arrays(x * w, x * x, w * w)
        else:
            sums[0] += (x - w) ** 2 if metric == "euclidean" else abs(x - w)
    lengths = np.sqrt(sums[1]) * np.sqrt(sums[2])
    cosines = sums[0] / np.where(lengths > 0, lengths, 1)
    return (1 - cosines if metric == "cosine" else sums[0]).argmin(axis=1)


@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize(
    ("metric", "dtype"), [("euclidean", "f"), ("euclidean", "d"), ("cosine", "d")]
)
def test_the_screen_is_exact(spoil, metric, dtype):
    X, W = spoiled(spoil, 45, dtype)
    expected = by_definition(X, W, metric)
    for form in itertools.product((0, 32), (False, True)):
        found = find_winners(X, W, metric, plan=encoding(X, metric, *form))
        np.testing.assert_array_equal(found.winner, expected)


@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize(("metric", "dtype"), [("euclidean", "f"), ("cosine", "d")])
@pytest.mark.parametrize("off_the_axes", [0, 1e-5, 1e-2])
def test_the_search_along_the_prototypes_own_axes_is_exact(spoil, metric, dtype, off_the_axes):
    rng, (X, W) = np.random.default_rng(1), spoiled(spoil, 45, dtype)
    W[:, 7:] = W[0, 7:] + (W[:, 7:] - W[0, 7:]) * off_the_axes
    turn = np.linalg.qr(rng.normal(size=(45, 45)))[0]
    X, W = readonly(X @ turn, dtype), readonly(W @ turn)
    plan = prepare_prefilter(METRICS[metric], W, X.dtype)
    found = find_winners(X, W, metric, plan=along_axes(plan, turn.T[:, :7]))
    np.testing.assert_array_equal(found.winner, by_definition(X, W, metric))


@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize(("metric", "n_features"), [("euclidean", 2), ("manhattan", 7)])
def test_the_tree_is_exact(spoil, metric, n_features):
    X, W = spoiled(spoil, n_features)
    found = find_winners(X, W, metric, plan=build_tree(W))
    np.testing.assert_array_equal(found.winner, by_definition(X, W, metric))


@pytest.mark.parametrize("spoil", SPOILERS)
@pytest.mark.parametrize("n_axes", [0, 32])
@pytest.mark.parametrize("by_lengths", [False, True])
def test_codes_bound_every_distance(spoil, n_axes, by_lengths):
    X, _ = spoiled(spoil, 45)
    plan = encoding(X, "euclidean", n_axes, by_lengths)
    coarse, fine, sizes = encode_all(METRICS["euclidean"], X[1:], plan)
    true = cdist(X[1:], X[1:]) * plan.scale
    codes, errors = fine.view(np.int16) * sizes[:, [FINE_STEP]], sizes[:, FINE_ERROR]
    assert (abs(cdist(codes, codes) - true) <= errors[:, None] + errors).all()
    codes = np.c_[coarse.view(np.int8) * sizes[:, [CODE_STEP]], sizes[:, CODE_REST]]
    assert (sizes[:, [CODE_BIAS]] + sizes[:, CODE_BIAS] - 2 * codes @ codes.T <= true**2).all()
    if SHORT_SUMS:
        runs = coarse.view(np.int8).astype(int).reshape(len(coarse), -1, BYTE_RUN_WORDS, 2, 2)
        assert np.square(runs).sum(axis=(2, 4)).max() <= BYTE_LENGTH**2


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_rows_that_are_not_finite_are_refused(value):
    X, W = spoiled(duplicates, 45)
    for plan in (encoding(X, "euclidean", 32), build_tree(W)):
        with pytest.raises(ValueError, match="NaN or infinity"):
            find_winners(np.where(X == 2, value, X), W, "euclidean", plan=plan)


@pytest.mark.parametrize("spoil", [near_ties, duplicates, outliers, far_offset])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_bounds_follow_prototypes_that_drift_jump_or_stay(spoil, metric, monkeypatch):
    rng, (X, W) = np.random.default_rng(1), spoiled(spoil, 45)
    plans = itertools.cycle([encoding(X, metric, 0), encoding(X, metric, 32, True)])
    monkeypatch.setattr(Strategy, "choose", lambda *_, **__: next(plans))
    tracker, W = Tracker(len(X), metric, keep_codes=spoil is not outliers), W[:90]
    for step in rng.choice([1, 0.1, 0.01, 1e-9], 25):
        moves = step * rng.random((90, 1)) ** 4 * (rng.random((90, 1)) < rng.random())
        W = W + moves * falling(rng, 90, 45)
        W[rng.integers(90)] = W[rng.integers(90)]
        search, blocks, _, workspace = tracker.move_to(X, readonly(W))
        map_threads(search, blocks, workspace=workspace)
        np.testing.assert_array_equal(tracker.labels, by_definition(X, W, metric))


def test_the_strategy_follows_the_data():
    rng = np.random.default_rng(0)

    def choice(X, n_searches=1):
        return Strategy(METRICS["euclidean"]).choose(X, readonly(X[1::10][:2048]), n_searches)

    assert isinstance(choice(rng.random((30_000, 2))), Tree)
    assert choice(rng.normal(size=(30_000, 16))) is None
    X = rng.normal(size=(20_000, 128))
    assert isinstance(choice(X), Encoding)
    # Without instructions for bytes, the screen does not repay repeated searches of such rows.
    assert len(choice(X, 10).axes) == 0 if BYTE_FORM.speed > 2 else choice(X, 10) is None
    assert len(choice(X * 0.9 ** np.arange(128), 10).axes) > 0
    strategy, sheet = Strategy(METRICS["euclidean"]), X[:2048, :2] @ X[:2] / 1000
    assert all(isinstance(strategy.choose(X, sheet * size), Prefilter) for size in (1, 100))
    assert strategy.choose(X, X[:2048] / 5).by_lengths
    X[:, 0] = 1e6 * np.sign(X[:, 0])
    assert choice(X) is None


@pytest.mark.parametrize(("shape", "n_clusters"), [((6000, 64), 300), ((20_000, 2), 2500)])
def test_kmeans_has_the_same_bits_by_every_search(shape, n_clusters, monkeypatch, tmp_path):
    X = falling(np.random.default_rng(0), *shape)
    np.save(tmp_path / "X.npy", X)

    def fit(rows, n_threads=2):
        with fastpr.threads(n_threads):
            return fastpr.KMeans(n_clusters, max_iter=6, random_state=0).fit(rows)

    model = fit(X)
    assert pickle.dumps(fit(np.load(tmp_path / "X.npy", "r"), 5)) == pickle.dumps(model)
    np.testing.assert_array_equal(fit(da.from_array(X, (len(X) - 9, -1))).labels_, model.labels_)
    monkeypatch.setattr(Strategy, "choose", lambda *_, **__: None)
    assert pickle.dumps(fit(X, 1)) == pickle.dumps(model)


@pytest.mark.parametrize("neighborhood", ["gaussian", "square"])
@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("radius", [(3, 1), (23, 1)])
def test_a_large_map_is_the_same_by_every_search(neighborhood, toroidal, radius, monkeypatch):
    X = falling(np.random.default_rng(0), 3000, 40)
    settings = {"neighborhood": neighborhood, "toroidal": toroidal, "radius": radius, "n_epochs": 3}
    model = fastpr.SOM((46, 44), random_state=0, **settings)
    quick = model.fit(X).prototypes_
    monkeypatch.setattr(Strategy, "choose", lambda *_, **__: None)
    monkeypatch.setattr("fastpr.backend.competitive.batch_som.MIN_TILED_UNITS", np.inf)
    np.testing.assert_allclose(quick, model.fit(X).prototypes_, atol=1e-12)


BYTE_FORMS = {
    "generic": "",
    "AVX2": "+avx,+avx2",
    "AVX-VNNI": "+avx,+avx2,+avxvnni",
    "AVX-512": "+avx,+avx2,+avx512f,+avx512bw",
    "VNNI": "+avx,+avx2,+avx512f,+avx512bw,+avx512vnni",
    "Arm": "+dotprod",
}
PRODUCTS = """
import os
os.environ.update(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES={!r})
import numpy as np
from fastpr._kernels import simd
from fastpr._kernels.simd.integers import *
import numba

@numba.njit
def products(panel, groups, starts, out):
    like = simd.zeros(panel, 2)
    sums = simd.registers(BYTE_GROUP_SIZE, like)
    write_starts(panel, groups, starts)
    byte_tile(panel, starts, groups, 0, sums)
    for member in range(BYTE_GROUP_SIZE):
        simd.store(out, (member, 0), sums[member])
    x, w = simd.load(panel, (0, 0), like), simd.load(panel, (1, 0), like)
    simd.store(out, (BYTE_GROUP_SIZE, 0), dot_words(x, w))
    return simd.lanes(like)

rng, (starts, out) = np.random.default_rng(0), np.zeros((2, BYTE_GROUP_SIZE + 1, 32), np.int32)
# Short sums take 16 bytes: at the most, these all large, or half of them the largest.
top, half = BYTE_LENGTH // 4 if SHORT_SUMS else BYTE_LEVELS, np.arange(4) % 2 * BYTE_LEVELS
for values, factor in [(range(-top, top + 1), 1), ([-top], 1), ([top], 1), ([-1, 1], half)] * 50:
    x = (rng.choice(values, (16, 32, 4)) * factor).astype(np.int8)
    w = (rng.choice(values, (16, BYTE_GROUP_SIZE, 4)) * factor * rng.choice([-1, 1]))
    groups = (w + BYTE_OFFSET).astype(np.uint8).view(np.int32)[None, ..., 0]
    n = products(x.view(np.int32)[..., 0], groups, starts, out)
    words = x.view(np.int16).astype(int)
    expected = np.vstack([np.einsum("wlb,wmb->ml", x, w), (words[0] * words[1]).sum(axis=1)])
    assert (out == expected)[:, :n].all()
"""


@pytest.mark.parametrize("features", BYTE_FORMS.values(), ids=BYTE_FORMS)
def test_each_form_of_the_integer_products(features):
    if not set(filter(None, features.split(","))) <= FEATURES:
        pytest.skip(f"this {platform.machine()} CPU cannot run it")
    run_python(PRODUCTS.format(features))


@pytest.mark.skipif(platform.machine() not in ("arm64", "aarch64"), reason="names Arm processors")
@pytest.mark.parametrize(("name", "has_it"), [("neoverse-n1", True), ("cortex-a72", False)])
def test_the_dot_product_follows_from_the_name_of_an_arm_cpu(name, has_it):
    code = "from fastpr._kernels.simd.vector_type import FEATURES; print('+dotprod' in FEATURES)"
    assert run_python(code, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES="+neon") == str(has_it)
