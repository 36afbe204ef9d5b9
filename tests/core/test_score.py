import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import accuracy_score

import fastpr

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["a", "bb", "ccc"])[Y]
LABELS = {
    "integers": Y,
    "floats": Y * 1.0,
    "booleans": Y == 1,
    "strings": NAMES,
    "objects": NAMES.astype(object),
    "list": NAMES.tolist(),
    "series": pd.Series(Y, index=np.arange(150)[::-1]),
    "nullable": pd.Series(Y, dtype="Int64"),
    "categories": pd.Series(NAMES, dtype="category"),
}


@pytest.mark.parametrize("weights", [None, np.arange(150)])
@pytest.mark.parametrize("kind", LABELS)
def test_score_is_scikit_learns_accuracy(kind, weights):
    y = LABELS[kind]
    model = fastpr.NaiveBayes().fit(X, y)
    expected = accuracy_score(y, model.predict(X), sample_weight=weights)
    assert model.score(X, y, weights) == pytest.approx(expected)
    assert model.score(X, np.asarray(y)[:, None], weights) == pytest.approx(expected)


def test_there_is_no_accuracy_of_nothing():
    model = fastpr.AuthorshipAttributor().fit(["a b a", "a a b", "c d c", "d d c"], [0, 0, 1, 1])
    with pytest.raises(ValueError, match="at least one"):
        model.score([], [])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (NAMES, "both hold strings"),
        (Y[1:], "inconsistent numbers"),
        (Y + 0.5, "continuous"),
        (np.where(Y, Y, np.nan), "NaN"),
    ],
)
def test_score_refuses_labels_that_cannot_be_compared(y, cause):
    with pytest.raises(ValueError, match=cause):
        fastpr.NaiveBayes().fit(X, Y).score(X, y)
