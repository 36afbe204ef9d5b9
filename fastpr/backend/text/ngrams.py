"""Counting the n-grams of texts."""

import functools
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ..._kernels.text.ngrams import Counter, Vocabulary
from ..core.checks import Array, check_flag, check_integer
from ..core.threads import check_cancelled, map_threads, thread_count
from .analyzer import Analyzer, check_texts, join_tokens, make_analyzer, to_nfc
from .csr import Batch, check_count_type, drop_columns, to_csr
from .vocabulary import FixedVocabulary, FrequencyLimits, NgramCounts, check_vocabulary, sum_batches

# Characters that are worth a thread, and the characters that a text costs by itself.
BATCH_LENGTH, TEXT_OVERHEAD = 100_000, 16
# Batches for each thread that are read ahead from an iterable.
BATCHES_AT_ONCE = 4


def count_ngrams(
    texts: Iterable[str],
    ngram_range: tuple[int, int] = (3, 3),
    *,
    analyzer: Literal["char", "char_wb", "word", "token"] = "char",
    vocabulary: Iterable[str] | None = None,
    min_word_length: int = 2,
    normalize: bool = True,
    dtype: DTypeLike = np.int64,
) -> tuple[Any, list[str]]:
    """Count character or word n-grams. Case and white space are kept as they are.

    Parameters
    ----------
    texts : iterable of str
        Read once. Each may have up to 2**30 characters.
    ngram_range : (int, int), default=(3, 3)
        The least and the greatest n, from 1 to 64.
    analyzer : {"char", "char_wb", "word", "token"}, default="char"
        "char" takes code points. "char_wb" takes them within each run of
        non-space characters, with a space added at both ends. "word" takes runs
        of letters, digits and underscores with their combining marks, and joins
        them with one space. "token" also takes each punctuation mark and ideograph.
    vocabulary : iterable of str, optional
        Count only these n-grams, as columns in this order. A set is sorted first,
        and a mapping gives each n-gram's column.
    min_word_length : int, default=2
        "word" skips shorter words, as scikit-learn does.
    normalize : bool, default=True
        Bring texts and vocabulary to Unicode form NFC, so that "ü" is the same
        whether it was typed as one code point or two.
    dtype : {int64, int32, float32, float64}, default=int64
        The type of the counts.

    Returns
    -------
    counts : scipy.sparse.csr_array of shape (n_texts, n_ngrams)
        With sorted indices.
    ngrams : list of str
        The n-gram of each column: sorted, unless `vocabulary` is given.

    Examples
    --------
    >>> from fastpr.backend import count_ngrams
    >>> counts, ngrams = count_ngrams(["we win", "winwin"])
    >>> ngrams
    [' wi', 'e w', 'inw', 'nwi', 'we ', 'win']
    >>> counts.toarray()
    array([[1, 1, 0, 0, 1, 1],
           [0, 0, 1, 1, 0, 2]])
    """
    prepare = to_nfc if check_flag("normalize", normalize) else str.__str__
    length = check_integer("min_word_length", min_word_length, 1)
    steps = make_analyzer(analyzer, ngram_range, min_word_length=length, preprocessors=[prepare])
    fixed = None if vocabulary is None else FixedVocabulary(check_vocabulary(vocabulary, prepare))
    return vectorize(check_texts("texts", texts), steps, check_count_type(dtype), fixed)[:2]


def vectorize(
    texts: Iterable[str],
    analyzer: Analyzer,
    dtype: np.dtype,
    vocabulary: FixedVocabulary | None = None,
    limits: FrequencyLimits | None = None,
    container: Any = sparse.csr_array,
) -> tuple[Any, list[str], Array]:
    """Return the counts of checked texts, each column's n-gram, and each text's n-grams in all.

    The columns are those of `vocabulary`, or else the n-grams found, within any `limits`.
    """
    batches = count_batches(texts, analyzer, vocabulary)
    totals = np.concatenate([np.empty(0, np.int64), *(batch.totals for batch in batches)])
    if vocabulary is None:
        merged, ids, columns = _assign_columns(batches, limits)
        arrays = to_csr(batches, columns, len(ids), dtype)
        del columns  # the other threads' vocabularies make room for the strings
        ngrams = merged.strings(ids)
    else:
        ngrams = vocabulary.ngrams
        arrays = to_csr(batches, {}, len(ngrams), dtype)
    counts = container(arrays, (len(totals), len(ngrams)))
    counts.has_canonical_format = True
    return counts, ngrams, totals


