import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from ..draws import assert_close, pick, size, values


def assert_equal(ours, theirs, _):
    assert_array_equal(ours, theirs)


def draw_layer(rng, dtype):
    n_features, n_units, ties = size(rng), size(rng), pick(rng, False, True)
    return {
        "X": values(rng, (size(rng, 0), n_features), dtype, ties=ties),
        "weights": values(rng, (n_units, n_features), dtype, ties=ties),
        "origins": values(rng, (n_units, n_features), float, ties=ties),
        "thresholds": rng.integers(n_features + 1, size=n_units),
    }


def draw_unit(rng, dtype):
    X = values(rng, (size(rng), size(rng)), dtype)
    origin, weights = values(rng, (2, X.shape[1]), float)
    return {
        "X": X,
        "rows": rng.integers(len(X), size=size(rng)),
        "origin": origin,
        "weights": weights,
    }


def draw_cut(rng, dtype):
    labels = rng.permutation(size(rng) + 1) % pick(rng, 2, 3, 9)
    scores = values(rng, len(labels), float, ties=pick(rng, False, True)) + pick(rng, 0, 2) * labels
    if pick(rng, False, True):
        scores = 1 + scores.round() * 2.0**-52  # no float lies between neighbours
    scores[-1] = pick(rng, np.nan, np.inf, -np.inf, *[scores[-1]] * 12)
    return {"scores": scores, "labels": labels}


def compare_cut(ours, theirs, _):
    assert ours == theirs or ours[0] == theirs[0] == 0


def draw_sides(rng, dtype):
    n_positives = size(rng)
    rows = rng.permutation(n_positives + size(rng))
    return {
        "positives": rows[:n_positives],
        "negatives": rows[n_positives:],
        "scores": values(rng, len(rows), float, ties=pick(rng, False, True)) * pick(rng, 0, 1, 1),
        "n_buckets": size(rng),
    }


def draw_working_set(rng, dtype):
    X, n_chosen = values(rng, (size(rng), size(rng)), dtype, ties=pick(rng, False, True)), size(rng)
    return {
        "X": X,
        "rows": rng.integers(len(X), size=n_chosen),
        "is_positive": rng.random(n_chosen) < 0.5,
        "by_mean": pick(rng, False, True),
    }


def compare_signed_rows(ours, theirs, _):
    (Z, scale), width = ours, theirs[0].shape[1]
    assert_close(Z[:, :width], theirs[0])
    assert not Z[:, width:].any()
    assert_close(scale, theirs[1])


def draw_soft_margin(rng, dtype):
    Z = values(rng, (size(rng), size(rng)), float) * pick(rng, 0.1, 1) + pick(rng, 0, 0.5)
    return {"Z": Z, "n_epochs": pick(rng, 1, 8)}


def compare_soft_margin(ours, theirs, _):
    for mine, other in zip(ours, theirs, strict=True):
        assert_allclose(mine, other, atol=1e-9)


def draw_hull(rng, dtype):
    """Points well to one side of 0, and perhaps some so near it that they must be dropped."""
    n, n_features, n_near = pick(rng, 3, 7, 9, 17), pick(rng, 2, 3, 9, 33), pick(rng, 0, 0, 1, 2)
    points = values(rng, (n, n_features), float) / np.sqrt(n_features)
    points[:, 0] = rng.uniform(0.5, 1, n)
    points[:n_near] *= 0.01
    ids = np.where(rng.random(n) < pick(rng, 0, 0.8, 1), np.arange(n), -1)
    ids[:n_near] = np.arange(n_near) if pick(rng, False, True, True, True) else -1
    # A row may be in a working set twice, though not among the first, which must be independent.
    order = np.append(rng.permutation(n), 0)
    return {
        "gram": points[order] @ points[order].T,
        "ids": ids[order],
        "start": rng.uniform(0.1, 0.3, pick(rng, 0, 1, min(n, n_features))),
        "max_support": n_features + 2,
        "min_norm": 0.1 if n_near else 0.0,
        "max_dropped": pick(rng, 0, 1, 8, 8),
    }


def compare_hull(ours, theirs, arguments):
    (alpha, dropped, converged), gram = ours, arguments["gram"]
    assert converged == theirs[2]
    if converged:
        assert_array_equal(dropped, theirs[1])
        assert alpha.min() >= 0
        assert not alpha[dropped].any()
        found, least = (np.sqrt(a @ gram @ a) / a.sum() for a in (alpha, theirs[0]))
        assert 0.999 * least <= found <= least / 0.95
        # The conditions of an optimum: exact for the support, and within 5% for the rest.
        margins = gram @ alpha / (1 - alpha.sum())
        assert_allclose(margins[alpha > 0], 1, rtol=1e-8)
        assert margins[~dropped].min() >= 0.95


TWINS = {
    "first_firing": (draw_layer, assert_equal),
    "unit_scores": (draw_unit, lambda ours, theirs, _: assert_close(ours, theirs)),
    "best_cut": (draw_cut, compare_cut),
    "select_working_set": (draw_sides, assert_equal),
    "signed_rows": (draw_working_set, compare_signed_rows),
    "dual_coordinate_descent": (draw_soft_margin, compare_soft_margin),
    "min_norm_point": (draw_hull, compare_hull),
}
