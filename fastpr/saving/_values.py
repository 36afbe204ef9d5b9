"""Between Python values and JSON. Only the types named here can be written or read."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..backend.core import Array
from ._models import estimator_class, from_format_1, put_together, take_apart

CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
SURROGATE = re.compile("[\ud800-\udfff]")
PLAIN_KINDS = "biufUSMm"
BUILTIN_TYPES = {"bool": bool, "int": int, "float": float}


class Writer:
    """Turns an estimator into JSON, and collects its arrays."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def estimator(self, model: Any, where: str) -> dict[str, Any]:
        """Return the node of one of fastpr's estimators."""
        name = type(model).__name__
        if type(model) is not estimator_class(name):
            raise TypeError(f"cannot save {where}: {name} is not one of fastpr's estimators")
        node: dict[str, Any] = {"estimator": name}
        for section, values in take_apart(model).items():
            what = "parameter" if section == "parameters" else "attribute"
            node[section] = {
                key: self._node(value, f"{name}'s {what} {key!r}")
                for key, value in sorted(values.items())
            }
        return node

    def _node(self, value: Any, where: str) -> Any:
        def each(items: Any) -> list[Any]:
            return [self._node(item, where) for item in items]

        kind = type(value)
        if kind is str and SURROGATE.search(value):
            # JSON would read two of them back as one other character.
            return {"code_points": list(map(ord, value))}
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if kind in (list, range):
            return each(value)
        if kind in CONTAINERS.values():
            return {kind.__name__: each(value if kind is tuple else sorted(value, key=repr))}
        if kind is dict and all(type(key) is str and key.isascii() for key in value):
            return {"fields": dict(zip(value, each(value.values()), strict=True))}
        if kind is dict:
            return {"keys": each(value), "values": each(value.values())}
        if isinstance(value, BaseEstimator):
            return self.estimator(value, where)
        if isinstance(value, np.random.Generator | np.random.RandomState):
            state = (
                value.bit_generator.state
                if isinstance(value, np.random.Generator)
                else value.get_state(False)
            )
            return {"random": kind.__name__, "state": self._node(state, where)}
        if isinstance(value, type) and value in BUILTIN_TYPES.values():
            return {"type": value.__name__}
        if isinstance(value, np.dtype) or (
            isinstance(value, type) and issubclass(value, np.number | np.bool_)
        ):
            return {"dtype": np.dtype(value).name, "as_class": isinstance(value, type)}
        if isinstance(value, np.generic):
            return {"scalar": self._array(np.asarray(value), where)}
        if hasattr(value, "__array__") and not callable(value):
            return self._array(np.asarray(value), where)
        what = "a callable" if callable(value) else f"a {kind.__module__}.{kind.__name__}"
        raise TypeError(f"cannot save {where}: it holds {what}, and a saved model holds only data")

    def _array(self, array: Array, where: str) -> dict[str, Any]:
        if array.dtype.kind not in PLAIN_KINDS:
            return {
                "objects": [self._node(item, where) for item in array.astype(object).flat],
                "shape": array.shape,
            }
        name = f"arrays/{len(self.arrays)}.npy"
        self.arrays[name] = array
        return {"array": name}


class Reader:
    """Turns the nodes of `Writer` back into values."""

    def __init__(self, read_array: Callable[[str], Array], version: int) -> None:
        self._read_array, self._version = read_array, version

    def estimator(self, node: dict[str, Any]) -> Any:
        """Return the estimator of a node, once its parts are known to fit together."""
        name = node["estimator"]
        if (kind := estimator_class(name)) is None:
            raise ValueError(f"it holds a {name!r}, which this fastpr does not have")
        parameters, state = self._named(node["parameters"]), self._named(node["state"])
        if self._version == 1:
            return from_format_1(kind, parameters, state)
        return put_together(
            kind, parameters, state, self._named(node["output"]), self._named(node["notes"])
        )

    def _named(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self._value(node) for name, node in nodes.items()}

    def _value(self, node: Any) -> Any:
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return [self._value(item) for item in node]
            case {"array": name}:
                array = self._read_array(name)
                if array.dtype.kind not in PLAIN_KINDS:
                    raise ValueError(f"{name} has the dtype {array.dtype}")
                return array.astype(array.dtype.newbyteorder("="), copy=False)
            case {"objects": items, "shape": shape}:
                return np.fromiter(map(self._value, items), object, len(items)).reshape(shape)
            case {"scalar": array}:
                return self._value(array)[()]
            case {"code_points": numbers}:
                return "".join(map(chr, numbers))
            case {"float": text}:
                return float(text)
            case {"keys": keys, "values": values}:
                return dict(zip(self._value(keys), self._value(values), strict=True))
            case {"fields": fields}:  # format 1 also named a class here
                return self._named(fields)
            case {"estimator": _}:
                return self.estimator(node)
            case {"random": kind, "state": state}:
                return _generator(kind, self._value(state))
            case {"type": name}:
                return BUILTIN_TYPES[name]
            case {"dtype": name, "as_class": as_class}:
                return np.dtype(name).type if as_class else np.dtype(name)
        ((kind, items),) = node.items()
        return CONTAINERS[kind](self._value(items))


def _generator(kind: str, state: dict[str, Any]) -> Any:
    name = state["bit_generator"]
    # NumPy trusts the positions inside these states.
    position = state["state"].get("pos", state.get("buffer_pos", 0))
    if name not in BIT_GENERATORS or not 0 <= position <= 624:
        raise ValueError("it holds a damaged random generator")
    bits = getattr(np.random, name)(0)
    if kind == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
