import dataclasses

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa

from fastpr import AuthorshipAttributor, NgramVectorizer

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


def vectorizer(**settings):
    return Case(
        NgramVectorizer(**settings),
        texts,
        CONTAINERS,
        is_table=False,
        live_parameters={
            "analyzer": "char_wb",
            "ngram_range": (2, 3),
            "lowercase": False,
            "whitespace": "keep",
            "vocabulary": ["a", "the"],
            "binary": True,
            "norm": "length",
            "dtype": np.float32,
            "strip_accents": "ascii",
            "preprocessor": str.upper,
            "token_pattern": r"\S+",
            "tokenizer": str.split,
            "stop_words": ["the"],
            "unmasked": ["of"],
        },
        fit_parameters={"max_features": 3, "min_df": 5, "max_df": 0.5},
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
    "AuthorshipAttributor": attributor("default"),
    "AuthorshipAttributor calibrated": dataclasses.replace(
        attributor("default"), data=lambda: texts(2000)
    ),
    "AuthorshipAttributor delta": attributor("delta"),
    "AuthorshipAttributor svm": attributor("svm"),
    "AuthorshipAttributor stm": attributor("stm"),
}
