# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, freethreading_compatible=True
"""The means of dense rows by label, for k-means.

Each label adds up its rows' differences from one of them, its *origin*. A column that is
constant in a cluster then has that mean exactly, and a far offset costs no digits.
Waiting for the rows is the cost, so wider vectors would gain little.
"""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch(address) __builtin_prefetch(address)
    #else
    #define prefetch(address)
    #endif
    """
    void prefetch(const void* address) noexcept nogil

cdef enum:
    # A label's count of rows, their weight and their squares about the origin; all the weight and
    # all the squares that came or went; and whether any did in this update.
    COUNT, WEIGHT, SQUARES, WEIGHT_TURNOVER, SQUARES_TURNOVER, CHANGED, N_TALLIES

cdef enum:
    QUEUE_ROWS = 2048  # whose labels are compared at once, so that the changed can be prefetched
    LANES = 4  # separate sums, which the compiler may then put in vectors
    LINE_BYTES = 64
    AHEAD_BYTES = 4096

# A label is added up afresh once this many times its weight or scatter has passed through it.
cdef double MAX_TURNOVER = 1e8

cdef struct Totals:
    double* origin
    double* sums
    double* tallies
    Py_ssize_t n_features
    bint centred  # if not, the origin is 0


cdef inline void _empty(Totals totals) noexcept nogil:
    memset(totals.tallies, 0, N_TALLIES * sizeof(double))
    memset(totals.sums, 0, totals.n_features * sizeof(double))


cdef inline void _add_row(Totals totals, const floating* x, double weight) noexcept nogil:
    cdef Py_ssize_t at, block, lane, n_features = totals.n_features
    cdef double[LANES] steps, squares
    cdef double square = 0
    if totals.tallies[COUNT] == 0 and totals.centred:
        for at in range(n_features):
            totals.origin[at] = x[at]
    memset(squares, 0, sizeof(squares))
    for block in range(n_features // LANES):
        at = block * LANES
        for lane in range(LANES):
            steps[lane] = x[at + lane] - totals.origin[at + lane]
        for lane in range(LANES):
            totals.sums[at + lane] += steps[lane] * weight
            squares[lane] += steps[lane] * steps[lane]
    for at in range(n_features - n_features % LANES, n_features):
        steps[0] = x[at] - totals.origin[at]
        totals.sums[at] += steps[0] * weight
        square += steps[0] * steps[0]
    square = (square + squares[0] + squares[1] + squares[2] + squares[3]) * weight
    totals.tallies[COUNT] += 1 if weight > 0 else -1
    totals.tallies[WEIGHT] += weight
    totals.tallies[SQUARES] += square
    totals.tallies[WEIGHT_TURNOVER] += fabs(weight)
    totals.tallies[SQUARES_TURNOVER] += fabs(square)
    totals.tallies[CHANGED] = 1
    if totals.tallies[COUNT] == 0:
        _empty(totals)


cdef bint _write_mean(Totals totals, double* mean) noexcept nogil:
    """Write a label's mean, and tell whether it has lost too many digits in this update."""
    cdef Py_ssize_t at
    cdef double step, square = 0, weight = totals.tallies[WEIGHT], divisor = weight or 1
    for at in range(totals.n_features):
        mean[at] = totals.origin[at] + totals.sums[at] / divisor
    if not totals.tallies[CHANGED]:
        return False
    totals.tallies[CHANGED] = 0
    for at in range(totals.n_features if totals.centred else 0):
        step = totals.sums[at] * (1 / divisor)
        square += step * step
    cdef double scatter = totals.tallies[SQUARES] - weight * square
    return not (
        totals.tallies[SQUARES_TURNOVER] <= MAX_TURNOVER * scatter
        and totals.tallies[WEIGHT_TURNOVER] <= MAX_TURNOVER * weight
    )


cdef int _queue_changed(
    const int32_t* old, const int32_t* new, int count, uint32_t lowest, uint32_t width, int* queue
) noexcept nogil:
    """List and count the rows that have left or joined a span of labels."""
    cdef uint8_t[QUEUE_ROWS + 8] marks
    cdef uint64_t eight
    cdef int at, word, n_queued = 0
    for at in range(count):
        marks[at] = (old[at] != new[at]) & (
            (<uint32_t>old[at] - lowest < width) | (<uint32_t>new[at] - lowest < width)
        )
    memset(&marks[count], 0, 8)
    for word in range((count + 7) // 8):
        memcpy(&eight, &marks[8 * word], 8)
        if eight:
            for at in range(8):
                queue[n_queued] = 8 * word + at
                n_queued += marks[8 * word + at]
    return n_queued


cdef inline Totals _totals(
    double[:, :, ::1] vectors, double[:, ::1] tallies, Py_ssize_t label, bint centred
) noexcept nogil:
    return Totals(
        &vectors[label, 0, 0], &vectors[label, 1, 0], &tallies[label, 0], vectors.shape[2], centred
    )


def update_means(
    span,
    const floating[:, ::1] X,
    const double[::1] sample_weight,
    const int32_t[::1] before,
    const int32_t[::1] labels,
    double[:, :, ::1] vectors,
    double[:, ::1] tallies,
    bint centred,
    double[:, ::1] means,
    double[::1] weights,
    uint8_t[::1] inaccurate,
    bint afresh,
):
    """Move rows whose label has changed between the totals, for one span of labels.

    `before` (-1 for none), `labels` and, unless empty, `sample_weight` are (n_rows,). `vectors`
    (n_labels, 2, n_features) has the origins and the sums, and starts as zeros, like `tallies`
    (n_labels, 8). Write the `means` and `weights`. Unless the totals were added up `afresh`,
    mark those that are `inaccurate`, and empty them.
    """
    cdef Py_ssize_t lowest = span[0], stop = span[1], n_rows = X.shape[0], first, run, row, at
    cdef Py_ssize_t label, row_bytes = X.shape[1] * sizeof(floating)
    cdef int turn, count, ahead = 1 + min(AHEAD_BYTES // row_bytes, 15)
    cdef int[QUEUE_ROWS + 1] queue
    cdef double weight
    cdef Totals totals
    with nogil:
        for run in range((n_rows + QUEUE_ROWS - 1) // QUEUE_ROWS):
            first = run * QUEUE_ROWS
            count = min(<Py_ssize_t>QUEUE_ROWS, n_rows - first)
            count = _queue_changed(
                &before[first], &labels[first], count, lowest, stop - lowest, queue
            )
            for turn in range(-ahead, count):
                if turn + ahead < count:
                    row = first + queue[turn + ahead]
                    for at in range(row_bytes // LINE_BYTES + 1):
                        prefetch(<const char*>&X[row, 0] + at * LINE_BYTES)
                if turn < 0:
                    continue
                row = first + queue[turn]
                weight = sample_weight[row] if sample_weight.shape[0] else 1
                if weight > 0 and lowest <= before[row] < stop:
                    _add_row(_totals(vectors, tallies, before[row], centred), &X[row, 0], -weight)
                if weight > 0 and lowest <= labels[row] < stop:
                    _add_row(_totals(vectors, tallies, labels[row], centred), &X[row, 0], weight)
        for label in range(lowest, stop):
            totals = _totals(vectors, tallies, label, centred)
            weights[label] = totals.tallies[WEIGHT]
            inaccurate[label] = _write_mean(totals, &means[label, 0]) and not afresh
            if inaccurate[label]:
                _empty(totals)
