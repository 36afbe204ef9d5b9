"""Linear classifiers and SVC. Each gives labels, and a score or probability for each class."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from skl2onnx._parse import _parse_sklearn_classifier
from skl2onnx.common.data_types import DoubleTensorType
from skl2onnx.common.utils_classifier import get_label_classes
from sklearn.linear_model import Perceptron

from ..backend.core import Array, is_sparse
from ..margin._base import MarginClassifier
from ._graph import Graph, stand_in

OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [True, False],
    "raw_scores": [True, False],
}


def parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Give a dict for each row where scikit-learn's class does, and ONNX can: in float32."""
    has_margins = isinstance(model, MarginClassifier) and not len(getattr(model, "probA_", ()))
    if has_margins or isinstance(inputs[0].type, DoubleTensorType):
        scope.add_options(id(model), {"zipmap": False})
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers)


def convert_linear(scope: Any, operator: Any, container: Any) -> None:
    """Add a classifier that `coef_` and `intercept_` define."""
    graph = Graph(scope, operator, container)
    scores = _linear_scores(graph)
    graph.finish(_labels(graph, scope, scores), scores)


def convert_svc(scope: Any, operator: Any, container: Any) -> None:
    """Add an SVC, with its own way of settling tied votes."""
    graph = Graph(scope, operator, container)
    model, n_classes = graph.model, len(graph.model.classes_)
    if model._model.kernel == "precomputed":
        raise graph.refuse("a callable or precomputed kernel")
    is_voted = model._one_vs_one and n_classes > 2
    if model._model.kernel == "linear" and not is_voted:
        scores = _linear_scores(graph)
    elif model._one_vs_one or n_classes == 2:
        scores = _libsvm_scores(graph)
    else:
        scores = _one_vs_rest_scores(graph)
    ranks = scores
    if is_voted and not model.break_ties:
        # A score is its votes, give or take a third. Less than one more lifts the smaller class.
        places = model.class_count_.argsort(kind="stable").argsort() / n_classes
        ranks = graph.add("Sub", graph.add("Round", scores), places.astype(graph.dtype))
    if len(model.probA_) and not graph.options.get("raw_scores"):
        scores = _probabilities(graph, None if is_voted else scores)
    graph.finish(_labels(graph, scope, ranks), scores)


def _probabilities(graph: Graph, scores: str | None) -> str:
    """Return Platt's sigmoids of the classes' scores or, without these, the coupled ones."""
    model = graph.model
    A, B = model.probA_.astype(graph.dtype), model.probB_.astype(graph.dtype)
    if scores is None:
        shares = _libsvm_scores(graph, A, B)
    else:
        B = np.r_[B, -B] if len(B) == 1 else B
        shares = graph.add("Sigmoid", graph.add("Sub", graph.add("Mul", scores, -A), B))
    has_rows = model.class_count_ * model.class_weight_ > 0
    return graph.add("LpNormalization", graph.add("Mul", shares, has_rows.astype(A.dtype)), p=1)


def _labels(graph: Graph, scope: Any, scores: str) -> str:
    classes = get_label_classes(scope, graph.model)
    is_text = isinstance(classes[0], str)
    classes = np.array([str(c).encode() for c in classes], object) if is_text else classes
    index = graph.add("ArgMax", scores, axis=1, keepdims=0)
    return graph.add("Gather", classes if is_text else classes.astype(np.int64), index)


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64)


def _linear_scores(graph: Graph) -> str:
    model, coef = graph.model, _dense(graph.model.coef_)
    # A class that a stream has not shown yet has an intercept beyond float32.
    intercept = np.maximum(model.intercept_, np.finfo(graph.dtype).min / 2)
    classes = np.arange(len(model.classes_))
    peer = stand_in(Perceptron(), coef_=coef, intercept_=intercept, classes_=classes)
    rows = graph.variable(graph.input.full_name, coef.shape[1])
    return graph.convert("SklearnSGDClassifier", peer, rows)[1]


def _kernel_machines(graph: Graph) -> tuple[Any, dict[str, Any]]:
    """Return the rows in float32, all that ONNX's SVMs take, and the machines' attributes."""
    model, rows = graph.model, graph.input.full_name
    kernel, function = model._model.kernel, model._model.function
    dual_coef, n_support = _dense(model.dual_coef_), model.n_support_
    vectors = _dense(model.coef_ if kernel == "linear" else model.support_vectors_)
    if kernel == "linear":
        # A machine's weights are its only vector. That is smaller, and rounds far less.
        first, second = np.triu_indices(len(n_support), 1)
        dual_coef = np.equal.outer(np.arange(len(dual_coef)), second - 1).astype(float)
        n_support = np.bincount(first, minlength=len(n_support))
    elif kernel == "rbf":
        centre = np.median(vectors, axis=0).astype(graph.dtype)
        rows, vectors = graph.add("Sub", graph.cast(rows), centre), vectors - centre
    return graph.variable(rows, vectors.shape[1], np.float32), {
        "kernel": kernel,
        "_gamma": function.gamma,
        "coef0": function.coef0,
        "degree": function.degree,
        "support_vectors_": vectors,
        "n_support_": n_support,
        "dual_coef_": dual_coef,
        "intercept_": model.intercept_,
    }


def _libsvm_scores(graph: Graph, probA_: Any = (), probB_: Any = ()) -> str:
    """Return the classes' scores or, given Platt's sigmoids, their probabilities."""
    rows, machines = _kernel_machines(graph)
    peer = SimpleNamespace(
        **machines,
        alias="SklearnSVC",
        classes_=np.arange(len(graph.model.classes_)),
        decision_function_shape="ovr",
        probA_=probA_,
        probB_=probB_,
    )
    return graph.cast(graph.convert(peer.alias, peer, rows, raw_scores=not len(probA_))[1])


def _one_vs_rest_scores(graph: Graph) -> str:
    rows, machines = _kernel_machines(graph)
    columns = []
    for coef, intercept in zip(machines["dual_coef_"], machines["intercept_"], strict=True):
        support = np.flatnonzero(coef)
        own = {
            "support_": support,
            "support_vectors_": machines["support_vectors_"][support],
            "dual_coef_": coef[support],
            "intercept_": intercept[None],
        }
        columns += graph.convert("SklearnSVR", SimpleNamespace(**machines | own), rows)
    return graph.cast(graph.add("Concat", *columns, axis=1))
