"""Who wrote a text, given some texts by each candidate."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, check_choice, check_integer, linear_scores, readonly
from ..backend.margin import ORDERS, Layout
from ..backend.text import check_texts, scaled_rows, unit_rows
from ..core._estimator import Classifier, atomic
from ..core._labels import encode_labels
from ..margin._stm import STM
from ..margin._svc import SVC
from ._profiles import fit_char3gram_profile, fit_style_profile
from ._wrapping import join_compounds

DEFAULT_C = {"default": 3.0, "svm": 1.0, "stm": 0.1}
# The analyzer, the range of n and the number of n-grams of each half of the default.
STYLE_VIEWS = (("char", (2, 5), 10_000), ("word", (1, 2), 2_500))
# Training holds 50 kB for each text, twice.
MAX_KNOWN_TEXTS = 50_000
# The SVM's cache is its default, and this much for each entry of the kernel matrix, up to a limit.
BASE_CACHE_MIB, CACHE_BYTES_PER_ENTRY, MAX_CACHE_MIB = 200, 20, 4096
# Texts that are scored together, as 25 MB of dense rows.
TEXTS_AT_ONCE = 500


class Evidence(NamedTuple):
    """An n-gram's share of the winner's lead. One that is absent from the text can have one."""

    ngram: str
    weight: float
    occurrences: int
    analyzer: str


def _preprocess(texts: Iterable[str], *, char3gram: bool) -> list[str]:
    """Return checked texts. The 3-gram methods keep their white space, but for line ends."""
    prepared = []
    for position, text in enumerate(check_texts("texts", texts)):
        text = text.removeprefix("\ufeff")
        if not text or text.isspace():
            raise ValueError(f"texts[{position}] is empty")
        if char3gram:
            prepared.append(text.replace("\r\n", "\n").replace("\r", "\n"))
        else:
            prepared.append(join_compounds(text.strip()))
    return prepared


class AuthorshipAttributor(Classifier, BaseEstimator):
    """Rank the candidate authors of a text. The true author is assumed to be among them.

    Parameters
    ----------
    method : {"default", "svm", "stm"}, default="default"
        The default sets character 2- to 5-grams beside words and word pairs, and trains a
        linear SVM for each author. "svm" and "stm" are the pipelines of Plakias and
        Stamatatos (2008): the 2,500 commonest 3-grams, and a vote over pairs of authors.
    C : float, optional
        The cost of a margin error: by default 3, or 1 for "svm" and 0.1 for "stm".
    layout : {"vertical", "diagonal", "hilbert", "none"}, default="vertical"
        How "stm" folds the 3-grams into a matrix.

    Attributes
    ----------
    classes_ : ndarray of shape (n_authors,)
        The sorted authors.
    profiles_ : list of named tuples
        For each kind of n-gram, its `vectorizer` and each column's `offset` and `scale`.
    coef_ : ndarray of shape (n_models, n_ngrams)
        The weights of the scaled n-grams: for each author, or for each pair if there
        are only two or the method votes.
    classifier_ : SVC, STM or None
        The voting classifier of "svm" and "stm".

    Examples
    --------
    >>> from fastpr import AuthorshipAttributor
    >>> known = ["Whilst it rained, we read.", "gonna rain, so we're gonna read"]
    >>> model = AuthorshipAttributor().fit(known, ["Ann", "Bo"])
    >>> model.predict(["Whilst it snowed, we slept."]).tolist()
    ['Ann']
    """

    classifier_: SVC | STM | None

    def __init__(
        self,
        *,
        method: Literal["default", "svm", "stm"] = "default",
        C: float | None = None,
        layout: Layout = "vertical",
    ) -> None:
        self.method = method
        self.C = C
        self.layout = layout

    @atomic
    def fit(self, texts: Iterable[str], authors: ArrayLike) -> Self:
        """Learn each author's style.

        Parameters
        ----------
        texts : iterable of str
            The known texts, at least one by each of two authors.
        authors : array_like of shape (n_texts,)
            Who wrote each.

        Returns
        -------
        AuthorshipAttributor
            This estimator.
        """
        default_C = check_choice("method", self.method, DEFAULT_C)
        check_choice("layout", self.layout, ORDERS)
        C = default_C if self.C is None else self.C
        known = _preprocess(texts, char3gram=self.method != "default")
        if not 0 < len(known) <= MAX_KNOWN_TEXTS:
            raise ValueError(f"texts must hold 2 to {MAX_KNOWN_TEXTS:,} texts, not {len(known):,}")
        self.classes_, labels = encode_labels(authors, len(known))
        if len(self.classes_) < 2:
            raise ValueError(f"attribution needs at least 2 authors, but got only {self.classes_}")

        if self.method != "default":
            profile, X = fit_char3gram_profile(known)
            classifier = (
                SVC(C=C, kernel="linear") if self.method == "svm" else STM(C=C, layout=self.layout)
            )
            self.profiles_, self.classifier_ = [profile], classifier.fit(X, labels)
            self._coef = classifier.coef_
            return self

        has_words = any(re.search(r"\w", text) for text in known)
        views = [fit_style_profile(known, labels, *view) for view in STYLE_VIEWS[: 1 + has_words]]
        self.profiles_, self.classifier_ = [profile for profile, _ in views], None
        X = self._features([counts for _, counts in views])
        # With room for the whole kernel matrix, all authors share one computation of it.
        cache_size = min(
            BASE_CACHE_MIB + CACHE_BYTES_PER_ENTRY * len(X) ** 2 / 2**20, MAX_CACHE_MIB
        )
        classifier = SVC(
            C=C, kernel="linear", multiclass="ovr", class_weight="balanced", cache_size=cache_size
        )
        # The bias and the length of the weights favour authors with many texts.
        weights = classifier.fit(X, labels).coef_
        lengths = np.sqrt(np.square(weights).sum(axis=1, keepdims=True))
        self._coef = weights / np.where(lengths > 0, lengths, 1)
        return self

    @property
    def coef_(self) -> Array:
        """The weights of the scaled n-grams. They are read-only."""
        return readonly(self._coef)

    def _count(self, texts: list[str], first: int = 0) -> list[Any]:
        counts = [profile.vectorizer.transform(texts) for profile in self.profiles_]
        n_known = np.diff(sum(view.indptr for view in counts))
        if not n_known.all():
            raise ValueError(
                f"texts[{first + n_known.argmin()}] shares no n-gram with the known texts"
            )
        return counts

    def _features(self, counts: list[Any]) -> Array:
        to_rows = unit_rows if self.classifier_ is None else scaled_rows
        views = zip(counts, self.profiles_, strict=True)
        X = np.hstack([to_rows(view, profile.offset, profile.scale) for view, profile in views])
        X *= len(counts) ** -0.5
        return X

    def _scores(self, X: Array) -> Array:
        """Return a column for each author, even if there are two."""
        if self.classifier_ is None:
            scores = linear_scores(X, self.coef_, np.zeros(len(self.coef_)))
        else:
            scores = self.classifier_.decision_function(X).reshape(len(X), -1)
        return scores * [-0.5, 0.5] if scores.shape[1] == 1 else scores

    def _score_texts(self, texts: Iterable[str]) -> Array:
        check_is_fitted(self)
        prepared = _preprocess(texts, char3gram=self.classifier_ is not None)
        scores = np.empty((len(prepared), len(self.classes_)))
        for first in range(0, len(prepared), TEXTS_AT_ONCE):
            block = slice(first, first + TEXTS_AT_ONCE)
            scores[block] = self._scores(self._features(self._count(prepared[block], first)))
        return scores

    def decision_function(self, texts: Iterable[str]) -> Array:
        """Score each author for each text.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        ndarray of shape (n_texts, n_authors) or (n_texts,)
            With two authors, a positive score means the second. The default method's
            scores are cosines, from -1 to 1. They are not probabilities.
        """
        scores = self._score_texts(texts)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, texts: Iterable[str]) -> Array:
        """Name the likeliest author of each text.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        ndarray of shape (n_texts,)
            Authors from `classes_`.
        """
        winners = self._score_texts(texts).argmax(axis=1)
        return self.classes_[winners]

    def rank(self, texts: Iterable[str]) -> list[list[tuple[Any, float]]]:
        """List the authors of each text, from the likeliest down.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        list of list of (author, score)
            The difference of the first two scores is the winner's margin.
        """
        scores, authors = self._score_texts(texts).tolist(), self.classes_.tolist()
        return [sorted(zip(authors, row, strict=True), key=lambda pair: -pair[1]) for row in scores]

    def explain(self, text: str, n: int = 20) -> list[Evidence]:
        """List the n-grams that did most to put the winner ahead of the runner-up.

        Parameters
        ----------
        text : str
            The text in question.
        n : int, default=20
            The most n-grams to list.

        Returns
        -------
        list of named tuples
            Each `ngram`, its `weight` in the winner's favour, its `occurrences` in the
            text and its `analyzer`. One that the runner-up uses can count by its absence.
        """
        check_is_fitted(self)
        n = check_integer("n", n, 1)
        if not isinstance(text, str):
            raise TypeError(f"text must be one string, not {type(text).__name__}")
        prepared = _preprocess([text], char3gram=self.classifier_ is not None)
        X = self._features(self._count(prepared))
        winner, runner_up = np.argsort(-self._scores(X)[0], kind="stable")[:2]
        shares = X[0] * self._weights_between(winner, runner_up)
        columns = [
            column for profile in self.profiles_ for column in profile.occurrences(prepared[0])
        ]
        return [
            Evidence(columns[i][0], float(shares[i]), *columns[i][1:])
            for i in np.argsort(-shares, kind="stable")[:n]
            if shares[i] > 0
        ]

    def _weights_between(self, winner: int, loser: int) -> Array:
        if len(self.classes_) == 2:
            return self.coef_[0] * (winner - loser)
        if self.classifier_ is None:
            return self.coef_[winner] - self.coef_[loser]
        return self.coef_[self.classifier_._machine_of(winner, loser)] * np.sign(loser - winner)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
