"""Exported models give fastpr's answers under onnxruntime."""

import doctest
import os
import re
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import sklearn.linear_model
import sklearn.svm
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastpr

from .helpers import ROOT
from .zoo import quietly

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnxruntime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
converters = import_module("fastpr.onnx")
converters.register_converters()
to_onnx = skl2onnx.to_onnx

RNG = np.random.default_rng(0)
# Classes that overlap, with the largest first, so that votes tie.
Y = np.repeat(np.arange(4), [50, 20, 40, 30])
X = RNG.normal(size=(140, 5)) + np.eye(5)[Y]
NEW = RNG.normal(size=(400, 5))
NAMES = np.array(["ash", "élm", "oak", "yew"])[Y]
TEXTS = [
    "The cat sat on a mat, the cat sat.",
    "",
    "Élan über naïve élan\nand 42 x_y",
    "a b c",
    "the dog; THE dog # the  dog sat",
    "Привет мир мир, the end",
]
# A slim container may lack onnxruntime's default, en_US.UTF-8.
LOCALE = {"locale": "C.UTF-8"}


def run(exported, *columns):
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    names = [given.name for given in session.get_inputs()]
    return session.run(None, dict(zip(names, columns, strict=True)))


def answers(model, rows, **options):
    return run(to_onnx(model, rows[:1], options=options), rows)


def text_answers(model, texts, options):
    types = [("X", skl2onnx.common.data_types.StringTensorType([None]))]
    return run(to_onnx(model, initial_types=types, options=options), np.array(texts, object))


def assert_classifies_alike(model, rows):
    labels, scores = answers(model, rows, zipmap=False, raw_scores=True)
    np.testing.assert_array_equal(labels, model.predict(rows))
    if hasattr(model, "break_ties"):
        model.set_params(break_ties=True)
    expected = model.decision_function(rows)
    expected = np.c_[-expected, expected] if expected.ndim == 1 else expected
    np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-3)


CLASSIFIERS = [
    fastpr.Perceptron(),
    fastpr.LinearSVC(),
    fastpr.SVC(),
    fastpr.SVC(break_ties=True),
    fastpr.SVC(kernel="linear"),
    fastpr.SVC(kernel="poly", degree=2, coef0=1),
    fastpr.SVC(kernel="sigmoid", gamma=0.05, coef0=-0.3),
    fastpr.SVC(multiclass="ovr"),
    fastpr.SVC(kernel="linear", multiclass="ovr"),
]


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("y", [NAMES, Y > 1], ids=["four", "two"])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_classifiers(model, y, dtype):
    assert_classifies_alike(quietly(clone(model).fit, X, y), NEW.astype(dtype))


def test_tied_votes_go_to_the_smallest_class():
    model, rows = fastpr.SVC().fit(X, Y), NEW.astype("f")
    votes = model.decision_function(rows).round()
    assert (votes.argmax(axis=1) != model.predict(rows)).any()
    np.testing.assert_array_equal(answers(model, rows)[0], model.predict(rows))


@pytest.mark.parametrize("y", [NAMES, Y > 1], ids=["four", "two"])
@pytest.mark.parametrize(
    ("settings", "dtype"),
    [
        ({}, "f"),
        ({"kernel": "linear"}, "d"),
        ({"kernel": "poly"}, "f"),
        ({"multiclass": "ovr"}, "d"),
    ],
    ids=str,
)
def test_probabilities(settings, dtype, y):
    model = fastpr.SVC(probability=True, random_state=0, **settings).fit(X, y)
    labels, found = answers(model, NEW.astype(dtype))
    np.testing.assert_array_equal(labels, model.predict(NEW))
    if dtype == "f":
        found = [[row[label] for label in model.classes_] for row in found]
    # onnxruntime couples pairs by LIBSVM's iteration, which stops early.
    is_coupled = len(model.classes_) > 2 and model.multiclass == "ovo"
    np.testing.assert_allclose(found, model.predict_proba(NEW), atol=5e-3 if is_coupled else 1e-5)


@pytest.mark.parametrize("model", [fastpr.SVC(), fastpr.LinearSVC(), fastpr.Perceptron()], ids=repr)
def test_sparse_training_rows_large_labels_and_integer_input(model):
    model = clone(model).fit(sparse.csr_array(X * (abs(X) > 0.5)), Y.astype(np.uint64) << 40)
    model = model.sparsify() if hasattr(model, "sparsify") else model
    assert_classifies_alike(model, (2 * NEW).astype(np.int64))


@pytest.mark.parametrize("model", [fastpr.SVC(), fastpr.Perceptron()], ids=repr)
def test_classifiers_far_from_the_origin(model):
    assert_classifies_alike(clone(model).fit(X + 1e8, Y), NEW + 1e8)


def test_a_class_that_a_stream_has_not_shown_never_wins():
    model = fastpr.Perceptron().partial_fit(X, Y, classes=range(5))
    labels, scores = answers(model, NEW.astype("f"), zipmap=False)
    np.testing.assert_array_equal(labels, model.predict(NEW))
    assert np.isfinite(scores).all()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "peer", [sklearn.linear_model.Perceptron, sklearn.svm.LinearSVC, sklearn.svm.SVC]
)
def test_outputs_are_named_and_typed_as_for_scikit_learn(peer):
    settings = {"probability": False} if peer is sklearn.svm.SVC else {}
    ours, theirs = (
        to_onnx(kind(**settings).fit(X, NAMES), X.astype("f")).graph.output
        for kind in (getattr(fastpr, peer.__name__), peer)
    )
    assert list(ours) == list(theirs)


