"""A small language for what a saved value must look like.

A *form* checks one value. Sizes have names: the first use of a name fixes it, and
every later use must agree. A size may also be a number, or a function of the others.
"""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

Sizes = dict[str, int]
Size = str | int | None | Callable[[Sizes], int]
Form = Callable[[Any, Sizes], None]
Forms = dict[str, Form]


class MisfitError(ValueError):
    """A value does not have its form."""


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise MisfitError(problem)


def _match(size: Size, found: int, sizes: Sizes) -> None:
    if size is None:
        return
    wanted = (
        sizes.setdefault(size, found)
        if isinstance(size, str)
        else size(sizes)
        if callable(size)
        else size
    )
    _require(found == wanted, f"has the size {found} where the rest of the model needs {wanted}")


def of_type(*kinds: Any) -> Form:
    """An instance of one of these types."""
    return lambda value, _: _require(isinstance(value, kinds), f"is a {type(value).__name__}")


NUMBER, FLAG, TEXT = of_type(numbers.Real), of_type(bool, np.bool_), of_type(str)
NOTHING, ANYTHING = of_type(type(None)), of_type(object)


def count(size: Size = None, *, lowest: int = 0) -> Form:
    """A whole number."""

    def check(value: Any, sizes: Sizes) -> None:
        _require(isinstance(value, numbers.Integral) and int(value) >= lowest, f"is {value!r}")
        _match(size, int(value), sizes)

    return check


def array(*shape: Size, kinds: str = "biufUSOMm") -> Form:
    """An array of this shape."""

    def check(value: Any, sizes: Sizes) -> None:
        _require(
            isinstance(value, np.ndarray) and value.dtype.kind in kinds,
            "is not an array of the right type",
        )
        _require(value.ndim == len(shape), f"has {value.ndim} dimension(s), not {len(shape)}")
        for size, found in zip(shape, value.shape, strict=True):
            _match(size, found, sizes)

    return check


def floats(*shape: Size) -> Form:
    """An array of floats of this shape."""
    return array(*shape, kinds="f")


def indices(*shape: Size, below: str | None, lowest: int = 0) -> Form:
    """An array of integers that index something of a size that is already fixed."""

    def check(value: Any, sizes: Sizes) -> None:
        array(*shape, kinds="iu")(value, sizes)
        stop = np.inf if below is None else sizes[below]
        _require(
            value.size == 0 or lowest <= value.min() <= value.max() < stop,
            "has an index out of range",
        )

    return check


def listed(form: Form, length: Size = None) -> Form:
    """A list or tuple of values of one form."""

    def check(value: Any, sizes: Sizes) -> None:
        of_type(list, tuple)(value, sizes)
        _match(length, len(value), sizes)
        for item in value:
            form(item, sizes)

    return check


def either(*forms: Form) -> Form:
    """The first of these that fits. If none does, the first one's complaint stands."""

    def check(value: Any, sizes: Sizes) -> None:
        complaints = []
        for form in forms:
            trial = dict(sizes)
            try:
                form(value, trial)
            except MisfitError as complaint:
                complaints.append(complaint)
            else:
                return sizes.update(trial)
        raise complaints[0]

    return check


def maybe(form: Form) -> Form:
    """The given form, or None."""
    return either(form, NOTHING)


def such_that(form: Form, test: Callable[[Any, Sizes], object], problem: str) -> Form:
    """The given form, and a further condition."""

    def check(value: Any, sizes: Sizes) -> None:
        form(value, sizes)
        _require(test(value, sizes), problem)

    return check


def fields(**forms: Form) -> Form:
    """A dict of values of these forms."""

    def check(value: Any, sizes: Sizes) -> None:
        of_type(dict)(value, sizes)
        check_fields(value, forms, sizes)

    return check


def each(form: Form, *names: str) -> Forms:
    """One form for several names."""
    return dict.fromkeys(names, form)


def check_fields(values: dict[str, Any], forms: Forms, sizes: Sizes) -> None:
    """Check named values, in the order of `forms`. A name that ends in "?" may be absent."""
    for key, form in forms.items():
        name = key.removesuffix("?")
        _require(name in values or name != key, f"{name} is missing")
        try:
            if name in values:
                form(values[name], sizes)
        except MisfitError as complaint:
            raise MisfitError(f"{name} {complaint}") from None


def array_like(form: Form) -> Form:
    """An array of this form, or what stands for one: nested lists, or a lazy array."""
    return lambda value, sizes: form(np.asarray(value), sizes)


def fitted(*names: str) -> Form:
    """A fitted estimator of one of these classes."""
    return such_that(
        ANYTHING,
        lambda value, _: (
            type(value).__name__ in names and any(key.endswith("_") for key in vars(value))
        ),
        f"is not a fitted {names[0]}",
    )
