"""k-means, PCA and the vectorizers."""

from typing import Any

import numpy as np
from skl2onnx.common.data_types import FloatTensorType
from skl2onnx.common.utils import check_input_and_output_numbers
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from ..backend.features import root_or_infinity
from ._graph import Graph, stand_in

TEXT_OPTIONS = {"tokenexp": None, "separators": None, "locale": None}
# The default `token_pattern`, for RE2. skl2onnx's own keeps single letters, and only ASCII ones.
RE2_WORD = r"[\pL\pN_]{2,}"


def set_shapes(operator: Any) -> None:
    """Give a column to each output feature, and to k-means a label for each row too."""
    check_input_and_output_numbers(operator, input_count_range=1)
    *labels, features = operator.outputs
    n_rows = operator.inputs[0].get_first_dimension()
    if hasattr(operator.raw_operator, "vocabulary_"):
        features.type = FloatTensorType()
    features.type.shape = [n_rows, len(operator.raw_operator.get_feature_names_out())]
    for label in labels:
        label.type.shape = [n_rows]


def convert_kmeans(scope: Any, operator: Any, container: Any) -> None:
    """Add the nearest centre, and the distances from all.

    skl2onnx's converter loses rows that are far from the origin, and gives NaN at a centre.
    """
    graph = Graph(scope, operator, container)
    add, centres = graph.add, np.asarray(graph.model.cluster_centers_, np.float64)
    rows, ones = graph.cast(graph.input.full_name, np.float64), np.ones((centres.shape[1], 1))
    if is_cosine := graph.model._metric() == "cosine":
        lengths = add("Sqrt", add("MatMul", add("Mul", rows, rows), ones))
        products = add("MatMul", rows, normalize(centres).T)
        costs = add("Sub", 1.0, add("Div", products, add("Max", lengths, np.finfo(float).tiny)))
    else:
        origin = np.median(centres, axis=0)
        rows, centres = add("Sub", rows, origin), centres - origin
        costs = add("Add", add("MatMul", rows, -2 * centres.T), np.square(centres).sum(axis=1))
        costs = add("Add", costs, add("MatMul", add("Mul", rows, rows), ones))
    label, costs = add("ArgMin", costs, axis=1, keepdims=0), add("Max", costs, 0.0)
    graph.finish(label, graph.cast(costs if is_cosine else add("Sqrt", costs)))


def convert_pca(scope: Any, operator: Any, container: Any) -> None:
    """Add a projection. Whitening gives 0 on a component without variance."""
    graph = Graph(scope, operator, container)
    model, axes = graph.model, graph.model.components_
    if model._whitens():
        axes = axes / root_or_infinity(model.explained_variance_)[:, None]
    peer = stand_in(PCA(), components_=axes, mean_=model.mean_, n_components_=len(axes))
    rows = graph.variable(graph.input.full_name, axes.shape[1])
    graph.finish(*graph.convert("SklearnPCA", peer, rows))


def convert_vectorizer(scope: Any, operator: Any, container: Any) -> None:
    """Add the counts of word n-grams, and any tf-idf weights."""
    graph = Graph(scope, operator, container)
    model = graph.model
    (counts,) = graph.convert(
        "SklearnCountVectorizer", _word_counter(graph), graph.input, **_text_options(graph)
    )
    if hasattr(model, "use_idf"):
        if model.sublinear_tf:
            # skl2onnx would take log(1 + count), where 1 + log(count) is meant.
            logs = graph.add("Add", graph.add("Log", counts), np.float32(1))
            counts = graph.add("Max", logs, np.float32(0))
        peer = TfidfTransformer(norm=model.norm, use_idf=model.use_idf)
        peer = stand_in(peer, idf_=model.idf_) if model.use_idf else peer
        rows = graph.variable(counts, len(model.vocabulary_))
        (counts,) = graph.convert("SklearnTfidfTransformer", peer, rows)
    graph.finish(counts)


def _text_options(graph: Graph) -> dict[str, Any]:
    if graph.options.keys() & {"tokenexp", "separators"}:
        return graph.options
    if graph.model.token_pattern != CountVectorizer().token_pattern:
        raise graph.refuse("its own token_pattern, but no option 'tokenexp' in RE2's syntax,")
    return graph.options | {"tokenexp": RE2_WORD}


def _word_counter(graph: Graph) -> Any:
    model = graph.model
    if model.analyzer != "word":
        raise graph.refuse(f"analyzer={model.analyzer!r}")
    for name in ("preprocessor", "tokenizer", "strip_accents"):
        if getattr(model, name):
            raise graph.refuse(name)
    (min_n, max_n), stop_words = model.ngram_range, model.get_stop_words() or ()
    if stop_words and max_n > 1:
        raise graph.refuse("both stop_words and n-grams of several words")
    # As tuples, skl2onnx need not guess where the words of an n-gram end.
    vocabulary = {}
    for ngram, column in model.vocabulary_.items():
        words = tuple(ngram.split(" ")) if max_n > 1 else (ngram,)
        is_counted = min_n <= len(words) <= max_n and ngram not in stop_words
        # A given vocabulary may hold others. No word starts with a space, so they stay at 0.
        vocabulary[words if is_counted else (f" {ngram}",) * min_n] = column
    lengths = sorted(set(map(len, vocabulary)))
    if lengths[-1] - lengths[0] >= len(lengths):
        raise graph.refuse(f"n-grams of only the lengths {lengths}")
    peer = CountVectorizer(
        lowercase=model.lowercase, binary=model.binary, ngram_range=(lengths[0], lengths[-1])
    )
    return stand_in(peer, vocabulary_=vocabulary)
