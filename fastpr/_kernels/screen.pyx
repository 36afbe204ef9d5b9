# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Prototypes laid out for the screen of `nearest`.

This runs before every search, on little data, so it must be quick to call.
"""

from libc.math cimport INFINITY, fabs, frexp, ldexp, sqrt


def find_centre(const double[:, ::1] prototypes, bint single, double[::1] centre):
    """Add the mean to a `centre` of zeros, rounded to float32 if `single`.

    Return a power of two that brings the differences from it to about 1.
    """
    cdef Py_ssize_t row, feature
    cdef int exponent = 0, most = 42 if single else 341  # a third of the type's range
    cdef double widest = 0
    with nogil:
        for row in range(prototypes.shape[0]):
            for feature in range(prototypes.shape[1]):
                centre[feature] += prototypes[row, feature]
        for feature in range(prototypes.shape[1]):
            centre[feature] /= prototypes.shape[0]
            if single:
                centre[feature] = <float>centre[feature]
        for row in range(prototypes.shape[0]):
            for feature in range(prototypes.shape[1]):
                widest = max(widest, fabs(prototypes[row, feature] - centre[feature]))
        frexp(widest, &exponent)
    return ldexp(1, -min(max(exponent, -most), most))


def fill_groups(
    const double[:, ::1] prototypes,
    const double[::1] centre,
    double factor,
    bint manhattan,
    bint biased,
    float[:, :, ::1] groups,
    float[:, ::1] bias,
):
    """Write (prototypes - centre) * factor in groups, and return the longest one's length.

    The bias is half the squared length if `biased`, and infinite for the last group's gaps.
    """
    cdef Py_ssize_t row, feature, group, member
    cdef double weight, size, largest = 0
    with nogil:
        for row in range(bias.shape[0] * bias.shape[1]):
            group, member, size = row // bias.shape[1], row % bias.shape[1], 0
            if row >= prototypes.shape[0]:
                bias[group, member] = INFINITY
                continue
            for feature in range(prototypes.shape[1]):
                weight = (prototypes[row, feature] - centre[feature]) * factor
                groups[group, feature, member] = <float>weight
                size += fabs(weight) if manhattan else weight * weight
            bias[group, member] = <float>(size / 2) if biased else 0
            largest = max(largest, size if size == size else INFINITY)
    return largest if manhattan else sqrt(largest)
