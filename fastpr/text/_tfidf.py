"""Counts of words or n-grams, weighted by scikit-learn's `TfidfTransformer`."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer

from ..backend.core import FLOAT32, FLOAT64, Array, as_array, check_vector
from ..core._estimator import atomic
from ._count import DEFAULT_PATTERN, CountVectorizer


class TfidfVectorizer(CountVectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Tf-idf weights of texts, with the interface and the results of scikit-learn's class.

    Parameters
    ----------
    input, encoding, decode_error, strip_accents, lowercase, preprocessor, tokenizer, analyzer
        As in `CountVectorizer`.
    stop_words, token_pattern, ngram_range, max_df, min_df, max_features, vocabulary, binary
        As in `CountVectorizer`.
    dtype : {float64, float32}, default=float64
        The type of the result.
    norm : {"l2", "l1", None}, default="l2"
        Scale each row to length 1 in this norm.
    use_idf : bool, default=True
        Multiply each count by `idf_`.
    smooth_idf : bool, default=True
        Count one more text that holds every n-gram.
    sublinear_tf : bool, default=False
        Take 1 + log(count) for each count.

    Attributes
    ----------
    vocabulary_, fixed_vocabulary_
        As in `CountVectorizer`.
    idf_ : ndarray of shape (n_ngrams,)
        With `use_idf`, 1 + log(texts / texts that hold the n-gram). It may be assigned.

    Examples
    --------
    >>> from fastpr import TfidfVectorizer
    >>> TfidfVectorizer().fit_transform(["We win, we lose", "I win"]).toarray().round(2)
    array([[0.43, 0.85, 0.3 ],
           [0.  , 0.  , 1.  ]])
    """

    def __init__(
        self,
        *,
        input: Literal["content", "filename", "file"] = "content",
        encoding: str = "utf-8",
        decode_error: Literal["strict", "ignore", "replace"] = "strict",
        strip_accents: Literal["ascii", "unicode"] | Callable[[str], str] | None = None,
        lowercase: bool = True,
        preprocessor: Callable[[Any], Any] | None = None,
        tokenizer: Callable[[Any], Iterable[str]] | None = None,
        stop_words: Iterable[str] | None = None,
        token_pattern: str | None = DEFAULT_PATTERN,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: Literal["word", "char", "char_wb"] | Callable[[Any], Iterable[str]] = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Iterable[str] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.float64,
        norm: Literal["l1", "l2"] | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
    ) -> None:
        super().__init__(
            input=input,
            encoding=encoding,
            decode_error=decode_error,
            strip_accents=strip_accents,
            lowercase=lowercase,
            preprocessor=preprocessor,
            tokenizer=tokenizer,
            stop_words=stop_words,
            token_pattern=token_pattern,
            ngram_range=ngram_range,
            analyzer=analyzer,
            max_df=max_df,
            min_df=min_df,
            max_features=max_features,
            vocabulary=vocabulary,
            binary=binary,
            dtype=dtype,
        )
        self.norm = norm
        self.use_idf = use_idf
        self.smooth_idf = smooth_idf
        self.sublinear_tf = sublinear_tf

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary and `idf_`. The arguments are those of `CountVectorizer.fit`."""
        self._fit(raw_documents)
        return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Do as `fit` and then `transform`, in one pass."""
        return self._weigh(self._fit(raw_documents))

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """Return the tf-idf weights of some texts, as a sparse row for each."""
        return self._weigh(super().transform(raw_documents))

    @property
    def idf_(self) -> Array:
        """Each column's inverse document frequency."""
        if "idf_" not in self.__dict__:
            raise NotFittedError("there is no idf_ before a fit with use_idf=True")
        return self.__dict__["idf_"]

    @idf_.setter
    def idf_(self, value: ArrayLike) -> None:
        if not self.use_idf:
            raise ValueError("idf_ would have no effect, since use_idf is False")
        idf = as_array("idf_", value, 1)
        known = self.fixed_vocabulary_ or hasattr(self, "vocabulary_")
        check_vector("idf_", idf, len(self._held() if known else idf))
        self.__dict__["idf_"] = idf.astype(FLOAT32 if idf.dtype == FLOAT32 else FLOAT64)

    @atomic
    def _fit(self, raw_documents: Iterable[Any]) -> Any:
        """Return the counts."""
        if super()._result_type() != self._result_type():
            message = f"tf-idf weights are no {np.dtype(self.dtype)}, so dtype is taken as float64"
            warnings.warn(message, stacklevel=4)
        counts = super().fit_transform(raw_documents)
        fitted = self._transformer().fit(counts)
        self.__dict__.pop("idf_", None)
        if self.use_idf:
            self.__dict__["idf_"] = fitted.idf_.astype(counts.dtype, copy=False)
        return counts

    def _result_type(self) -> np.dtype:
        return FLOAT32 if super()._result_type() == FLOAT32 else FLOAT64

    def _note_parameters(self) -> None:
        super()._note_parameters()
        self._fitted_with["dtype"] = self.dtype  # which is that of `idf_` too

    def _transformer(self) -> TfidfTransformer:
        names = "norm", "use_idf", "smooth_idf", "sublinear_tf"
        return TfidfTransformer(**{name: getattr(self, name) for name in names})

    def _weigh(self, counts: Any) -> Any:
        transformer = self._transformer()
        transformer.n_features_in_ = counts.shape[1]
        if self.use_idf:
            transformer.idf_ = self.idf_
            if len(self.idf_) != counts.shape[1]:
                raise ValueError(f"idf_ has {len(self.idf_)} values for {counts.shape[1]} n-grams")
        return transformer.transform(counts, copy=False) if counts.shape[0] else counts
