"""Real data from the folder that FASTPR_DATA names. The benchmarks use it too."""

import os
from pathlib import Path

import numpy as np
import pytest


def has_data():
    return bool(os.environ.get("FASTPR_DATA"))


def data_path(name):
    if not has_data():
        pytest.skip(f"needs {name}: set FASTPR_DATA to the folder of real data")
    return Path(os.environ["FASTPR_DATA"]) / name


def load_table(name, *, scaled=True):
    """Return X, y, X_test, y_test, with the training features scaled to [0, 1]."""
    with np.load(data_path(f"{name}.npz")) as arrays:
        X, y, X_test, y_test = (arrays[key] for key in ("X_train", "y_train", "X_test", "y_test"))
    X, X_test = X.astype(float, order="C"), X_test.astype(float, order="C")
    if scaled:
        lowest, span = X.min(axis=0), np.ptp(X, axis=0)
        span[span == 0] = 1
        X, X_test = (X - lowest) / span, (X_test - lowest) / span
    return X, y, X_test, y_test


def load_texts(name):
    """Return the texts under a folder of authors, by file name, and their authors."""
    paths = sorted(data_path(name).glob("*/*.txt"))
    texts = [path.read_text(encoding="utf-8") for path in paths]
    return texts, np.array([path.parent.name for path in paths])
