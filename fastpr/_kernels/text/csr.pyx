# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, freethreading_compatible=True
"""Turning rows of (id, count) pairs into sorted rows of a CSR matrix."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

import numpy as np

ctypedef fused index_t:
    int32_t
    int64_t

ctypedef fused count_t:
    int32_t
    int64_t
    float
    double

cdef enum:
    # A radix sort clears a table for each digit, so short rows take narrower digits.
    MAX_DIGIT_BITS = 10
    SHORT_DIGIT_BITS = 6
    MAX_SHORT_ROW = 256


cdef uint64_t* radix_sort(uint64_t* items, uint64_t* spare, Py_ssize_t n, int n_bits) noexcept nogil:
    """Sort by the low `n_bits` of each item's upper half. Return where the result is."""
    cdef uint32_t[1 << MAX_DIGIT_BITS] places
    cdef int max_bits = MAX_DIGIT_BITS if n > MAX_SHORT_ROW else SHORT_DIGIT_BITS
    cdef int n_digits = (n_bits + max_bits - 1) // max_bits
    cdef int digit_bits = (n_bits + n_digits - 1) // n_digits
    cdef uint32_t mask = (1 << digit_bits) - 1, digit, running
    cdef int shift, place
    cdef Py_ssize_t i
    for place in range(n_digits):
        shift = 32 + place * digit_bits
        memset(places, 0, (mask + 1) * sizeof(uint32_t))
        for i in range(n):
            places[items[i] >> shift & mask] += 1
        running = 0
        for digit in range(mask + 1):
            places[digit], running = running, running + places[digit]
        for i in range(n):
            digit = items[i] >> shift & mask
            spare[places[digit]] = items[i]
            places[digit] += 1
        items, spare = spare, items
    return items


def add_frequencies(const uint32_t[:, ::1] pairs, int64_t[::1] tf, int64_t[::1] df):
    """Add `pairs` (n_pairs, 2) to the term and document frequencies, both (n_ids,)."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(pairs.shape[0]):
            tf[pairs[i, 0]] += pairs[i, 1]
            df[pairs[i, 0]] += 1


def drop_columns(uint32_t[:, ::1] pairs, int64_t[::1] indptr, const int32_t[::1] column_of):
    """Close up `pairs` (n_pairs, 2) over those whose column is negative, and update `indptr`.

    `indptr` is (n_rows + 1,), and `column_of` (n_ids,).
    """
    cdef Py_ssize_t row, i, first = 0, n_kept = 0
    cdef uint32_t id
    with nogil:
        for row in range(1, indptr.shape[0]):
            for i in range(first, indptr[row]):
                id = pairs[i, 0]
                pairs[n_kept, 0], pairs[n_kept, 1] = id, pairs[i, 1]
                n_kept += column_of[id] >= 0
            first, indptr[row] = indptr[row], n_kept


def write_rows(
    const uint32_t[:, ::1] pairs,
    const int64_t[::1] indptr,
    const int32_t[::1] column_of,
    Py_ssize_t n_columns,
    index_t[::1] indices,
    count_t[::1] data,
):
    """Write each row's columns and counts where its pairs are, in order of column.

    `pairs`, `indptr` and `column_of` are as in `drop_columns`; without `column_of`, the ids
    are the columns. `indices` and `data` are (n_pairs,), and `data` may be the memory of `pairs`.
    """
    cdef Py_ssize_t row, i, n, first
    cdef int n_bits = max(int(n_columns).bit_length(), 1)
    cdef Py_ssize_t max_length = 1
    for row in range(indptr.shape[0] - 1):
        max_length = max(max_length, indptr[row + 1] - indptr[row])
    cdef uint64_t[:, ::1] workspace = np.empty((2, max_length), np.uint64)
    cdef uint64_t* items
    cdef uint64_t column
    cdef bint is_mapped = column_of is not None
    with nogil:
        for row in range(indptr.shape[0] - 1):
            first, n, items = indptr[row], indptr[row + 1] - indptr[row], &workspace[0, 0]
            for i in range(n):
                column = column_of[pairs[first + i, 0]] if is_mapped else pairs[first + i, 0]
                items[i] = column << 32 | pairs[first + i, 1]
            items = radix_sort(items, &workspace[1, 0], n, n_bits)
            for i in range(n):
                indices[first + i] = <index_t>(items[i] >> 32)
                data[first + i] = <count_t><uint32_t>items[i]
