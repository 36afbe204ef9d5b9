"""What a converter adds to the ONNX graph: single nodes, and skl2onnx's own converters."""

from typing import Any

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, Int64TensorType
from sklearn.utils.validation import check_is_fitted


class Graph:
    """The part of a graph that stands for one estimator. Tensors go by their names."""

    def __init__(self, scope: Any, operator: Any, container: Any) -> None:
        self._scope, self._operator, self._container = scope, operator, container
        self.model, self.input = operator.raw_operator, operator.inputs[0]
        check_is_fitted(self.model)
        is_double = isinstance(self.input.type, DoubleTensorType)
        self.dtype: Any = np.float64 if is_double else np.float32
        self.options = container.get_options(self.model)

    def add(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are tensors or arrays, and return its output."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        name = self._scope.get_unique_variable_name(kind.lower())
        node = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, names, name, name=node, **attributes)
        return name

    def _constant(self, value: Any) -> str:
        name, array = self._scope.get_unique_variable_name("constant"), np.asarray(value)
        kind = np_dtype_to_tensor_dtype(array.dtype)
        self._container.add_initializer(name, kind, array.shape, array.ravel())
        return name

    def cast(self, tensor: str, dtype: Any = None) -> str:
        """Return a tensor in another type: by default the outputs' floats."""
        return self.add("Cast", tensor, to=np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype)))

    def variable(self, tensor: str, n_columns: int, dtype: Any = None) -> Any:
        """Return a matrix as the floats that `convert` takes."""
        variable = self._declare(n_columns, dtype)
        self._copy(self.cast(tensor, dtype), variable)
        return variable

    def _declare(self, n_columns: int | None, dtype: Any = None) -> Any:
        kind = DoubleTensorType if (dtype or self.dtype) == np.float64 else FloatTensorType
        return self._scope.declare_local_variable("rows", kind([None, n_columns]))

    def _copy(self, tensor: str, variable: Any) -> None:
        name = self._scope.get_unique_operator_name("Identity")
        self._container.add_node("Identity", tensor, variable.full_name, name=name)

    def convert(self, alias: str, peer: Any, rows: Any, **options: Any) -> list[str]:
        """Apply one of skl2onnx's converters to a stand-in for scikit-learn's estimator."""
        operator = self._scope.declare_local_operator(alias, peer)
        operator.inputs = [rows]
        if hasattr(peer, "classes_"):
            operator.outputs.append(self._scope.declare_local_variable("index", Int64TensorType()))
        is_double = isinstance(rows.type, DoubleTensorType)
        operator.outputs.append(self._declare(None, np.float64 if is_double else np.float32))
        self._container.add_options(id(peer), options)
        return [output.full_name for output in operator.outputs]

    def finish(self, *tensors: str) -> None:
        """Make these the estimator's outputs."""
        for tensor, output in zip(tensors, self._operator.outputs, strict=True):
            self._copy(tensor, output)

    def refuse(self, setting: str) -> ValueError:
        """Return the error for what ONNX cannot do as fastpr does."""
        return ValueError(f"{type(self.model).__name__} with {setting} cannot be converted to ONNX")


def stand_in(peer: Any, **attributes: Any) -> Any:
    """Return an unfitted estimator of scikit-learn's with the attributes that skl2onnx reads."""
    for name, value in attributes.items():
        setattr(peer, name, value)
    return peer
