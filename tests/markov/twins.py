import numpy as np

from ..draws import assert_close, pick, size, values


def distributions(rng, n_rows, n_columns):
    """Dense, sparse, or with entries near underflow. The diagonal is never zero."""
    weights = rng.random((n_rows, n_columns)) ** pick(rng, 1, 1, 200)
    weights *= rng.random(weights.shape) < pick(rng, 1, 1, 0.4)
    weights += np.eye(n_rows, n_columns) * 0.1
    return weights / weights.sum(axis=1, keepdims=True)


def draw_hmm(rng, dtype):
    n_states = pick(rng, 1, 2, 3, 4, 5, 8, 9, 17, 33)
    lengths = rng.integers(1, 4 + 120 // n_states, pick(rng, 1, 1, 3))
    transmat = distributions(rng, n_states, n_states)
    if pick(rng, False, False, True):
        transmat = np.triu(transmat) / np.triu(transmat).sum(axis=1, keepdims=True)
    return {
        "log_emissions": values(rng, (lengths.sum(), n_states), dtype) * pick(rng, 1, 30, 500),
        "startprob": distributions(rng, 1, n_states)[0],
        "transmat": transmat,
        "lengths": None if len(lengths) == 1 else lengths,
    }


def draw_with_zeros(rng, dtype):
    arguments = draw_hmm(rng, dtype)
    logs = arguments["log_emissions"]
    logs[rng.random(logs.shape) < pick(rng, 0, 0.05, 0.5)] = -np.inf
    return arguments


def draw_gaussians(rng, dtype):
    n_states, n_features, offset = pick(rng, 1, 2, 5), pick(rng, 1, 2, 3, 9), pick(rng, 0, 1000)
    X = values(rng, (size(rng, 0), n_features), dtype) + offset
    X[rng.random(X.shape) < pick(rng, 0, 0.3)] = np.nan
    factors = rng.normal(size=(n_states, n_features, n_features))
    return {
        "X": X,
        "means": values(rng, (n_states, n_features), dtype) + offset,
        "covars": pick(rng, factors[:, 0] ** 2 + 0.1, factors @ factors.mT + np.eye(n_features)),
    }


def compare(ours, theirs, _):
    for mine, other in (
        zip(ours, theirs, strict=True) if type(ours) is not np.ndarray else [(ours, theirs)]
    ):
        assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
        # The reference subtracts logarithms near 1e5, which leaves it ten digits.
        np.testing.assert_allclose(mine, other, rtol=1e-9, atol=1e-9)


TWINS = {
    "hmm_score": (draw_with_zeros, lambda ours, theirs, _: assert_close(ours, theirs)),
    "hmm_filter": (draw_hmm, compare),
    "hmm_posteriors": (draw_hmm, compare),
    "hmm_viterbi": (draw_with_zeros, compare),
    "gaussian_log_density": (draw_gaussians, lambda ours, theirs, _: assert_close(ours, theirs)),
}
