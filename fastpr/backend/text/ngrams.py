"""Counting the n-grams of texts."""

import contextlib
import copy
import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ..._kernels.text import csr_rows, ngrams
from ..core.checks import Array, check_choice, check_flag, check_integer
from ..core.threads import map_threads, thread_count

Analyzer = Literal["char", "char_wb", "word"]
ANALYZERS = {
    "char": ngrams.Analyzer.CHARACTERS,
    "char_wb": ngrams.Analyzer.PADDED_WORDS,
    "word": ngrams.Analyzer.WORDS,
}
COUNT_TYPES = ("int32", "int64", "float32", "float64")

LONGEST_NGRAM = 64
# Keeps every count within 32 bits.
LONGEST_TEXT = 2**30
# Past this many stored counts, CSR needs 64-bit indices.
MAX_INT32 = 2**31 - 1
# Characters in one task, and tasks for each thread that are read ahead from an iterable.
BATCH_LENGTH = 100_000
BATCHES_AT_ONCE = 4


Lexicon = ngrams.Lexicon
Prepare = Callable[[str], str]


class Settings(NamedTuple):
    """How texts are cut into n-grams."""

    analyzer: int
    least: int
    greatest: int
    shortest_word: int
    collapses: bool


class Batch(NamedTuple):
    """The counts of some consecutive texts, numbered by one counter's lexicon."""

    lexicon: Lexicon
    pairs: Array
    starts: Array
    totals: Array  # each text's number of n-grams, in the lexicon or not


def count_ngrams(
    texts: Iterable[str],
    ngram_range: tuple[int, int] = (3, 3),
    *,
    analyzer: Analyzer = "char",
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
    analyzer : {"char", "char_wb", "word"}, default="char"
        "char" takes code points. "char_wb" takes them within each run of
        non-space characters, with a space added at both ends. "word" takes runs
        of letters, digits and underscores, and joins them with one space.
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
    settings = Settings(
        check_choice("analyzer", analyzer, ANALYZERS),
        *check_ngram_range(ngram_range),
        check_integer("min_word_length", min_word_length, 1),
        collapses=False,
    )
    count_type = check_count_type(dtype)
    prepare = to_nfc if check_flag("normalize", normalize) else str.__str__
    fixed = None if vocabulary is None else fix_lexicon(vocabulary, prepare)
    batches = count_batches(map(prepare, check_texts("texts", texts)), settings, fixed, [])

    if fixed:
        return assemble(batches, count_type, fixed.size), terms_of(fixed)
    lexicon, renumbered = merge_lexicons(batch.lexicon for batch in batches)
    return assemble_chosen(batches, count_type, lexicon, renumbered, all_numbers(lexicon))


def to_nfc(text: str) -> str:
    """Return a text with its accents composed."""
    return unicodedata.normalize("NFC", text)


def check_ngram_range(ngram_range: Any) -> tuple[int, int]:
    """Return the least and the greatest n."""
    try:
        least, greatest = ngram_range
    except (TypeError, ValueError):
        raise TypeError(f"ngram_range must be a pair such as (3, 3), not {ngram_range!r}") from None
    least = check_integer("ngram_range[0]", least, 1, LONGEST_NGRAM)
    return least, check_integer("ngram_range[1]", greatest, least, LONGEST_NGRAM)


def check_count_type(dtype: Any) -> np.dtype:
    """Return one of the dtypes that counts can have."""
    with contextlib.suppress(TypeError, ValueError):
        if np.dtype(dtype) in COUNT_TYPES:
            return np.dtype(dtype)
    raise TypeError(f"dtype must be one of {', '.join(COUNT_TYPES)}, not {dtype!r}")


def check_texts(name: str, texts: Any) -> Iterator[str]:
    """Yield the strings of an iterable, refusing anything else."""
    if (
        isinstance(texts, str | bytes)
        or not isinstance(texts, Iterable)
        or getattr(texts, "ndim", 1) != 1
    ):
        raise TypeError(
            f"{name} must be a flat iterable of strings, not one {type(texts).__name__}"
        )
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"{name}[{position}] must be a string, not {type(text).__name__}")
        if len(text) > LONGEST_TEXT:
            raise ValueError(
                f"{name}[{position}] has more than {LONGEST_TEXT:,} characters; split it"
            )
        yield text


def fix_lexicon(vocabulary: Any, prepare: Prepare) -> Lexicon:
    """Return a readonly lexicon that numbers a vocabulary by its columns."""
    terms = list(check_texts("vocabulary", vocabulary))
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(terms))):
            raise ValueError(
                f"vocabulary must map its n-grams to the columns 0 to {len(terms) - 1}"
            )
        terms.sort(key=vocabulary.__getitem__)
    elif isinstance(vocabulary, Set):
        terms.sort()
    lexicon = Lexicon()
    lexicon.fix(list(map(prepare, terms)))
    if lexicon.size != len(terms):
        raise ValueError("vocabulary holds the same n-gram twice")
    return lexicon


def all_numbers(lexicon: Lexicon) -> Array:
    """Return the numbers that a lexicon has given out."""
    return np.arange(lexicon.size, dtype=np.int32)


def terms_of(lexicon: Lexicon) -> list[str]:
    """Return a lexicon's n-grams in the order of their numbers."""
    return lexicon.strings(all_numbers(lexicon))


def as_tokens(
    settings: Settings, split: Callable[[str], Iterable[str]]
) -> tuple[Settings, Prepare]:
    """Return settings, and a last step of preparation, for words that `split` finds."""
    settings = settings._replace(analyzer=ngrams.Analyzer.TOKENS)
    return settings, lambda text: ngrams.TOKEN_END.join([*split(text), ""])


