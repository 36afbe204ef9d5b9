"""Who wrote a text, given some texts by each candidate."""

from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..backend.core import Array, check_choice, check_integer, check_number, readonly, split_rows
from ..backend.margin import ORDERS, Layout
from ..backend.text import Distance
from ..core._estimator import Classifier, atomic
from ._cleaning import check_documents, strip_boilerplate
from ._delta import DeltaScorer, count_of_words, fit_delta
from ._known import KnownTexts, check_known, note_single_works, screen
from ._profiles import Profile
from ._ridge import RidgeScorer, fit_ridge
from ._svm import SVMScorer, fit_svm
from ._verdicts import Assessment, Evidence, Rolling, Verdict, assess
from ._words import count_words, windows

DEFAULT_C = {"default": 3.0, "delta": 1.0, "svm": 1.0, "stm": 0.1}
# The default holds 300 kB for each author.
MAX_AUTHORS = 2_000
TEXTS_AT_ONCE = 500


def _is_calibrated(model: Any) -> bool:
    scorer = vars(model).get("_scorer")
    if model.method == "default" if scorer is None else isinstance(scorer, RidgeScorer):
        return True
    raise AttributeError("probabilities need a fit with method='default'")


class AuthorshipAttributor(Classifier, BaseEstimator):
    """Say which candidate wrote a text, if any did, and how sure that is.

    Parameters
    ----------
    method : {"default", "delta", "svm", "stm"}, default="default"
        The default is ridge regression on n-grams of characters and of words, plain and
        masked. It alone gives probabilities. "delta" takes the author whose commonest words
        are nearest. Both ignore typography, boilerplate, copies and the length of the known
        texts. "svm" and "stm" are the pipelines of Plakias and Stamatatos (2008), which do not.
    C : float, optional
        The cost of a training error: by default 3, or 1 for "svm" and 0.1 for "stm".
    layout : {"vertical", "diagonal", "hilbert", "none"}, default="vertical"
        How "stm" folds its 3-grams into a matrix.
    distance : {"cosine", "burrows"}, default="cosine"
        The kind of Delta.
    n_words : int, optional
        How many of the commonest words Delta takes: 2,000, or 150 for "burrows".

    Attributes
    ----------
    classes_ : ndarray of shape (n_authors,)
        The sorted authors.
    notes_ : list of str
        What was dropped from the known texts, and which authors have only one work.
    profiles_ : list of named tuples
        For each kind of n-gram, its `vectorizer` and each column's `offset` and `scale`.
    coef_ : ndarray of shape (n_models, n_ngrams)
        Each author's weights, or for "delta" mean z-scores. "svm" and "stm" have a row for
        each pair of authors.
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

    _scorer: RidgeScorer | DeltaScorer | SVMScorer

    def __init__(
        self,
        *,
        method: Literal["default", "delta", "svm", "stm"] = "default",
        C: float | None = None,
        layout: Layout = "vertical",
        distance: Distance = "cosine",
        n_words: int | None = None,
    ) -> None:
        self.method = method
        self.C = C
        self.layout = layout
        self.distance = distance
        self.n_words = n_words

    @atomic
    def fit(
        self, texts: Iterable[str], authors: ArrayLike, groups: ArrayLike | None = None
    ) -> Self:
        """Learn each author's style.

        Parameters
        ----------
        texts : iterable of str
            The known texts, at least one by each of two authors.
        authors : array_like of shape (n_texts,)
            Who wrote each.
        groups : array_like of shape (n_texts,), optional
            The work that each is part of, such as a chapter's novel. Probabilities are
            calibrated on held-out works. By default each text is one.

        Returns
        -------
        AuthorshipAttributor
            This estimator.
        """
        known, classes = check_known(texts, authors, groups)
        if self.method in ("svm", "stm"):
            return self._fit(known, classes, [])
        names = [f"texts[{i}]" for i in range(len(known.texts))]
        known, notes = screen(known.texts, known.labels, known.works.tolist(), names)
        return self._fit(known, classes, notes)

    def _fit(
        self, known: KnownTexts, classes: Array, notes: list[str], *, calibrate: bool = True
    ) -> Self:
        C = check_choice("method", self.method, DEFAULT_C)
        C = C if self.C is None else check_number("C", self.C, 0, strict=True)
        check_choice("layout", self.layout, ORDERS)
        n_words = count_of_words(self.distance, self.n_words)
        if len(classes) > MAX_AUTHORS:
            raise ValueError(f"there may be {MAX_AUTHORS:,} authors, not {len(classes):,}")
        if self.method == "default":
            self._scorer = fit_ridge(known.chunks(), 0.5 / C, calibrate=calibrate)
        elif self.method == "delta":
            self._scorer = fit_delta(known.chunks(), n_words, self.distance)
        else:
            from .. import STM, SVC  # these alone need Numba

            machine = (
                SVC(C=C, kernel="linear") if self.method == "svm" else STM(C=C, layout=self.layout)
            )
            self._scorer = fit_svm(known.texts, known.labels, machine)
        self.classes_, self.notes_ = classes, notes + note_single_works(known, classes.tolist())
        return self

    @property
    def profiles_(self) -> list[Profile]:
        """The kinds of n-gram."""
        return self._scorer.profiles

    @property
    def coef_(self) -> Array:
        """The weights of the scaled n-grams. They are read-only."""
        return readonly(self._scorer.coef)

    @property
    def classifier_(self) -> Any:
        """The voting classifier, if there is one."""
        return getattr(self._scorer, "classifier", None)

    def _prepare(self, texts: Iterable[str]) -> list[str]:
        check_is_fitted(self)
        return list(map(self._scorer.prepare, check_documents("texts", texts)))

    def _score(self, prepared: list[str]) -> tuple[Array, Array]:
        scores, n_known = np.empty((len(prepared), len(self.classes_))), np.empty(len(prepared))
        for block in split_rows(len(prepared), TEXTS_AT_ONCE) if prepared else ():
            scores[block], n_known[block] = self._scorer.scores(prepared[block])
        return scores, n_known

    def _score_texts(self, texts: Iterable[str]) -> Array:
        scores, n_known = self._score(self._prepare(texts))
        if not n_known.all():
            raise ValueError(f"texts[{n_known.argmin()}] shares no n-gram with the known texts")
        return scores

    def _assess(self, prepared: list[str]) -> Assessment:
        (scores, n_known), scorer = self._score(prepared), self._scorer
        doubt = scorer.probabilities(prepared, scores) if isinstance(scorer, RidgeScorer) else None
        return assess(self.classes_.tolist(), scores, n_known, count_words(prepared), doubt)

    def decision_function(self, texts: Iterable[str]) -> Array:
        """Score each author for each text.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        ndarray of shape (n_texts, n_authors) or (n_texts,)
            With two authors, a positive score means the second. Those of "delta" are
            minus the distances. They are not probabilities.
        """
        scores = self._score_texts(texts)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, texts: Iterable[str]) -> Array:
        """Name the likeliest candidate for each text, however unlikely. `verdicts` has the doubt.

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

    @available_if(_is_calibrated)
    def predict_proba(self, texts: Iterable[str]) -> Any:
        """Give each author's probability, supposing that one of the candidates wrote the text.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        ndarray of shape (n_texts, n_authors)
            Each row adds up to 1. Beforehand, all authors are taken to be equally likely.
        """
        return self._assess(self._prepare(texts)).probabilities

    @available_if(_is_calibrated)
    def verify(self, texts: Iterable[str]) -> Any:
        """Give the probability that each author wrote each text, allowing for outsiders.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        ndarray of shape (n_texts, n_authors)
            What a row lacks of 1 is the probability of an outsider, taken as 1/2 beforehand.
        """
        return self._assess(self._prepare(texts)).verifications

    def verdicts(self, texts: Iterable[str]) -> list[Verdict]:
        """Say who wrote each text, or why no name can be given.

        Parameters
        ----------
        texts : iterable of str
            The texts in question.

        Returns
        -------
        list of named tuples
            The `status` is "attributed", "undecided", "none of these" or "too short". With it
            come the likeliest `author`, the `runner_up`, the `margin` between their scores, the
            author's `probability` and `verification` if the method has them, and `n_words`.
        """
        return self._assess(self._prepare(texts)).verdicts

    def rolling(self, text: str, window: int | None = None, step: int | None = None) -> Rolling:
        """Attribute a text window by window, to find where its author changes.

        Parameters
        ----------
        text : str
            The text in question.
        window : int, optional
            The words in a window: by default a fifth of the text, but from 250 to 2,000.
        step : int, optional
            The words from one window to the next: by default a quarter of a window.

        Returns
        -------
        named tuple
            For each window its place in words (`starts`, `stops`), its likeliest author
            (`authors`), its `verdicts`, and a row of `scores`, `probabilities` and
            `verifications`, whose columns are `classes`.
        """
        self._prepare_one(text)
        starts, stops, passages = windows(strip_boilerplate(text), window, step)
        found = self._assess(list(map(self._scorer.prepare, passages)))
        return Rolling(
            starts, stops, self.classes_[found.scores.argmax(axis=1)], self.classes_, *found
        )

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
        n, prepared = check_integer("n", n, 1), self._prepare_one(text)
        winner, runner_up = np.argsort(-self._score_texts([text])[0], kind="stable")[:2]
        return [item for item in self._evidence(prepared, winner, runner_up)[:n] if item.weight > 0]

    def _prepare_one(self, text: str) -> str:
        if not isinstance(text, str):
            raise TypeError(f"text must be one string, not {type(text).__name__}")
        return self._prepare([text])[0]

    def _evidence(self, prepared: str, winner: int, loser: int) -> list[Evidence]:
        """Return every n-gram, from the most for one author to the most for another."""
        weights = self._scorer.lead(prepared, winner, loser)
        columns = [column for profile in self.profiles_ for column in profile.occurrences(prepared)]
        order = np.argsort(-weights, kind="stable").tolist()
        return [Evidence(columns[i][0], float(weights[i]), *columns[i][1:]) for i in order]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
