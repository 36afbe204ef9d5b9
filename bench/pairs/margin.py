"""Margin classifiers and text, beside their peers."""

from sklearn import svm
from sklearn.feature_extraction.text import CountVectorizer

import fastpr

from ..margin_peers import AttributorOnSklearn, STMOnLibsvm
from .pair import CLASSIFY, Pair

PAIRS = {
    "SVC": Pair(fastpr.SVC, svm.SVC, CLASSIFY, 600, sparse=True),
    "LinearSVC": Pair(fastpr.LinearSVC, svm.LinearSVC, CLASSIFY, 600, sparse=True),
    "STM": Pair(fastpr.STM, STMOnLibsvm, CLASSIFY, 600, sparse=True),
    "NgramVectorizer": Pair(
        fastpr.NgramVectorizer,
        lambda: CountVectorizer(analyzer="char"),
        "fit transform fit_transform",
        1000,
        kind="texts",
    ),
    "AuthorshipAttributor": Pair(
        fastpr.AuthorshipAttributor, AttributorOnSklearn, CLASSIFY, 100, kind="texts"
    ),
}
