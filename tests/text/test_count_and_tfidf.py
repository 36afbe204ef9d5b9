import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as sklearn_text

import fastpr
from fastpr import CountVectorizer, TfidfVectorizer

from .test_ngrams import generated_texts

TEXTS = [text[:1000] for text in generated_texts()[:20]]
TEXTS += ["", "x", "Ünï u\u0308ber\t😀😀 \n ΟΔΟΣ İstanbul किताब a_1 ²³ \0 \ud800 I'll", "a\nb\r\nc"]
each_kind = pytest.mark.parametrize("kind", ["CountVectorizer", "TfidfVectorizer"])


def assert_same(counts, expected):
    assert (type(counts), counts.dtype) == (type(expected), expected.dtype)
    tolerance = 1e-5 if counts.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(counts.toarray(), expected.toarray(), tolerance)


def compare(ours, theirs, known=TEXTS[5:], new=TEXTS[:5] + TEXTS[-2:]):
    assert_same(ours.fit_transform(iter(known)), theirs.fit_transform(known))
    assert_same(ours.fit(iter(known)).transform(iter(new)), theirs.transform(new))
    assert ours.vocabulary_ == theirs.vocabulary_
    assert ours.fixed_vocabulary_ == theirs.fixed_vocabulary_
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert list(map(ours.build_analyzer(), new)) == list(map(theirs.build_analyzer(), new))


@each_kind
@pytest.mark.filterwarnings("ignore:The parameter 'token_pattern'")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ngram_range": (1, 3), "stop_words": "english", "min_df": 2, "max_df": 0.8},
        {"max_features": 300},
        {"max_features": 300, "binary": True, "dtype": np.float32, "ngram_range": (2, 2)},
        {"lowercase": False, "strip_accents": "unicode"},
        {"strip_accents": "ascii"},
        {"strip_accents": str.swapcase},
        {"preprocessor": str.upper},
        {"analyzer": "char", "ngram_range": (1, 3)},
        {"analyzer": "char_wb", "ngram_range": (2, 5)},
        {"analyzer": "char_wb", "ngram_range": (5, 5)},
        {"analyzer": str.split},
        {"tokenizer": re.compile(" ").split, "stop_words": ["", "the"], "ngram_range": (1, 2)},
        {"tokenizer": re.compile(r"\w+", re.ASCII).findall},
        {"tokenizer": re.compile(r"\w+").split},
        {"vocabulary": {"the": 1, "u\u0308": 2, "οδος": 0}, "min_df": 9},
        *({"token_pattern": p} for p in (r"\w{1,}", r"\b\w\w{3,}\b", r"\w+?", r"(\w)\w+", r"\S+")),
    ],
    ids=lambda settings: "-".join(settings),
)
def test_results_are_scikit_learns(kind, settings):
    compare(getattr(fastpr, kind)(**settings), getattr(sklearn_text, kind)(**settings))


@pytest.mark.parametrize(
    "settings",
    [{"norm": "l1", "sublinear_tf": True}, {"norm": None, "smooth_idf": False}, {"use_idf": False}],
)
def test_weights_are_scikit_learns(settings):
    ours, theirs = TfidfVectorizer(**settings), sklearn_text.TfidfVectorizer(**settings)
    compare(ours, theirs)
    np.testing.assert_array_equal(getattr(ours, "idf_", 0), getattr(theirs, "idf_", 0))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, float])
def test_counts_may_have_any_type_that_holds_them(dtype):
    compare(CountVectorizer(dtype=dtype), sklearn_text.CountVectorizer(dtype=dtype))


@each_kind
@pytest.mark.parametrize(
    ("method", "change"),
    [
        ("build_analyzer", lambda usual: lambda doc: (word[:4] for word in usual(doc)[::-1])),
        ("build_tokenizer", lambda usual: lambda doc: usual(doc)[::2]),
        ("build_preprocessor", lambda usual: lambda doc: usual(doc)[::-1]),
        ("get_stop_words", lambda _: ["the", "of"]),
    ],
)
def test_a_subclass_may_override_each_step(kind, method, change):
    def derived(base):
        return type("Derived", (base,), {method: lambda self: change(getattr(base, method)(self))})

    ours, theirs = (derived(getattr(m, kind))(ngram_range=(1, 2)) for m in (fastpr, sklearn_text))
    assert_same(ours.fit_transform(TEXTS), theirs.fit_transform(TEXTS))


