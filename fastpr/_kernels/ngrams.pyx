# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Counting n-grams.

Every n-gram, of characters or of words, is a run of code points. A `Lexicon`
numbers such runs, and a `Counter` turns texts into rows of (number, count).
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, qsort, realloc
from libc.string cimport memcpy, memmove, memset

import numpy as np

include "lexicon.pxi"


cdef extern from "Python.h":
    int PyUnicode_KIND(object text)
    void* PyUnicode_DATA(object text)
    bint Py_UNICODE_ISALNUM(uint32_t point) nogil
    bint Py_UNICODE_ISSPACE(uint32_t point) nogil


cpdef enum Analyzer:
    CHARACTERS
    PADDED_WORDS
    WORDS
    TOKENS

# Ends each of the TOKENS. Unicode keeps this code point free for such uses.
TOKEN_END = "\uffff"

cdef enum:
    SPACE = 32
    TOKEN_END_POINT = 0xFFFF
    # Code points that are widened at a time, and read between looks for Ctrl-C.
    CHUNK = 4096
    SIGNAL_INTERVAL = 1 << 22

ctypedef fused point_t:
    uint8_t
    uint16_t
    uint32_t

cdef struct Text:
    const void* data
    Py_ssize_t length
    int kind

cdef uint8_t[256] LATIN_IS_WORD
cdef uint8_t[256] LATIN_IS_SPACE
for _point in range(256):
    LATIN_IS_WORD[_point] = Py_UNICODE_ISALNUM(_point) or _point == ord("_")
    LATIN_IS_SPACE[_point] = Py_UNICODE_ISSPACE(_point)


