from functools import partial

import numpy as np
import pytest
from sklearn.metrics import log_loss

import fastpr
from fastpr.text._svm import fit_svm

from .margin_peers import STMOnLibsvm
from .race import OURS, Race, as_test
from .test_ngrams import authored
from .workloads import DTYPES, table, title

C = 10
LIBRARIES = {OURS: "fastpr", "sklearn": "sklearn.svm", "sklearnex": "sklearnex.svm"}


def classes(name, dtype, n_rows, two):
    X, y, X_test, y_test = table(name, dtype, n_rows)
    if two:
        y, y_test = ((labels > y.max() // 2).astype(int) for labels in (y, y_test))
    return X, y, X_test, y_test


def fit(module, data):
    X, y, X_test, y_test = data
    model = pytest.importorskip(module).SVC(C=C, gamma="scale")
    return lambda: model.fit(X, y), lambda fitted: f"{fitted.score(X_test, y_test):.1%}"


def predict(module, data):
    X, y, X_test, y_test = data
    model = pytest.importorskip(module).SVC(C=C, gamma="scale").fit(X, y)
    return lambda: model.predict(X_test), lambda labels: f"{np.mean(labels == y_test):.1%}"


test_svc = as_test(
    *(
        Race(
            f"`SVC.{step.__name__}` {part}{title(name)}{', two classes' * two}, {dtype}",
            4 if step is fit and not two else 2,
            partial(classes, name, dtype, n_rows, two),
            {entrant: partial(step, module) for entrant, module in LIBRARIES.items()},
        )
        for step in (fit, predict)
        for part, name, n_rows, two in (
            ("", "letter", None, False),
            ("6k of ", "fashion", 6000, False),
            ("", "letter", None, True),
            ("8k of ", "fashion", 8000, True),
        )
        for dtype in DTYPES
    )
)


def fit_probabilities(module, data):
    X, y, X_test, y_test = data
    model = pytest.importorskip(module).SVC(C=C, gamma="scale", probability=True, random_state=0)
    return lambda: model.fit(X, y), lambda fitted: describe(y_test, fitted.predict_proba(X_test))


def predict_probabilities(module, data):
    model = fit_probabilities(module, data)[0]()
    return lambda: model.predict_proba(data[2]), partial(describe, data[3])


def describe(y, probabilities):
    return f"log loss {log_loss(y, probabilities):.3f}"


test_probabilities = as_test(
    *(
        Race(
            f"`SVC.{method}` {title(name)}, `probability=True`",
            2,
            partial(table, name),
            {entrant: partial(step, LIBRARIES[entrant]) for entrant in (OURS, "sklearn")},
        )
        for name in ("letter", "satellite")
        for method, step in (("fit", fit_probabilities), ("predict_proba", predict_probabilities))
    )
)


def trigrams(dtype):
    texts, authors, _, _ = authored()
    scorer = fit_svm(texts, authors, fastpr.SVC(kernel="linear"))
    return scorer._features(texts)[0].astype(dtype), authors


def our_stm(data):
    def quality(model):
        return f"objective {sum(history[-1] for history in model.objective_history_):.2f}"

    return lambda: fastpr.STM(C=0.1).fit(*data), quality


def stm_on_libsvm(data):
    return lambda: STMOnLibsvm(C=0.1).fit(*data), lambda model: f"objective {model.objective_:.2f}"


test_stm = as_test(
    *(
        Race(
            f"`STM` {title('c10')}, 45 pairs, {dtype}",
            10,
            partial(trigrams, dtype),
            {OURS: our_stm, "on sklearn's SVC": stm_on_libsvm},
        )
        for dtype in DTYPES
    )
)
