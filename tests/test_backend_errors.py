"""A bad argument gets an error that names it."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from fastpr import backend
from fastpr._kernels.core.sparse import is_canonical

X = np.arange(12.0).reshape(4, 3) / 10
GOOD = {
    "nearest": {"X": X, "prototypes": X[:2]},
    "competitive_epoch": {"X": X, "prototypes": X[:2], "positions": [[0], [1]]},
    "hebbian_epoch": {"X": X, "weights": X[:2], "learning_rate": 0.01},
    "perceptron_epoch": {"X": X, "y": [0, 1, 0, 1], "weights": np.zeros(4)},
    "solve_svm": {"X": X, "y": [-1, 1, -1, 1]},
    "count_ngrams": {"texts": ["abc"]},
}


def with_entry(value):
    changed = X.copy()
    changed[1, 2] = value
    return changed


def broken_sparse(kind, part, values):
    matrix = kind(np.eye(4, 3))
    getattr(matrix, part)[:] = values
    return matrix


BAD_ROWS = [
    X[0],
    X[None],
    X[:, :0],
    X.astype(complex),
    X.astype(str),
    X.astype(object),
    [[1, 2, 3], [4]],
    None,
    np.ma.masked_greater(X, 1),
    *map(with_entry, (np.nan, np.inf, -np.inf)),
]
BAD_MATRICES = [*BAD_ROWS, X[:0], X[:, :2]]
BAD_ORDERS = [[4], [-1], [0.5], [[0]], [True, False], np.array([2**63], np.uint64)]
BAD_RATES = [-0.1, np.nan, [0.1, 0.1], "fast", None]
BAD = {
    "nearest": {
        "X": [*BAD_ROWS, sparse.csr_array(X)],
        "prototypes": BAD_MATRICES,
        "metric": ["chebyshev", 0, ["cosine"]],
    },
    "competitive_epoch": {
        "X": BAD_ROWS,
        "prototypes": BAD_MATRICES,
        "order": BAD_ORDERS,
        "learning_rate": [*BAD_RATES, 1.5],
        "radius": BAD_RATES,
        "positions": [[0, 1], [[0]], [[0], [np.nan]], np.empty((2, 0))],
        "period": [[1], [2, 2], [np.nan], 2],
        "neighborhood": ["round"],
    },
    "hebbian_epoch": {
        "X": BAD_ROWS,
        "weights": BAD_MATRICES,
        "order": BAD_ORDERS,
        "learning_rate": BAD_RATES,
        "mean": [[0, 0], [0, 0, np.nan]],
    },
    "perceptron_epoch": {
        "X": [
            *BAD_ROWS,
            sparse.csr_array(with_entry(np.nan)),
            broken_sparse(sparse.csr_array, "indices", [0, 1, 3]),
            broken_sparse(sparse.csr_matrix, "indices", [0, -1, 2]),
            broken_sparse(sparse.csr_array, "indptr", [0, 9, 0, 0, 0]),
            broken_sparse(sparse.csc_array, "indices", [0, 1, 10**9]),
            broken_sparse(sparse.coo_array, "row", [0, 1, 10**9]),
        ],
        "y": [[0, 1], [0, 1, 2, 1], [-1, 1, -1, 1], [0.0, 1.0, 0.5, 1.0]],
        "weights": [np.zeros(3), np.zeros((0, 4)), np.zeros((1, 1, 4)), [0, 0, 0, np.nan], 0],
        "order": BAD_ORDERS,
        "learning_rate": [*BAD_RATES, 0],
        "rule": ["pocket"],
        "sample_weight": [[1], [1, 1, 1, -1]],
        "offset": [[0]],
        "scale": [[1, 1, np.inf]],
    },
    "solve_svm": {
        "X": BAD_ROWS,
        "y": [[0, 1, 0, 1], [1, -1], list("abab")],
        "C": BAD_RATES,
        "alpha": [[1, 0, 0, 0], [2, 2, 0, 0], [-1, -1, 0, 0], [0]],
        "kernel": ["laplace", "precomputed", np.dot],
        "gamma": [-1, "scale"],
        "degree": [-1, 2.5],
        "tol": [0],
        "max_iter": [-1, 1.5],
        "cache_size": [0],
    },
    "count_ngrams": {
        "texts": ["abc", b"abc", [b"abc"], ["a", None], 3, np.array([["a"]])],
        "ngram_range": [3, (0, 1), (3, 2), (1, 10**9), (1.5, 2), (1, 2, 3)],
        "analyzer": ["line"],
        "vocabulary": ["abc", ["a", "a"], [1], {"abc": 1}, ["\u00fc", "u\u0308"]],
        "min_word_length": [0],
        "normalize": ["no"],
        "dtype": [np.int8, "nonsense"],
    },
}


@pytest.mark.parametrize(
    ("function", "name"), [(function, name) for function in BAD for name in BAD[function]]
)
def test_error_names_the_argument(function, name):
    for value in BAD[function][name]:
        with pytest.raises((ValueError, TypeError), match=rf"\b{name}\b"):
            getattr(backend, function)(**GOOD[function] | {name: value})


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("function", [backend.nearest, backend.competitive_epoch])
def test_one_bad_value_among_many_rows_is_found(function, value, metric):
    rows = np.random.default_rng(0).random((5000, 7))
    rows[3210, 6] = value
    with pytest.raises(ValueError, match="X contains NaN or infinity"):
        function(rows, rows[:40], metric=metric)


@pytest.mark.parametrize("dtype", [">f4", ">f8", np.float16, np.longdouble, np.uint8, np.int64])
def test_other_number_types_are_converted(dtype):
    rows = np.arange(12).reshape(4, 3).astype(dtype)
    assert backend.nearest(rows, rows[::-1])[0].tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_the_quick_check_of_sparse_rows_agrees_with_their_definition(seed):
    rng = np.random.default_rng(seed)
    for _ in range(400):
        indices = rng.integers(-1 if rng.random() < 0.1 else 0, 5, rng.integers(5))
        indptr = np.array([0, *np.sort(rng.integers(len(indices) + 1, size=3)), len(indices)])
        indptr[rng.integers(5)] += rng.choice([0, 0, 0, 0, -1, 9])
        rows = [indices[start:stop] for start, stop in itertools.pairwise(indptr)]
        expected = (
            (indptr[0], indptr[-1]) == (0, len(indices))
            and (np.diff(indptr) >= 0).all()
            and all(set(row) <= set(range(4)) and (np.diff(row) > 0).all() for row in rows)
        )
        assert is_canonical(indices, indptr, 4) == expected
