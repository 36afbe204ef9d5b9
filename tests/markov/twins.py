import numpy as np

from ..draws import assert_close, pick, size, values, with_missing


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


def draw_any_length(rng, dtype):
    """Now and then, enough steps for several blocks, or for a pass from both ends."""
    if rng.random() > 0.06:
        return draw_hmm(rng, dtype)
    lengths = pick(rng, [17_000, 3], [50_000])
    # Each state is likely enough that the reference's logarithms stay small and precise.
    return {
        "log_emissions": values(rng, (sum(lengths), 2), dtype) / 20,
        "startprob": np.array([1.0, 0.0]),
        "transmat": np.array([pick(rng, [0.8, 0.2], [0.0, 1.0]), [0.3, 0.7]]),
        "lengths": lengths,
    }


def draw_with_zeros(rng, dtype):
    arguments = draw_any_length(rng, dtype)
    logs = arguments["log_emissions"]
    if len(logs) < 1000:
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


def draw_chain(rng, n_states):
    return {
        "startprob": distributions(rng, 1, n_states)[0],
        "transmat": distributions(rng, n_states, n_states),
    }


def draw_moments(rng, dtype):
    arguments = draw_gaussians(rng, dtype)
    means, is_diagonal = arguments["means"], arguments["covars"].ndim == 2
    X = values(rng, (size(rng, 300), means.shape[1]), dtype) + means[0]
    X = with_missing(rng, X) if is_diagonal and pick(rng, False, True) else X
    return arguments | draw_chain(rng, len(means)) | {"X": X}


def draw_mixtures(rng, dtype):
    n_states, n_mix, n_features = pick(rng, 1, 3, 4, 9), pick(rng, 1, 2, 3), pick(rng, 1, 2, 3)
    X, factors = (
        values(rng, (size(rng), n_features), dtype),
        rng.normal(size=(n_states * n_mix, n_features, n_features)),
    )
    covars = pick(rng, factors[:, 0] ** 2 + 0.1, factors @ factors.mT + np.eye(n_features))
    weights = rng.random((n_states, n_mix)) * (rng.random((n_states, n_mix)) < 0.8)
    weights[:, 0] += 0.1
    return draw_chain(rng, n_states) | {
        "X": with_missing(rng, X) if covars.ndim == 2 and pick(rng, False, True) else X,
        "weights": weights / weights.sum(axis=1, keepdims=True),
        "means": rng.normal(size=(n_states * n_mix, n_features)) * pick(rng, 1, 10),
        "covars": covars,
    }


def draw_counts(rng, dtype):
    n_states, n_features = pick(rng, 1, 3, 4, 5, 9, 17), pick(rng, 1, 2, 3, 9)
    rates = rng.exponential(pick(rng, 0.3, 5, 700), (n_states, n_features))
    X = rng.poisson(rates[rng.integers(n_states, size=size(rng))]).astype(dtype)
    if n_features > 1 and pick(rng, False, True):
        X[:, 0] = rates[0, 0] = 0
    multinomial = pick(rng, False, True)
    return draw_chain(rng, n_states) | {
        "X": pick(rng, X, with_missing(rng, X)),
        "rates": rates / rates.sum(axis=1, keepdims=True) if multinomial else rates,
        "multinomial": multinomial,
    }


def draw_symbols(rng, dtype):
    n_states, n_symbols = pick(rng, 1, 3, 5, 9, 33), size(rng)
    symbols = rng.integers(n_symbols, size=size(rng))
    return draw_chain(rng, n_states) | {
        "symbols": pick(rng, symbols, np.uint8(symbols), with_missing(rng, symbols.astype(dtype))),
        "emissionprob": rng.dirichlet(np.ones(n_symbols), n_states),
    }


def draw_states(rng, _):
    n_states, lengths = size(rng), rng.integers(1, 30, pick(rng, 1, 4))
    return {
        "states": rng.integers(n_states, size=lengths.sum()),
        "offsets": np.r_[0, lengths.cumsum()],
        "n_states": n_states,
    }


def draw_scored_states(rng, dtype):
    arguments = draw_states(rng, dtype)
    chain = draw_chain(rng, arguments.pop("n_states"))
    return arguments | chain


def draw_uniforms(rng):
    return np.r_[0, rng.random(size(rng)), 1 - 2**-53]


def draw_walk(rng, _):
    return draw_chain(rng, size(rng, 200)) | {"uniforms": draw_uniforms(rng)}


def draw_outcomes(rng, _):
    uniforms = draw_uniforms(rng)
    return {
        "distributions": distributions(rng, 3, 2 + size(rng, 200)),
        "rows": rng.integers(3, size=len(uniforms)),
        "uniforms": uniforms,
    }


def compare(ours, theirs, _):
    for mine, other in (
        zip(ours, theirs, strict=True) if type(ours) is not np.ndarray else [(ours, theirs)]
    ):
        assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
        # The reference subtracts logarithms near 1e5, which leaves it ten digits.
        np.testing.assert_allclose(mine, other, rtol=1e-9, atol=1e-9)


TWINS = {
    "count_transitions": (draw_states, compare),
    "chain_scores": (draw_scored_states, compare),
    "sample_chain": (draw_walk, compare),
    "sample_outcomes": (draw_outcomes, compare),
    "expected_symbol_counts": (draw_symbols, compare),
    "expected_moments": (draw_moments, compare),
    "expected_mixture_moments": (draw_mixtures, compare),
    "expected_counts": (draw_counts, compare),
    "hmm_score": (draw_with_zeros, lambda ours, theirs, _: assert_close(ours, theirs)),
    "hmm_filter": (draw_any_length, compare),
    "hmm_posteriors": (draw_any_length, compare),
    "hmm_viterbi": (draw_with_zeros, compare),
    "gaussian_log_density": (draw_gaussians, lambda ours, theirs, _: assert_close(ours, theirs)),
}
