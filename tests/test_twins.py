"""Every backend function against its twin in fastpr.reference, and every kernel under one.

Each tests/FAMILY/twins*.py has a table `TWINS`. A row maps the name of a function in both
backend.FAMILY and reference.FAMILY to `(draw, compare)`. `draw(rng, dtype)` makes keyword
arguments, and `compare(ours, theirs, arguments)` asserts that the results agree.
"""

import inspect
from importlib import import_module

import numpy as np
import pytest

from fastpr import backend

from .draws import pick
from .helpers import FAMILIES, ROOT, run_python

N_DRAWS = 80
DTYPES = (np.float32, np.float64)
TABLE = {
    f"{path.parent.name}.{name}": row
    for path in sorted(ROOT.glob("tests/*/twins*.py"))
    for name, row in import_module(f"tests.{path.parent.name}.{path.stem}").TWINS.items()
}
PUBLIC = {name: row for key, row in TABLE.items() if (name := key.split(".")[1]) in backend.__all__}


def function(layer, key):
    family, name = key.split(".")
    return getattr(import_module(f"fastpr.{layer}.{family}"), name)


def laid_out(rng, value):
    """Return an equal array that is read-only, strided, Fortran-ordered or unaligned."""
    if not isinstance(value, np.ndarray) or value.ndim == 0:
        return value
    unaligned = np.ndarray(value.shape, value.dtype, bytearray(value.nbytes + 1), 1)
    unaligned[...] = value
    strided = np.repeat(value, 2, axis=-1)[..., ::2]
    copy = pick(rng, value.copy(), value.copy(), strided, np.array(value, order="F"), unaligned)
    copy.setflags(write=pick(rng, False, True))
    return copy


def draws(key, dtype):
    """Yield each seed, its arguments, and the same in other layouts."""
    for seed in range(N_DRAWS):
        rng = np.random.default_rng(seed)
        arguments = TABLE[key][0](rng, dtype)
        yield seed, arguments, {name: laid_out(rng, value) for name, value in arguments.items()}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("key", TABLE)
def test_backend_agrees_with_reference(key, dtype):
    ours, theirs, compare = function("backend", key), function("reference", key), TABLE[key][1]
    for seed, arguments, given in draws(key, dtype):
        try:
            compare(ours(**given), theirs(**arguments), arguments)
        except Exception as error:
            error.add_note(f"drawn with seed {seed}")
            raise
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.testing.assert_array_equal(given[name], value, err_msg=f"{name} was changed")


@pytest.mark.parametrize("key", TABLE)
def test_twins_take_the_same_arguments(key):
    def parameters(layer):
        found = inspect.signature(function(layer, key)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in found]

    assert parameters("backend") == parameters("reference")


def test_every_public_function_has_a_twin():
    assert set(filter(str.islower, backend.__all__)) == set(PUBLIC)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_kernel_runs_under_a_twin(family):
    # Only a new process knows that no other test has called them.
    code = f"from tests.kernel_calls import idle_kernels; print(*idle_kernels({family!r}))"
    assert run_python(code).split() == []