@pytest.mark.parametrize(
    ("settings", "documents"),
    [
        ({"analyzer": list}, np.array([["a", "b c"], ["A", "a"]])),
        ({"tokenizer": list, "lowercase": False, "ngram_range": (1, 2)}, [["a", "b"], [], ["c"]]),
        ({"preprocessor": lambda row: row["text"]}, [{"text": "One two"}, {"text": "two"}]),
        ({"encoding": "ascii", "decode_error": "replace"}, ["naïve one".encode(), "two"]),
    ],
)
@pytest.mark.filterwarnings("ignore:The parameter 'token_pattern'")
def test_documents_need_not_be_strings(settings, documents):
    models = CountVectorizer(**settings), sklearn_text.CountVectorizer(**settings)
    compare(*models, documents, documents)


def test_files_are_read(tmp_path):
    (path := tmp_path / "text").write_bytes("café olé".encode("latin-1"))
    for way, documents in (("filename", [path, str(path)]), ("file", [io.StringIO("olé café")])):
        vectorizer = CountVectorizer(input=way, encoding="latin-1").fit(documents)
        assert vectorizer.vocabulary_ == {"café": 0, "olé": 1}


def test_a_model_can_be_put_together_from_scikit_learns():
    theirs, ours = sklearn_text.TfidfVectorizer(min_df=2).fit(TEXTS), TfidfVectorizer()
    ours.idf_, ours.vocabulary_ = theirs.idf_, theirs.vocabulary_
    assert_same(pickle.loads(pickle.dumps(ours)).transform(TEXTS), theirs.transform(TEXTS))
    with pytest.raises(ValueError, match="idf_ must have length"):
        ours.idf_ = [1.0]
    ours.vocabulary_ = {"the": 0}
    with pytest.raises(ValueError, match="values for 1 n-grams"):
        ours.transform(TEXTS)


def test_a_word_added_to_the_vocabulary_is_counted():
    vectorizer = CountVectorizer().fit(["one"])
    assert vectorizer.transform(["two two"]).nnz == 0
    vectorizer.vocabulary_["two"] = 1
    assert vectorizer.transform(["two two"]).toarray().tolist() == [[0, 2]]


@each_kind
@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="needs a newer sklearn")
def test_the_sparse_interface_is_heeded(kind):
    with sklearn.config_context(sparse_interface="sparray"):
        compare(getattr(fastpr, kind)(), getattr(sklearn_text, kind)())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CountVectorizer(analyzer="char", stop_words="english"), "stop_words has no effect"),
        (CountVectorizer(analyzer=str.split, ngram_range=(1, 2)), "ngram_range has no effect"),
        (CountVectorizer(tokenizer=str.split, token_pattern="."), "token_pattern has no effect"),
        (CountVectorizer(vocabulary=["One", "two"]), r"\['One'\] never occur"),
        (CountVectorizer(stop_words=["we'll", "we"]), r"stop_words lacks \['ll'\]"),
        (TfidfVectorizer(dtype=int), "taken as float64"),
    ],
)
def test_parameters_that_will_not_act_are_warned_of(model, message):
    with pytest.warns(UserWarning, match=message):
        model.fit(["one two"])


@pytest.mark.parametrize(
    ("model", "texts", "message"),
    [
        (CountVectorizer(), "one text", "not one str"),
        (CountVectorizer(), pd.DataFrame({"text": ["one"]}), "not one DataFrame"),
        (CountVectorizer(), None, "not one NoneType"),
        (CountVectorizer(), ["one", None], r"raw_documents\[1\] must be a string"),
        (CountVectorizer(lowercase=False), [3], r"raw_documents\[0\] must be a string"),
        (TfidfVectorizer(), ["one", np.nan], "NaN"),
        (CountVectorizer(preprocessor=len), ["one"], "preprocessor's results"),
        (CountVectorizer(analyzer=list), [[1, 2]], "tokens must be strings, but one is 1"),
        (CountVectorizer(analyzer="token"), ["one"], "analyzer must be"),
        (CountVectorizer(input="path"), ["one"], "input must be"),
        (CountVectorizer(stop_words="english"), ["the"], "only stop words"),
        (CountVectorizer(dtype=np.int8), ["one " * 128], "cannot hold a count of 128"),
        (CountVectorizer(dtype=str), ["one"], "dtype must be"),
        (TfidfVectorizer(norm="l3"), ["one"], "norm"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(model, texts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit_transform(texts)
    with pytest.raises(NotFittedError):
        model.transform(["one"])


@pytest.mark.parametrize("name", ["preprocessor", "tokenizer"])
def test_a_step_that_is_no_function_is_named(name):
    with pytest.raises(TypeError, match=f"{name} must be a function"):
        CountVectorizer(**{name: "spacy"}).fit(["some words"])
