import numpy as np
import pytest

from fastpr.backend.core.arrays import float_block
from fastpr.backend.core.checks import all_finite, extremes

LAYOUTS = [lambda X: X, np.asfortranarray, lambda X: X[::-2], lambda X: X[:, 1:]]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8", "g", "i8", "i4", "u8", "u1", "?"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n_rows", [1, 7, 2500])
def test_quick_checks_and_copies_agree_with_numpy(n_rows, layout, dtype):
    rng = np.random.default_rng(n_rows)
    X = layout(rng.integers(-99, 99, (n_rows, 3)).astype(dtype))
    odd = [np.nan, np.inf, -np.inf, np.finfo(dtype).min] if X.dtype.kind == "f" else []
    for value in [0, *odd]:
        X[-1, -1] = value
        assert all_finite(X) == np.isfinite(X).all()
        np.testing.assert_equal(extremes(X), (X.min(), X.max()))
    X[-1, -1] = 1
    rows = float_block(X)
    assert rows.flags.c_contiguous
    np.testing.assert_array_equal(rows, X.astype(rows.dtype))