def _batched(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for text in texts:
        batch.append(text)
        length += len(text) + 16
        if length >= BATCH_LENGTH:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def count_batches(
    texts: Iterable[str], settings: Settings, fixed: Lexicon | None, idle: list[ngrams.Counter]
) -> list[Batch]:
    """Count texts on several threads, each with a lexicon of its own unless one is fixed.

    Counters are taken from `idle` and left there, for calls with the same settings and
    lexicon. The pairs of several batches lie end to end in one array, their `base`.
    """
    working: set[ngrams.Counter] = set()

    def count(batch: list[str]) -> Batch:
        try:
            counter = idle.pop()
        except IndexError:
            counter = ngrams.Counter(fixed or Lexicon(), *settings)
        counter.is_interrupted = False
        working.add(counter)
        try:
            counted = Batch(counter.lexicon, *counter.count(batch))
        except KeyboardInterrupt:
            for other in list(working):
                other.is_interrupted = True
            raise
        working.remove(counter)
        idle.append(counter)
        return counted

    pending = _batched(texts)
    first = list(itertools.islice(pending, 2))
    if len(first) < 2:
        return list(map(count, first))
    pending, at_once = itertools.chain(first, pending), BATCHES_AT_ONCE * thread_count()
    store = np.empty(0, np.uint64)
    batches: list[Batch] = []
    parts: list[slice] = []

    def keep(counted: list[Batch]) -> None:
        while counted:
            batch = counted.pop(0)
            parts.append(slice(len(store), len(store) + len(batch.pairs)))
            # The allocator grows a large block where it is, without a copy.
            store.resize(parts[-1].stop, refcheck=False)
            store[parts[-1]] = batch.pairs.view(np.uint64)[:, 0]
            batches.append(batch._replace(pairs=np.empty(0)))

    counted: list[Any] = []
    while some := list(itertools.islice(pending, at_once)):
        # One thread stores the last round's batches while the others start on these.
        jobs: list[Any] = [functools.partial(keep, counted)]
        jobs += [functools.partial(count, batch) for batch in some]
        counted = map_threads(lambda job: job(), jobs)[1:]
    keep(counted)
    pairs = store.view(np.uint32).reshape(-1, 2)
    return [batch._replace(pairs=pairs[part]) for batch, part in zip(batches, parts, strict=True)]


def merge_lexicons(lexicons: Iterable[Lexicon]) -> tuple[Lexicon, dict[Lexicon, Array]]:
    """Let the first lexicon take in the others. Return it, and where each lies in it."""
    merged, *others = dict.fromkeys(lexicons) or [Lexicon()]
    return merged, {merged: all_numbers(merged)} | {one: merged.absorb(one) for one in others}


def assemble_chosen(
    batches: list[Batch],
    dtype: np.dtype,
    lexicon: Lexicon,
    renumbered: dict[Lexicon, Array],
    chosen: Array,
) -> tuple[Any, list[str]]:
    """Return the counts of some numbers of a merged lexicon, and their n-grams, sorted.

    The batches and their lexicons are used up.
    """
    for own in renumbered:
        own.drop_table()
    numbers = lexicon.sorted(chosen)
    column_of = np.full(lexicon.size, -1, np.int32)
    column_of[numbers] = np.arange(len(numbers))
    columns = {own: column_of[merged] for own, merged in renumbered.items()}
    if len(numbers) < lexicon.size:
        map_threads(
            lambda batch: csr_rows.drop_unwanted(batch.pairs, batch.starts, columns[batch.lexicon]),
            batches,
        )
    counts = assemble(batches, dtype, len(numbers), columns)
    # The other lexicons make room for the strings.
    columns.clear()
    renumbered.clear()
    del column_of
    return counts, lexicon.strings(numbers)


def assemble(
    batches: list[Batch],
    dtype: np.dtype,
    n_columns: int,
    columns: dict[Lexicon, Array] | None = None,
    container: Any = sparse.csr_array,
) -> Any:
    """Return the CSR array of the batches, which are used up.

    `columns` has the column of each lexicon's numbers, unless these are the columns.
    """
    offsets = [0, *itertools.accumulate(int(batch.starts[-1]) for batch in batches)]
    index_type = np.int64 if offsets[-1] > MAX_INT32 else np.int32
    row_ends = [batch.starts[1:] + offset for batch, offset in zip(batches, offsets, strict=False)]
    indptr = np.concatenate([(0,), *row_ends], dtype=index_type)
    indices = np.empty(offsets[-1], index_type)
    store: Any = batches[0].pairs.base if len(batches) > 1 else None
    # A count of eight bytes can take the place of the pair that it comes from.
    is_in_place = store is not None and store.nbytes == 8 * offsets[-1] and dtype.itemsize == 8
    data = store.view(dtype) if is_in_place else np.empty(offsets[-1], dtype)

    def write(position: int) -> None:
        lexicon, pairs, starts, _ = batches[position]
        part = slice(offsets[position], offsets[position + 1])
        column_of = None if columns is None else columns[lexicon]
        csr_rows.write_rows(pairs, starts, column_of, n_columns, indices[part], data[part])

    map_threads(write, range(len(batches)))
    batches.clear()
    counts = copy.copy(_blank(container, len(indptr) - 1, n_columns))
    counts.data, counts.indices, counts.indptr = data, indices, indptr
    return counts


@functools.lru_cache(maxsize=16)
def _blank(container: Any, n_rows: int, n_columns: int) -> Any:
    """Return a CSR array to copy and fill. SciPy's checks take longer than counting a text."""
    blank = container((n_rows, n_columns))
    blank.has_canonical_format, blank.indptr = True, None
    return blank