@pytest.mark.parametrize(
    ("metric", "offset", "dtype"),
    [("euclidean", 0, "f"), ("euclidean", 1e4, "f"), ("euclidean", 1e9, "d"), ("cosine", 0, "f")],
)
def test_kmeans(metric, offset, dtype):
    model = fastpr.KMeans(20, metric=metric, random_state=0).fit(X + offset)
    rows = np.r_[NEW + offset, model.cluster_centers_, [[offset] * 5]].astype(dtype)
    labels, distances = answers(model, rows)
    np.testing.assert_array_equal(labels, model.predict(rows))
    np.testing.assert_allclose(distances, model.transform(rows.astype(float)), atol=1e-5)


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("whiten", [False, True])
def test_pca_with_a_component_without_variance(whiten, dtype):
    model = fastpr.PCA(whiten=whiten).fit(X * [1, 2, 3, 4, 0] + 10)
    rows = (NEW + 10).astype(dtype)
    np.testing.assert_allclose(answers(model, rows)[0], model.transform(rows), atol=1e-5)


@pytest.mark.parametrize("last", [fastpr.KMeans(6, random_state=0), *CLASSIFIERS[:3]], ids=repr)
def test_a_pipeline(last):
    model = make_pipeline(StandardScaler(), fastpr.PCA(4), clone(last)).fit(X, NAMES)
    np.testing.assert_array_equal(answers(model, NEW.astype("f"))[0], model.predict(NEW))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CountVectorizer", {}),
        ("CountVectorizer", {"binary": True, "lowercase": False}),
        ("CountVectorizer", {"ngram_range": (1, 3), "max_features": 8}),
        ("CountVectorizer", {"ngram_range": (2, 2)}),
        ("CountVectorizer", {"ngram_range": (1, 2), "vocabulary": ["the", "cat"]}),
        ("CountVectorizer", {"ngram_range": (2, 2), "vocabulary": ["the cat", "the"]}),
        ("CountVectorizer", {"stop_words": ["the"], "vocabulary": ["the", "cat"]}),
        ("TfidfVectorizer", {}),
        ("TfidfVectorizer", {"stop_words": "english", "norm": "l1"}),
        ("TfidfVectorizer", {"sublinear_tf": True, "ngram_range": (1, 2)}),
        ("TfidfVectorizer", {"use_idf": False, "norm": None}),
    ],
    ids=str,
)
def test_vectorizers(name, settings):
    model = getattr(fastpr, name)(**settings).fit([*TEXTS[:-1], "мир"])
    (found,) = text_answers(model, TEXTS, LOCALE)
    np.testing.assert_allclose(found, model.transform(TEXTS).toarray(), atol=1e-6)


def test_a_token_pattern_in_the_syntax_of_re2():
    model = fastpr.CountVectorizer(token_pattern="[a-z]+").fit(TEXTS)
    (found,) = text_answers(model, TEXTS, LOCALE | {"tokenexp": "[a-z]+"})
    np.testing.assert_array_equal(found, model.transform(TEXTS).toarray())


def test_a_pipeline_of_texts_and_numbers():
    frame = pd.DataFrame({"text": TEXTS, "size": np.arange(6, dtype="f")})
    columns = make_column_transformer((fastpr.TfidfVectorizer(), "text"), ("passthrough", ["size"]))
    model = make_pipeline(columns, fastpr.LinearSVC()).fit(frame, [0, 1, 2] * 2)
    exported = to_onnx(
        model, frame.astype({"text": object}), options={fastpr.TfidfVectorizer: LOCALE}
    )
    _, scores = run(exported, np.array(TEXTS, object)[:, None], frame[["size"]].to_numpy())
    np.testing.assert_allclose(scores, model.decision_function(frame), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"analyzer": "char"}, "analyzer='char'"),
        ({"strip_accents": "ascii"}, "strip_accents"),
        ({"preprocessor": str.upper}, "preprocessor"),
        ({"token_pattern": r"\S+"}, "tokenexp"),
        ({"stop_words": "english", "ngram_range": (1, 2)}, "stop_words"),
        ({"vocabulary": ["cat", "the cat sat"], "ngram_range": (1, 3)}, "lengths"),
    ],
)
def test_text_settings_that_onnx_lacks_are_refused(settings, cause):
    with pytest.raises(ValueError, match=f"{cause}.* cannot be converted"):
        text_answers(fastpr.CountVectorizer(**settings).fit(TEXTS), TEXTS, {})


def test_a_precomputed_kernel_is_refused():
    with pytest.raises(ValueError, match="precomputed kernel cannot be converted"):
        answers(fastpr.SVC(kernel="precomputed").fit(X @ X.T, Y), X @ X.T)


def test_the_examples_of_the_docstring_and_the_manual(capsys):
    assert doctest.testmod(converters, verbose=False).failed == 0
    page = (ROOT / "docs/deploy.md").read_text(encoding="utf-8")
    (block,) = re.findall(r"^```py\n(.*?)^```", page, re.M | re.S)
    exec(block, {})
    assert capsys.readouterr().out.strip() == block.split("# ")[-1].strip()
