"""A row of the table of tests/test_invariance.py, and the data and containers of most rows."""

import dataclasses
from collections.abc import Callable

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr
from scipy import sparse


def blobs(n_rows=300, n_features=5, seed=0):
    """Four classes of unequal size that overlap a little, with some zeros."""
    rng = np.random.default_rng(seed)
    y = rng.choice(4, n_rows, p=[0.4, 0.3, 0.2, 0.1])
    centres = 3 * (np.arange(n_features) % 4 == np.arange(4)[:, None])
    X = (centres[y] + rng.normal(size=(n_rows, n_features))) * np.linspace(1, 2, n_features)
    # So few digits that an offset rounds nothing.
    X = np.round(X * 2**20) / 2**20
    return np.where(np.abs(X) < 0.2, 0, X), y


def frame(X):
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])


TABLES = {
    "list": np.ndarray.tolist,
    "column-major": np.asfortranarray,
    "pandas": frame,
    "pandas nullable": lambda X: frame(X).astype("Float64"),
    "pandas categorical": lambda X: frame(X).astype({"x1": "category"}),
    "pandas sparse": lambda X: frame(X).astype(pd.SparseDtype(float, 0)),
    "pandas pyarrow": lambda X: frame(X).astype("float64[pyarrow]"),
    "polars": lambda X: pl.from_pandas(frame(X)),
    "pyarrow": lambda X: pa.table(frame(X)),
    "xarray": xr.DataArray,
    "xarray of dask": lambda X: xr.DataArray(X).chunk(70),
    "csr": sparse.csr_array,
    "coo matrix": sparse.coo_matrix,
    "dask": lambda X: da.from_array(X, (70, 3)),
}
VECTORS = {
    "list": np.ndarray.tolist,
    "pandas": pd.Series,
    "pandas nullable": lambda y: pd.Series(y).convert_dtypes(),
    "pandas categorical": lambda y: pd.Series(y, dtype="category"),
    "polars": lambda y: pl.Series(y.tolist()),
    "pyarrow": lambda y: pa.array(y.tolist()),
    "xarray": xr.DataArray,
}


@dataclasses.dataclass
class Case:
    """An estimator, seeded but otherwise as near its defaults as will do."""

    model: object
    # Returns `(X, y)`, or `(X,)` where a second argument would not be ignored. A table's takes
    # the arguments of `blobs`.
    data: Callable = blobs
    # Other forms of X.
    containers: dict[str, Callable] = dataclasses.field(default_factory=lambda: TABLES)
    # Whether X is rows of numbers.
    is_table: bool = True
    # What a stream is judged by, from the model, X and y. By default, the rows that `score` misses.
    error: Callable | None = None
    # Other values of the parameters that a fitted model's methods read. Setting one must act as
    # a new fit would, or be refused.
    live_parameters: dict[str, object] = dataclasses.field(default_factory=dict)
    # Other values of the remaining parameters, which act at the next fit and not before.
    fit_parameters: dict[str, object] = dataclasses.field(default_factory=dict)
    # Fitted attributes that describe the fit or serve the next one, and that no answer rests on.
    reports: tuple[str, ...] = ()
    # From the name of a rule to the reason why this method cannot keep it.
    exempt: dict[str, str] = dataclasses.field(default_factory=dict)
