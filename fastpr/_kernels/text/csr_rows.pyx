# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Turning rows of (number, count) pairs into sorted rows of a CSR matrix."""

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
    MAX_DIGIT_BITS = 10
    # Up to this length, clearing a radix sort's tables costs more than it saves.
    SHORT_ROW = 24


cdef void insertion_sort(uint64_t* items, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint64_t item
    for i in range(1, n):
        item, j = items[i], i
        while j > 0 and items[j - 1] > item:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item


cdef uint64_t* radix_sort(uint64_t* items, uint64_t* spare, Py_ssize_t n, int n_bits) noexcept nogil:
    """Sort by the low `n_bits` of each item's upper half. Return where the result is."""
    cdef uint32_t[1 << MAX_DIGIT_BITS] places
    cdef int most_bits = MAX_DIGIT_BITS if n > 256 else 6
    cdef int n_digits = (n_bits + most_bits - 1) // most_bits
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


def add_up(const uint32_t[:, ::1] pairs, int64_t[:, ::1] sums):
    """Add to row k of `sums` the counts of number k, and how many pairs have it."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(pairs.shape[0]):
            sums[pairs[i, 0], 0] += pairs[i, 1]
            sums[pairs[i, 0], 1] += 1


def drop_unwanted(uint32_t[:, ::1] pairs, int64_t[::1] starts, const int32_t[::1] column_of):
    """Close up the pairs over those whose column is negative, and update `starts`."""
    cdef Py_ssize_t row, i, first = 0, n_kept = 0
    cdef uint32_t number
    with nogil:
        for row in range(1, starts.shape[0]):
            for i in range(first, starts[row]):
                number = pairs[i, 0]
                pairs[n_kept, 0], pairs[n_kept, 1] = number, pairs[i, 1]
                n_kept += column_of[number] >= 0
            first, starts[row] = starts[row], n_kept


def write_rows(
    const uint32_t[:, ::1] pairs,
    const int64_t[::1] starts,
    const int32_t[::1] column_of,
    Py_ssize_t n_columns,
    index_t[::1] indices,
    count_t[::1] data,
):
    """Write each row's columns and counts where its pairs are, in order of column.

    Without `column_of`, the numbers are the columns. `data` may be the memory of `pairs`.
    """
    cdef Py_ssize_t row, i, n, first
    cdef int n_bits = max(int(n_columns).bit_length(), 1)
    cdef Py_ssize_t longest = 1
    for row in range(starts.shape[0] - 1):
        longest = max(longest, starts[row + 1] - starts[row])
    cdef uint64_t[:, ::1] room = np.empty((2, longest), np.uint64)
    cdef uint64_t* items
    cdef uint64_t column
    cdef bint is_mapped = column_of is not None
    with nogil:
        for row in range(starts.shape[0] - 1):
            first, n, items = starts[row], starts[row + 1] - starts[row], &room[0, 0]
            for i in range(n):
                column = column_of[pairs[first + i, 0]] if is_mapped else pairs[first + i, 0]
                items[i] = column << 32 | pairs[first + i, 1]
            if n <= SHORT_ROW:
                insertion_sort(items, n)
            else:
                items = radix_sort(items, &room[1, 0], n, n_bits)
            for i in range(n):
                indices[first + i] = <index_t>(items[i] >> 32)
                data[first + i] = <count_t><uint32_t>items[i]
