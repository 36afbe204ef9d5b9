# cython: language_level=3, freethreading_compatible=True
"""Checks of values, in one pass. A few are done before NumPy would have started."""

from cpython.buffer cimport PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_IsContiguous
from cpython.buffer cimport PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef extern from "Python.h":
    ctypedef struct PyThreadState
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState*)

# Values that take long enough to be worth giving up the GIL.
cdef Py_ssize_t LONG_SCAN = 20_000

ctypedef fused word:
    uint32_t
    uint64_t

ctypedef fused number:
    float
    double
    int32_t
    int64_t


cdef bint _all_finite(const word* values, Py_ssize_t count) noexcept:
    # Adding one to the exponent carries into the sign only for NaN and infinity.
    cdef word one = (<word>1) << (23 if word is uint32_t else 52)
    cdef word sign = (<word>1) << (8 * sizeof(word) - 1)
    cdef word carries = 0
    cdef Py_ssize_t at
    cdef PyThreadState* waiting = PyEval_SaveThread() if count > LONG_SCAN else NULL
    for at in range(count):
        carries |= (values[at] & (sign - one)) + one
    if waiting:
        PyEval_RestoreThread(waiting)
    return not carries & sign


cdef tuple _extremes(const number* values, Py_ssize_t count):
    cdef number lowest = values[0], highest = values[0]
    cdef Py_ssize_t at
    for at in range(count):
        if values[at] != values[at]:
            return values[at], values[at]
        lowest, highest = min(lowest, values[at]), max(highest, values[at])
    return lowest, highest


cdef char _open(array, Py_buffer* view) except -1:
    """Return the type code of values that lie side by side, or else 0."""
    PyObject_GetBuffer(array, view, PyBUF_STRIDES | PyBUF_FORMAT)
    if view.len and view.format[1] == 0 and PyBuffer_IsContiguous(view, b"A"):
        return view.format[0]
    return 0


def all_finite(array):
    """Tell whether a real array has no NaN or infinity, or return None to leave it to NumPy."""
    cdef Py_buffer view
    cdef char code = _open(array, &view)
    try:
        if code == b"d":
            return _all_finite(<const uint64_t*>view.buf, view.len // 8)
        if code == b"f":
            return _all_finite(<const uint32_t*>view.buf, view.len // 4)
        return None
    finally:
        PyBuffer_Release(&view)


def extremes(array):
    """Return a real array's least and greatest value, or None to leave it to NumPy."""
    cdef Py_buffer view
    cdef char code = _open(array, &view)
    try:
        if code == b"d":
            return _extremes(<const double*>view.buf, view.len // 8)
        if code == b"f":
            return _extremes(<const float*>view.buf, view.len // 4)
        if code in b"il" and view.itemsize == 4:
            return _extremes(<const int32_t*>view.buf, view.len // 4)
        if code in b"lq" and view.itemsize == 8:
            return _extremes(<const int64_t*>view.buf, view.len // 8)
        return None
    finally:
        PyBuffer_Release(&view)
