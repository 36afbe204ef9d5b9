import dataclasses

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa

from fastpr import AuthorshipAttributor, CountVectorizer, NgramVectorizer, TfidfVectorizer

from ..cases import VECTORS, Case
from .test_attributor import HABITS, known


def texts(n_words=300):
    written, authors = known(HABITS, 2 if n_words > 300 else 4, n_words)
    return np.array(written, object), authors


CONTAINERS = VECTORS | {
    "tuple": tuple,
    "fixed width": lambda X: X.astype(str),
    "variable width": lambda X: X.astype(np.dtypes.StringDType()),
    "pandas pyarrow": lambda X: pd.Series(X, dtype="string[pyarrow]"),
    "pandas with an index": lambda X: pd.Series(X, index=np.arange(len(X))[::-1]),
    "pyarrow in chunks": lambda X: pa.chunked_array([X[:5], X[5:]]),
    "pyarrow dictionary": lambda X: pa.array(X).dictionary_encode(),
}


LIVE = {
    "analyzer": "char_wb",
    "ngram_range": (2, 3),
    "lowercase": False,
    "vocabulary": ["a", "the"],
    "binary": True,
    "dtype": np.float32,
    "strip_accents": "ascii",
    "preprocessor": str.upper,
    "token_pattern": r"\S+",
    "tokenizer": str.split,
    "stop_words": ["the"],
}
READING = {"input": "nothing", "encoding": "ascii", "decode_error": "ignore"}
OWN_LIVE = {
    NgramVectorizer: {"whitespace": "keep", "norm": "length", "unmasked": ["of"]},
    CountVectorizer: READING,
    TfidfVectorizer: READING | {"norm": "l1", "use_idf": False, "sublinear_tf": True},
}


def vectorizer(kind=NgramVectorizer, **settings):
    limits = {"max_features": 3, "min_df": 5, "max_df": 0.5}
    return Case(
        kind(**settings),
        texts,
        CONTAINERS,
        is_table=False,
        live_parameters=LIVE | OWN_LIVE[kind],
        fit_parameters=limits | ({"smooth_idf": False} if kind is TfidfVectorizer else {}),
    )


def attributor(method, **keywords):
    return Case(
        AuthorshipAttributor(method=method),
        texts,
        CONTAINERS | {"dask": lambda X: da.from_array(X, 5)},
        is_table=False,
        fit_parameters={
            "method": "stm" if method == "default" else "default",
            "C": 0.01,
            "layout": "hilbert",
            "distance": "burrows",
            "n_words": 3,
        },
        **keywords,
    )


CASES = {
    "NgramVectorizer": vectorizer(),
    "NgramVectorizer words": vectorizer(analyzer="word"),
    "NgramVectorizer stop words": vectorizer(analyzer="word", stop_words="english"),
    "NgramVectorizer masked": vectorizer(analyzer="token", unmasked=["the"]),
    "NgramVectorizer vocabulary": vectorizer(vocabulary=["e", "w"]),
    "CountVectorizer": vectorizer(CountVectorizer),
    "CountVectorizer callable": vectorizer(CountVectorizer, analyzer=str.split),
    "TfidfVectorizer": vectorizer(TfidfVectorizer, ngram_range=(1, 2)),
    "AuthorshipAttributor": attributor("default"),
    "AuthorshipAttributor calibrated": dataclasses.replace(
        attributor("default"), data=lambda: texts(2000)
    ),
    "AuthorshipAttributor delta": attributor("delta"),
    "AuthorshipAttributor svm": attributor("svm"),
    "AuthorshipAttributor stm": attributor("stm"),
}