def count_frequencies(texts: Iterable[str], analyzer: Analyzer) -> NgramCounts:
    """Return how common each n-gram is in some checked texts."""
    return sum_batches(count_batches(texts, analyzer, None))[0]


def _assign_columns(
    batches: list[Batch], limits: FrequencyLimits | None
) -> tuple[Vocabulary, Array, dict[Vocabulary, Array]]:
    """Return the merged vocabulary, its id for each column, and the columns of each batch's ids.

    The batches lose the n-grams that get no column.
    """
    frequencies, new_ids = sum_batches(batches)
    merged = frequencies.vocabulary
    for own in new_ids:
        own.drop_table()  # saves a fifth of the memory where most n-grams are rare
    ids = frequencies.select(limits)
    column_of = np.full(merged.size, -1, np.int32)
    column_of[ids] = np.arange(len(ids))
    columns = {own: column_of[own_ids] for own, own_ids in new_ids.items()}
    if len(ids) < merged.size:
        map_threads(drop_columns, batches, columns)
    return merged, ids, columns


def _batched(texts: Iterable[str], analyzer: Analyzer) -> Iterator[list[str]]:
    """Yield lists of texts, as the kernel takes them."""
    batch: list[str] = []
    length = 0
    for text in texts:
        for preprocess in analyzer.preprocessors:
            text = preprocess(text)
        if analyzer.tokenizer is not None:
            text = join_tokens(analyzer.tokenizer(text))
        batch.append(text)
        length += len(text) + TEXT_OVERHEAD
        if length >= BATCH_LENGTH:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def count_batches(
    texts: Iterable[str], analyzer: Analyzer, fixed: FixedVocabulary | None
) -> list[Batch]:
    """Count texts on several threads, each with a vocabulary of its own unless one is fixed.

    The pairs of all batches lie end to end in one array, their `base`.
    """
    _, min_n, max_n, min_word_length, _, collapse_whitespace, *_ = analyzer
    words = analyzer.unmasked, analyzer.stop_words
    options = (analyzer.unit, min_n, max_n, min_word_length, collapse_whitespace, *words)
    idle = fixed.idle_counters.setdefault(options, []) if fixed else []
    store = np.empty(0, np.uint64)
    stored: list[tuple[Vocabulary, slice, Array, Array]] = []

    def count(batch: list[str]) -> Batch:
        try:
            counter = idle.pop()
        except IndexError:
            counter = Counter(fixed.ids if fixed else Vocabulary(), check_cancelled, *options)
        counted = Batch(counter.vocabulary, *counter.count(batch))
        idle.append(counter)  # one that was interrupted is not used again
        return counted

    def append(counted: list[Batch]) -> None:
        while counted:
            vocabulary, pairs, indptr, totals = counted.pop(0)
            span = slice(len(store), len(store) + len(pairs))
            # The allocator grows a large block where it is, without a copy.
            store.resize(span.stop, refcheck=False)
            store[span] = pairs.view(np.uint64)[:, 0]
            stored.append((vocabulary, span, indptr, totals))

    pending, at_once = _batched(texts, analyzer), BATCHES_AT_ONCE * thread_count()
    counted: list[Any] = []
    while ready := list(itertools.islice(pending, at_once)):
        # One thread stores the last round's batches while the others start on these.
        jobs: list[Any] = [functools.partial(append, counted)] if counted else []
        jobs += [functools.partial(count, batch) for batch in ready]
        counted = map_threads(operator.call, jobs)[-len(ready) :]
    append(counted)
    pairs = store.view(np.uint32).reshape(-1, 2)
    return [Batch(vocabulary, pairs[span], *rest) for vocabulary, span, *rest in stored]
