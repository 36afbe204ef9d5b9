"""Every backend function against its twin in fastpr.reference."""

import importlib
import inspect
import pkgutil

import numpy as np
import pytest

from fastpr import backend, reference

from . import draws as twins

N_DRAWS = 80
TABLE = {
    name: row
    for module in pkgutil.iter_modules(twins.__path__)
    for name, row in importlib.import_module(f"{twins.__name__}.{module.name}").TWINS.items()
}
FUNCTIONS = [name for name in backend.__all__ if name.islower()]


def laid_out(rng, value):
    """Return an equal array that is read-only, strided, Fortran-ordered or unaligned."""
    if not isinstance(value, np.ndarray) or value.ndim == 0:
        return value
    unaligned = np.ndarray(value.shape, value.dtype, bytearray(value.nbytes + 1), 1)
    unaligned[...] = value
    strided = np.repeat(value, 2, axis=-1)[..., ::2]
    copy = twins.pick(
        rng, value.copy(), value.copy(), strided, np.array(value, order="F"), unaligned
    )
    copy.setflags(write=twins.pick(rng, False, True))
    return copy


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_backend_agrees_with_reference(name, dtype):
    draw, compare = TABLE[name]
    for seed in range(N_DRAWS):
        rng = np.random.default_rng(seed)
        arguments = draw(rng, dtype)
        given = {key: laid_out(rng, value) for key, value in arguments.items()}
        try:
            compare(
                getattr(backend, name)(**given), getattr(reference, name)(**arguments), arguments
            )
        except Exception as error:
            error.add_note(f"drawn with seed {seed}")
            raise
        for key, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.testing.assert_array_equal(given[key], value, err_msg=f"{key} was changed")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_twins_take_the_same_arguments(name):
    def parameters(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, parameter.kind, parameter.default) for parameter in found]

    assert parameters(backend) == parameters(reference)
