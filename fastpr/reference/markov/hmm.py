"""Hidden Markov models (Rabiner, 1989), in logarithms throughout."""

import math
from typing import Any

import numpy as np

from ..core.lists import Matrix, Vector, add_up, as_lists
from .chain import log_of


def _log_sum(logs: Vector) -> float:
    top = max(logs)
    return top if top == -math.inf else top + math.log(add_up(math.exp(v - top) for v in logs))


def _model(startprob: Any, transmat: Any) -> tuple[Vector, Matrix]:
    log_A = [[log_of(p) for p in row] for row in as_lists(transmat)]
    return [log_of(p) for p in as_lists(startprob)], log_A


def _sequences(log_emissions: Any, lengths: Any) -> list[Matrix]:
    rows, sequences = as_lists(log_emissions), []
    for length in [len(rows)] if lengths is None else lengths:
        sequences.append(rows[:length])
        rows = rows[length:]
    return sequences


def _forward(log_b: Matrix, log_pi: Vector, log_A: Matrix, combine: Any = _log_sum) -> Matrix:
    """α_1(j) = π_j b_j(o_1), and α_t(j) = b_j(o_t) Σ_i α_{t-1}(i) a_ij."""
    states = range(len(log_pi))
    alpha = [[log_pi[j] + log_b[0][j] for j in states]]
    for b in log_b[1:]:
        alpha.append([combine([alpha[-1][i] + log_A[i][j] for i in states]) + b[j] for j in states])
    return alpha


def _backward(log_b: Matrix, log_A: Matrix) -> Matrix:
    """β_T(i) = 1, and β_t(i) = Σ_j a_ij b_j(o_{t+1}) β_{t+1}(j)."""
    states = range(len(log_A))
    beta = [[0.0 for _ in states]]
    for b in reversed(log_b[1:]):
        beta.append([_log_sum([log_A[i][j] + b[j] + beta[-1][j] for j in states]) for i in states])
    return beta[::-1]


def _normalized(logs: Vector) -> Vector:
    total = _log_sum(logs)
    if total == -math.inf:
        raise ValueError("a sequence is impossible under the model")
    return [math.exp(v - total) for v in logs]


def hmm_score(log_emissions: Any, startprob: Any, transmat: Any, *, lengths: Any = None) -> Any:
    """Return each sequence's log P(O) = log Σ_i α_T(i).

    Examples
    --------
    >>> from fastpr.reference import hmm_score
    >>> hmm_score([[-1, -5], [-2, -2]], [1, 0], [[0.5, 0.5], [0, 1]]).round(6)
    array([-3.])
    """
    log_pi, log_A = _model(startprob, transmat)
    sequences = _sequences(log_emissions, lengths)
    return np.array([_log_sum(_forward(log_b, log_pi, log_A)[-1]) for log_b in sequences])


def hmm_filter(log_emissions: Any, startprob: Any, transmat: Any, *, lengths: Any = None) -> Any:
    """Return P(state at t | observations up to t) = α_t(i) / Σ_j α_t(j).

    Examples
    --------
    >>> from fastpr.reference import hmm_filter
    >>> hmm_filter([[-1, -5], [-2, -2]], [1, 0], [[0.5, 0.5], [0, 1]])[-1].round(6)
    array([0.5, 0.5])
    """
    log_pi, log_A = _model(startprob, transmat)
    filtered = []
    for log_b in _sequences(log_emissions, lengths):
        filtered += [_normalized(row) for row in _forward(log_b, log_pi, log_A)]
    return np.array(filtered)


def hmm_posteriors(
    log_emissions: Any, startprob: Any, transmat: Any, *, lengths: Any = None
) -> Any:
    """Return log P(O), γ_t(i) ∝ α_t(i) β_t(i), and the sum over t of ξ_t(i, j).

    Here ξ_t(i, j) = α_t(i) a_ij b_j(o_{t+1}) β_{t+1}(j) / P(O).

    Examples
    --------
    >>> from fastpr.reference import hmm_posteriors
    >>> hmm_posteriors([[-1, -5], [-2, -2]], [1, 0], [[0.5, 0.5], [0, 1]])[2][0].round(6)
    array([0.5, 0.5])
    """
    log_pi, log_A = _model(startprob, transmat)
    states = range(len(log_pi))
    scores, gamma, xi = [], [], [[0.0 for _ in states] for _ in states]
    for log_b in _sequences(log_emissions, lengths):
        alpha, beta = _forward(log_b, log_pi, log_A), _backward(log_b, log_A)
        scores.append(_log_sum(alpha[-1]))
        for t in range(len(log_b)):
            gamma.append(_normalized([alpha[t][i] + beta[t][i] for i in states]))
        for t in range(len(log_b) - 1):
            for i in states:
                for j in states:
                    log_xi = alpha[t][i] + log_A[i][j] + log_b[t + 1][j] + beta[t + 1][j]
                    xi[i][j] += math.exp(log_xi - scores[-1])
    return np.array(scores), np.array(gamma), np.array(xi)


def hmm_viterbi(log_emissions: Any, startprob: Any, transmat: Any, *, lengths: Any = None) -> Any:
    """Return the best paths and their scores: the forward recursion with max for Σ.

    Examples
    --------
    >>> from fastpr.reference import hmm_viterbi
    >>> hmm_viterbi([[-1, -5], [-3, -2]], [1, 0], [[0.5, 0.5], [0, 1]])[1]
    array([0, 1])
    """
    log_pi, log_A = _model(startprob, transmat)
    scores, paths = [], []
    for log_b in _sequences(log_emissions, lengths):
        delta = _forward(log_b, log_pi, log_A, max)
        scores.append(max(delta[-1]))
        path = [delta[-1].index(scores[-1])]
        for row in reversed(delta[:-1]):
            _, before = max((row[i] + log_A[i][path[-1]], i) for i in range(len(row)))
            path.append(before)
        paths += path[::-1] if scores[-1] > -math.inf else [-1] * len(path)
    return np.array(scores), np.array(paths, np.intp)
