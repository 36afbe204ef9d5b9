"""Data for the benchmarks: real if FASTPR_DATA is set, and stand-ins if not."""

import functools
import sysconfig
from pathlib import Path

import numpy as np
from sklearn.datasets import load_sample_image, make_classification
from sklearn.preprocessing import minmax_scale

from tests.datasets import data_path, has_data, load_table, load_texts

DTYPES = ("float32", "float64")
# Training rows, test rows, features and classes.
SHAPES = {
    "letter": (16_000, 4_000, 16, 26),
    "satellite": (4_435, 2_000, 36, 6),
    "fashion": (30_000, 3_000, 784, 10),
}


def title(name):
    """Return a data set's name, marked if a stand-in takes its place."""
    return name if has_data() else f"stand-in for {name}"


@functools.cache
def table(name, dtype="float64", n_rows=None):
    """Return X, y, X_test, y_test, scaled to [0, 1] and with classes counted from 0."""
    if has_data():
        X, y, X_test, y_test = load_table(name)
    else:
        n_train, n_test, n_features, n_classes = SHAPES[name]
        X, y = make_classification(
            n_train + n_test,
            n_features,
            n_informative=12,
            n_classes=n_classes,
            class_sep=2,
            random_state=0,
        )
        (X, X_test), (y, y_test) = np.split(minmax_scale(X), [n_train]), np.split(y, [n_train])
    y, y_test = (np.searchsorted(np.unique(y), labels) for labels in (y, y_test))
    return X[:n_rows].astype(dtype), y[:n_rows], X_test.astype(dtype), y_test


@functools.cache
def embeddings():
    """Return 77,667 float32 rows of 384 features and length 1."""
    if has_data():
        return np.load(data_path("embeddings.npy")).astype(np.float32)
    X = np.random.default_rng(0).normal(size=(77_667, 384)) / np.sqrt(np.arange(5, 389))
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)


@functools.cache
def pixels(dtype):
    return (load_sample_image("china.jpg").reshape(-1, 3) / 255).astype(dtype)


@functools.cache
def uniform(n_rows, n_features, dtype):
    return np.random.default_rng(0).random((n_rows, n_features), dtype)


@functools.cache
def texts():
    """Return the 1,000 texts of c10, with white space collapsed."""
    if has_data():
        found = load_texts("c10/train")[0] + load_texts("c10/test")[0]
    else:
        paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        found = [path.read_text(encoding="utf-8") for path in paths]
    return [" ".join(text.split()) for text in found]