@cython.final
cdef class Counter:
    """Counts the n-grams of texts. It serves one thread at a time."""

    cdef readonly Lexicon lexicon
    cdef public bint is_interrupted  # for the threads that Ctrl-C does not reach
    cdef int analyzer
    cdef Py_ssize_t min_n, max_n, shortest_word
    cdef bint collapses  # each run of white space to one space
    cdef int64_t n_tallied  # n-grams of the text in hand, known to the lexicon or not
    cdef Buffer run  # the code points that n-grams are cut from
    cdef Buffer word_starts
    cdef Buffer counts  # by number, for the text in hand
    cdef Buffer seen  # the numbers whose count is not 0
    cdef Py_ssize_t n_seen
    cdef Buffer pairs  # (number, count) for each finished text in turn

    def __cinit__(self, Lexicon lexicon, int analyzer, Py_ssize_t min_n, Py_ssize_t max_n, Py_ssize_t shortest_word, bint collapses):
        self.lexicon, self.analyzer, self.collapses = lexicon, analyzer, collapses
        self.min_n, self.max_n, self.shortest_word = min_n, max_n, shortest_word
        reserve(&self.run, CHUNK + max_n)
        reserve(&self.word_starts, max_n + 1)

    def __dealloc__(self):
        free(self.run.items)
        free(self.word_starts.items)
        free(self.counts.items)
        free(self.seen.items)
        free(self.pairs.items)

    cdef int check_signals(self) except -1 with gil:
        if self.is_interrupted:
            raise KeyboardInterrupt
        return PyErr_CheckSignals()

    cdef int make_room(self, Py_ssize_t n_new) except -1 nogil:
        """Prepare to tally up to this many more n-grams."""
        cdef Py_ssize_t had = self.counts.capacity
        if self.lexicon.size + n_new >= had:
            enlarge(&self.counts, self.lexicon.size + n_new + 1)
            memset(self.counts.items + had, 0, (self.counts.capacity - had) * sizeof(uint32_t))
            reserve(&self.seen, self.counts.capacity)
        return 0

    cdef inline int tally(self, uint64_t key, const uint32_t* points, Py_ssize_t length) except -1 nogil:
        cdef int64_t number = self.lexicon.find(key, points, length)
        if number != UNKNOWN:
            # Written always and kept if new: a branch here would often be mispredicted.
            self.seen.items[self.n_seen] = <uint32_t>number
            self.n_seen += self.counts.items[number] == 0
            self.counts.items[number] += 1
        return 0

    cdef int tally_windows(self, Py_ssize_t n_starts, Py_ssize_t n, bint is_latin) except -1 nogil:
        """Tally the n-grams that start at the first places of `run`."""
        cdef const uint32_t* run = self.run.items
        cdef uint64_t window = 0, marker
        cdef Py_ssize_t i
        if n_starts <= 0:
            return 0
        self.make_room(n_starts)
        self.n_tallied += n_starts
        if is_latin and n <= MOST_PACKED:
            marker = 1ULL << 8 * n  # the key of `key_of`, rolled along
            for i in range(n - 1):
                window = window << 8 | run[i]
            for i in range(n_starts):
                window = window << 8 | run[i + n - 1]
                self.tally(window & (marker - 1) | marker, run + i, n)
        else:
            for i in range(n_starts):
                self.tally(key_of(run + i, n), run + i, n)
        return 0

    cdef int read_characters(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        cdef Py_ssize_t at = 0, i, n, n_held = 0, n_read, n_starts, next_look = SIGNAL_INTERVAL
        cdef uint32_t widest, point, is_space, was_space = False
        cdef uint32_t* run = self.run.items
        while at < length:
            n_read = min(<Py_ssize_t>CHUNK, length - at)
            if self.collapses:
                for i in range(at, at + n_read):
                    point = text[i]
                    is_space = LATIN_IS_SPACE[point] if point < 256 else Py_UNICODE_ISSPACE(point)
                    # Spaces come too irregularly for a branch.
                    run[n_held] = point ^ ((point ^ SPACE) & -is_space)
                    n_held += 1 - (is_space & was_space)
                    was_space = is_space
            else:
                for i in range(n_read):
                    run[n_held + i] = text[at + i]
                n_held += n_read
            at += n_read
            widest = 0
            for i in range(n_held):
                widest |= run[i]
            # The last places wait for the next chunk, if there is one.
            n_starts = n_held if at == length else max(n_held - self.max_n + 1, 0)
            for n in range(self.min_n, self.max_n + 1):
                self.tally_windows(min(n_starts, n_held - n + 1), n, widest < 256)
            n_held -= n_starts
            memmove(run, run + n_starts, n_held * sizeof(uint32_t))
            if at > next_look:
                next_look = at + SIGNAL_INTERVAL
                self.check_signals()
        return 0

    cdef inline int copy_word(self, const point_t* word, Py_ssize_t length, Py_ssize_t at) except -1 nogil:
        cdef Py_ssize_t i
        reserve(&self.run, at + length + 1)
        for i in range(length):
            self.run.items[at + i] = word[i]
        self.run.items[at + length] = SPACE
        return 0

    cdef int tally_padded(self, Py_ssize_t length) except -1 nogil:
        """Tally a word between spaces. If shorter than n, it counts once, whole."""
        cdef Py_ssize_t n
        cdef uint32_t widest = 0
        self.run.items[0] = SPACE
        for n in range(length):
            widest |= self.run.items[n]
        for n in range(min(self.min_n, length), min(self.max_n, length) + 1):
            self.tally_windows(length - n + 1, n, widest < 256)
        return 0

    cdef inline int tally_phrases(self, Py_ssize_t n_words, Py_ssize_t end) except -1 nogil:
        """Tally the word n-grams that end with the last of the words in `run`."""
        cdef Py_ssize_t n, start
        self.make_room(n_words)
        for n in range(self.min_n, n_words + 1):
            start = self.word_starts.items[n_words - n]
            self.n_tallied += 1
            self.tally(key_of(self.run.items + start, end - start), self.run.items + start, end - start)
        return 0

    cdef inline Py_ssize_t drop_first_word(self, Py_ssize_t n_words, Py_ssize_t used) noexcept nogil:
        cdef uint32_t* starts = self.word_starts.items
        cdef Py_ssize_t k, dropped
        if n_words == 1:
            return 0
        dropped = starts[1]
        memmove(self.run.items, self.run.items + dropped, (used - dropped) * sizeof(uint32_t))
        for k in range(1, n_words):
            starts[k - 1] = starts[k] - dropped
        return used - dropped

    cdef inline bint in_word(self, uint32_t point) noexcept nogil:
        if self.analyzer == WORDS:
            return LATIN_IS_WORD[point] if point < 256 else Py_UNICODE_ISALNUM(point)
        return point != TOKEN_END_POINT if self.analyzer == TOKENS else not Py_UNICODE_ISSPACE(point)

    cdef int read_words(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        cdef Py_ssize_t at = 0, start, n_words = 0, used = 0, next_look = SIGNAL_INTERVAL
        while at < length:
            if not self.in_word(text[at]):
                at += 1
                continue
            start = at
            while at < length and self.in_word(text[at]):
                at += 1
            if self.analyzer == PADDED_WORDS:
                self.copy_word(text + start, at - start, 1)
                self.tally_padded(at - start + 2)
            elif at - start >= self.shortest_word:
                if n_words == self.max_n:
                    used = self.drop_first_word(n_words, used)
                    n_words -= 1
                self.word_starts.items[n_words] = used
                self.copy_word(text + start, at - start, used)
                n_words += 1
                used += at - start + 1
                self.tally_phrases(n_words, used - 1)
            if at > next_look:
                next_look = at + SIGNAL_INTERVAL
                self.check_signals()
        return 0

    cdef int read(self, const point_t* text, Py_ssize_t length) except -1 nogil:
        if self.analyzer == CHARACTERS:
            return self.read_characters(text, length)
        return self.read_words(text, length)

    cdef Py_ssize_t finish_text(self, Py_ssize_t n_pairs) except -1 nogil:
        cdef Py_ssize_t i
        cdef uint32_t number
        reserve(&self.pairs, 2 * (n_pairs + self.n_seen))
        for i in range(self.n_seen):
            number = self.seen.items[i]
            self.pairs.items[2 * (n_pairs + i)] = number
            self.pairs.items[2 * (n_pairs + i) + 1] = self.counts.items[number]
            self.counts.items[number] = 0
        n_pairs += self.n_seen
        self.n_seen = 0
        return n_pairs

    def count(self, list texts):
        """Return (number, count) pairs for all the texts, where each text's begin,
        and how many n-grams each text has in all.
        """
        cdef Py_ssize_t row, n_texts = len(texts)
        cdef Text* views = <Text*>calloc(n_texts + 1, sizeof(Text))
        if views == NULL:
            out_of_memory()
        cdef int64_t[::1] starts, totals
        try:
            starts, totals = np.zeros(n_texts + 1, np.int64), np.zeros(n_texts, np.int64)
            for row in range(n_texts):
                text = texts[row]
                views[row] = Text(PyUnicode_DATA(text), str.__len__(text), PyUnicode_KIND(text))
            with nogil:
                for row in range(n_texts):
                    if views[row].kind == 1:
                        self.read(<const uint8_t*>views[row].data, views[row].length)
                    elif views[row].kind == 2:
                        self.read(<const uint16_t*>views[row].data, views[row].length)
                    else:
                        self.read(<const uint32_t*>views[row].data, views[row].length)
                    starts[row + 1] = self.finish_text(starts[row])
                    totals[row], self.n_tallied = self.n_tallied, 0
        finally:
            free(views)
        cdef uint32_t[:, ::1] pairs = np.empty((starts[n_texts], 2), np.uint32)
        if starts[n_texts]:
            memcpy(&pairs[0, 0], self.pairs.items, starts[n_texts] * 2 * sizeof(uint32_t))
        return pairs.base, starts.base, totals.base
