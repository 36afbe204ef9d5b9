# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, freethreading_compatible=True
"""Counting n-grams.

A text is cut into *units*, characters or words, which are laid end to end as UTF-8.
Every n-gram is then a run of bytes. A `Vocabulary` gives each run an id, and a `Counter`
turns texts into rows of (id, count). The inner loop is `Counter.count_windows`.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, qsort, realloc
from libc.string cimport memcmp, memcpy, memmove, memset

import unicodedata

import numpy as np

include "vocabulary.pxi"


cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    bint Py_UNICODE_ISALNUM(uint32_t point) nogil
    bint Py_UNICODE_ISSPACE(uint32_t point) nogil


cpdef enum Unit:
    CHARACTERS
    PADDED_WORDS
    WORDS  # with their combining marks
    ALPHANUMERICS  # what Python's \w+ matches
    TOKENS  # words, and every other character but white space
    GIVEN_TOKENS  # each ended by the text's last character

cdef enum:
    SPACE = 32
    MASK = 42  # an asterisk
    FIRST_MARK = 0x300
    # Units that are laid out at a time, and n-grams between checks for Ctrl-C.
    MAX_UNITS = 1024
    SIGNAL_INTERVAL = 1 << 20

ctypedef fused point_t:
    uint8_t
    uint16_t
    uint32_t

cdef struct Text:
    const void* data
    Py_ssize_t length
    int kind

cdef uint8_t[256] LATIN_IS_WORD
cdef uint8_t[256] LATIN_FOLDED
for _point in range(256):
    LATIN_IS_WORD[_point] = Py_UNICODE_ISALNUM(_point) or _point == ord("_")
    LATIN_FOLDED[_point] = SPACE if Py_UNICODE_ISSPACE(_point) else _point

# 1 for a mark, -1 for any other code point, and 0 until it is met: filling it takes 0.1 s.
cdef signed char[0x110000] IS_MARK


def extends_word(str character):
    """Tell whether this is a combining mark or a joiner, which belongs to the letter before it."""
    return unicodedata.category(character)[0] == "M" or character in "\u200c\u200d"


cdef inline int is_mark(uint32_t point) except -1 nogil:
    if point < FIRST_MARK:
        return False
    if IS_MARK[point] == 0:
        with gil:
            IS_MARK[point] = 1 if extends_word(chr(point)) else -1
    return IS_MARK[point] > 0


cdef inline bint is_alphanumeric(uint32_t point) noexcept nogil:
    return LATIN_IS_WORD[point] if point < 256 else Py_UNICODE_ISALNUM(point)


cdef inline bint is_ideograph(uint32_t point) noexcept nogil:
    """Tell whether this is of Chinese or Japanese, which put no spaces between words."""
    return 0x3040 <= point < 0xA000 or 0x20000 <= point < 0x40000


cdef inline Py_ssize_t encode(uint32_t point, uint8_t* out) noexcept nogil:
    """Write a code point as UTF-8, and return its length in bytes."""
    cdef Py_ssize_t i, length
    if point < 0x80:
        out[0] = point
        return 1
    length = 2 + (point >= 0x800) + (point >= 0x10000)
    for i in range(length - 1, 0, -1):
        out[i] = 0x80 | point & 0x3F
        point >>= 6
    out[0] = 0xF00 >> length | point
    return length


cdef inline uint32_t fold_space(uint32_t point) noexcept nogil:
    """Return SPACE for any white space, and other code points as they are."""
    return LATIN_FOLDED[point] if point < 256 else SPACE if Py_UNICODE_ISSPACE(point) else point


@cython.final
cdef class Counter:
    """Counts the n-grams of texts. It serves one thread at a time."""

    cdef readonly Vocabulary vocabulary
    cdef object check_cancelled  # raises in the threads that Ctrl-C does not reach
    cdef int unit
    cdef Py_ssize_t min_n, max_n, min_word_length
    cdef bint collapse_whitespace
    cdef bint masks
    cdef Vocabulary unmasked  # the tokens that a mask spares
    cdef Vocabulary stop_words
    cdef int64_t n_counted  # n-grams so far, known to the vocabulary or not
    cdef int64_t next_check
    cdef Buffer run  # the units that n-grams are cut from
    cdef Py_ssize_t n_units
    cdef Py_ssize_t[MAX_UNITS + 1] offsets  # unit k is run[offsets[k]:offsets[k + 1]]
    cdef Buffer counts  # by id from UNKNOWN on, for the text in hand
    cdef Buffer seen  # the ids whose count is not 0
    cdef Py_ssize_t n_seen
    cdef Buffer pairs  # (id, count) for each finished text in turn

    def __cinit__(
        self, Vocabulary vocabulary, check_cancelled, int unit, Py_ssize_t min_n, Py_ssize_t max_n,
        Py_ssize_t min_word_length, bint collapse_whitespace, unmasked, stop_words,
    ):
        self.stop_words = Vocabulary(stop_words, fixed=True)
        self.masks, self.unmasked = unmasked is not None, Vocabulary(unmasked or (), fixed=True)
        self.vocabulary, self.unit, self.collapse_whitespace = vocabulary, unit, collapse_whitespace
        self.min_n, self.max_n, self.check_cancelled = min_n, max_n, check_cancelled
        self.min_word_length = min_word_length if unit in (WORDS, ALPHANUMERICS) else unit != GIVEN_TOKENS
        self.next_check = SIGNAL_INTERVAL
        reserve(&self.run, 4 * MAX_UNITS + STRIDE)
        self.reserve_counts()

    def __dealloc__(self):
        free(self.run.bytes)
        free(self.counts.bytes)
        free(self.seen.bytes)
        free(self.pairs.bytes)

    cdef int check_signals(self) except -1 with gil:
        self.check_cancelled()
        self.next_check = self.n_counted + SIGNAL_INTERVAL
        return PyErr_CheckSignals()

    cdef int reserve_counts(self) except -1 nogil:
        """Make room to count any id of the vocabulary."""
        cdef Py_ssize_t had = self.counts.capacity
        cdef Py_ssize_t needed = (self.vocabulary.size + 1) * sizeof(uint32_t)
        if needed > had:
            enlarge(&self.counts, needed)
            memset(self.counts.bytes + had, 0, self.counts.capacity - had)
            reserve(&self.seen, self.counts.capacity)
        return 0

    cdef int count_windows(self, Py_ssize_t n_starts, Py_ssize_t n) except -1 nogil:
        """Count the n-grams that start at the first units."""
        if n_starts <= 0:
            return 0
        cdef int32_t[MAX_UNITS] ids
        cdef bint ends_in_space = self.unit != CHARACTERS and self.unit != PADDED_WORDS
        self.vocabulary.find_windows(self.run.bytes, self.offsets, n, ends_in_space, n_starts, ids)
        self.reserve_counts()
        cdef uint32_t* counts = <uint32_t*>self.counts.bytes - UNKNOWN
        cdef int32_t* seen = <int32_t*>self.seen.bytes
        cdef Py_ssize_t n_seen = self.n_seen
        cdef int32_t id
        counts[UNKNOWN] = 1  # so that it is never new
        for id in ids[:n_starts]:
            # Written always and kept if new: a branch here would often be mispredicted.
            seen[n_seen] = id
            n_seen += counts[id] == 0
            counts[id] += 1
        self.n_seen = n_seen
        self.n_counted += n_starts
        return self.check_signals() if self.n_counted > self.next_check else 0

    cdef int flush(self, Py_ssize_t n_kept) except -1 nogil:
        """Count the n-grams that start before the last `n_kept` units, and keep only these."""
        cdef Py_ssize_t n, k, n_starts = self.n_units - n_kept
        cdef Py_ssize_t dropped = self.offsets[n_starts]
        for n in range(self.min_n, self.max_n + 1):
            self.count_windows(min(n_starts, self.n_units - n + 1), n)
        for k in range(n_kept + 1):
            self.offsets[k] = self.offsets[n_starts + k] - dropped
        memmove(self.run.bytes, self.run.bytes + dropped, self.offsets[n_kept])
        self.n_units = n_kept
        return 0

    cdef inline int flush_if_full(self) except -1 nogil:
        """Leave room for one more unit at least."""
        return self.flush(self.max_n - 1) if self.n_units == MAX_UNITS else 0

    cdef int add_characters(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        """Make a unit of each character."""
        cdef Py_ssize_t at = 0, i, stop, n_units, end
        cdef uint32_t point, before = 0
        cdef bint collapse_whitespace = self.collapse_whitespace, masks = self.masks
        cdef uint8_t* run = self.run.bytes
        while at < length:
            n_units, end = self.n_units, self.offsets[self.n_units]
            stop = min(at + MAX_UNITS - n_units, length)
            for i in range(at, stop):
                point = text[i]
                if collapse_whitespace:
                    point = fold_space(point)
                    if (point ^ SPACE) | (before ^ SPACE) == 0:
                        continue
                if masks and (is_alphanumeric(point) or is_mark(point)):
                    point = MASK
                end += encode(point, run + end)
                n_units += 1
                self.offsets[n_units], before = end, point
            at, self.n_units = stop, n_units
            self.flush_if_full()
        return 0

    cdef inline void add_space(self) noexcept nogil:
        self.run.bytes[self.offsets[self.n_units]] = SPACE
        self.offsets[self.n_units + 1] = self.offsets[self.n_units] + 1
        self.n_units += 1

    cdef inline int add_word(self, const point_t* word, Py_ssize_t length) except -1 nogil:
        """Make one unit of a word and a space, unless it is a stop word."""
        cdef Py_ssize_t i, start = self.offsets[self.n_units], end = start
        reserve(&self.run, end + 4 * length + 1 + STRIDE)
        cdef uint8_t* run = self.run.bytes
        for i in range(length):
            end += encode(word[i], run + end)
        if self.stop_words.size and self.stop_words.find(run + start, end - start) != UNKNOWN:
            return 0
        if self.masks and is_alphanumeric(word[0]) and self.unmasked.find(run + start, end - start) == UNKNOWN:
            run[start], end = MASK, start + 1
        run[end] = SPACE
        self.n_units += 1
        self.offsets[self.n_units] = end + 1
        return self.flush_if_full()

    cdef int count_padded(self, const point_t* word, Py_ssize_t length) except -1 nogil:
        """Count a word between spaces. If shorter than n, it counts once, whole."""
        self.add_space()
        self.add_characters(word, length)
        self.add_space()
        if self.n_units < self.min_n:
            self.count_windows(1, self.n_units)
        return self.flush(0)

    cdef inline bint in_word(self, uint32_t point, uint32_t last) noexcept nogil:
        if self.unit == WORDS or self.unit == ALPHANUMERICS:
            return is_alphanumeric(point)
        return point != last if self.unit == GIVEN_TOKENS else fold_space(point) != SPACE

    cdef int read_words(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        cdef Py_ssize_t at = 0, start
        cdef uint32_t last = text[length - 1] if length else 0
        while at < length:
            start = at
            while at < length and (
                self.in_word(text[at], last) or is_mark(text[at]) and self.unit == WORDS and at > start
            ):
                at += 1
            if at - start < self.min_word_length:
                pass
            elif self.unit == PADDED_WORDS:
                self.count_padded(text + start, at - start)
            else:
                self.add_word(text + start, at - start)
            at += 1
        return 0

    cdef int read_tokens(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        cdef Py_ssize_t at = 0, start
        cdef bint is_word
        while at < length:
            start, at = at, at + 1
            if fold_space(text[start]) == SPACE:
                continue
            is_word = is_alphanumeric(text[start]) and not is_ideograph(text[start])
            while at < length and (
                is_word and is_alphanumeric(text[at]) and not is_ideograph(text[at]) or is_mark(text[at])
            ):
                at += 1
            self.add_word(text + start, at - start)
        return 0

    cdef int read(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        if self.unit == CHARACTERS:
            self.add_characters(text, length)
        elif self.unit == TOKENS:
            self.read_tokens(text, length)
        else:
            self.read_words(text, length)
        return self.flush(0)

    cdef Py_ssize_t finish_text(self, Py_ssize_t n_pairs) except -1 nogil:
        reserve(&self.pairs, (n_pairs + self.n_seen) * 2 * sizeof(uint32_t))
        cdef uint32_t* pairs = <uint32_t*>self.pairs.bytes + 2 * n_pairs
        cdef uint32_t* counts = <uint32_t*>self.counts.bytes - UNKNOWN
        cdef Py_ssize_t i
        cdef uint32_t id
        for i in range(self.n_seen):
            id = (<uint32_t*>self.seen.bytes)[i]
            pairs[2 * i], pairs[2 * i + 1] = id, counts[id]
            counts[id] = 0
        n_pairs += self.n_seen
        self.n_seen = 0
        return n_pairs

    def count(self, list texts):
        """Return `pairs` (n_pairs, 2), `indptr` (n_texts + 1,) and `totals` (n_texts,).

        Text i has the (id, count) pairs[indptr[i]:indptr[i + 1]], and totals[i] n-grams in all.
        """
        cdef Py_ssize_t row, n_texts = len(texts)
        cdef Text* views = <Text*>calloc(n_texts + 1, sizeof(Text))
        if views == NULL:
            out_of_memory()
        cdef int64_t[::1] indptr, totals
        cdef int64_t n_before
        try:
            indptr, totals = np.zeros(n_texts + 1, np.int64), np.zeros(n_texts, np.int64)
            for row in range(n_texts):
                text = texts[row]
                views[row] = Text(PyUnicode_DATA(text), str.__len__(text), PyUnicode_KIND(text))
            with nogil:
                for row in range(n_texts):
                    n_before = self.n_counted
                    if views[row].kind == 1:
                        self.read(<const uint8_t*>views[row].data, views[row].length)
                    elif views[row].kind == 2:
                        self.read(<const uint16_t*>views[row].data, views[row].length)
                    else:
                        self.read(<const uint32_t*>views[row].data, views[row].length)
                    indptr[row + 1] = self.finish_text(indptr[row])
                    totals[row] = self.n_counted - n_before
        finally:
            free(views)
        cdef uint32_t[:, ::1] pairs = np.empty((indptr[n_texts], 2), np.uint32)
        if indptr[n_texts]:
            memcpy(&pairs[0, 0], self.pairs.bytes, indptr[n_texts] * 2 * sizeof(uint32_t))
        return pairs.base, indptr.base, totals.base
