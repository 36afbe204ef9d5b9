"""Converters that let skl2onnx export the estimators that share scikit-learn's names."""

from skl2onnx import update_registered_converter
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

import fastpr

from . import _classifiers, _transformers

__all__ = ["register_converters"]


def register_converters() -> None:
    """Teach skl2onnx fastpr's estimators, alone or inside scikit-learn's pipelines.

    They are `KMeans`, `PCA`, `SVC`, `LinearSVC`, `Perceptron`, `CountVectorizer` and
    `TfidfVectorizer`. A setting that would give other answers in ONNX is refused on conversion.

    Examples
    --------
    >>> import numpy as np
    >>> from skl2onnx import to_onnx
    >>> import fastpr.onnx
    >>> fastpr.onnx.register_converters()
    >>> X = np.array([[0], [1], [9]], np.float32)
    >>> exported = to_onnx(fastpr.KMeans(2).fit(X), X)
    >>> [output.name for output in exported.graph.output]
    ['label', 'scores']
    """
    for kind, convert in [
        (fastpr.Perceptron, _classifiers.convert_linear),
        (fastpr.LinearSVC, _classifiers.convert_linear),
        (fastpr.SVC, _classifiers.convert_svc),
    ]:
        update_registered_converter(
            kind,
            f"Fastpr{kind.__name__}",
            calculate_linear_classifier_output_shapes,
            convert,
            parser=_classifiers.parse,
            options=_classifiers.OPTIONS,
        )
    for kind, convert, options in [
        (fastpr.KMeans, _transformers.convert_kmeans, None),
        (fastpr.PCA, _transformers.convert_pca, None),
        (fastpr.CountVectorizer, _transformers.convert_vectorizer, _transformers.TEXT_OPTIONS),
        (fastpr.TfidfVectorizer, _transformers.convert_vectorizer, _transformers.TEXT_OPTIONS),
    ]:
        update_registered_converter(
            kind, f"Fastpr{kind.__name__}", _transformers.set_shapes, convert, options=options
        )
