# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False
"""Prototypes laid out for the screen of `nearest`.

This runs before every search, on little data, so it must be quick to call.
"""

from libc.math cimport INFINITY, fabs, frexp, isnan, ldexp, sqrt

cdef enum:
    MAX_MEMBERS = 8  # the largest `tiles.GROUP_SIZE`


def find_centre(const double[:, ::1] prototypes, bint single, double[::1] centre):
    """Add the mean to a `centre` of zeros, rounded to float32 if `single`.

    Return a power of two that brings the differences from it to about 1.
    """
    cdef Py_ssize_t row, feature
    cdef int exponent = 0, most = 42 if single else 341  # a third of the type's range
    cdef double gap, widest = 0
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
                gap = fabs(prototypes[row, feature] - centre[feature])
                if gap >= widest and gap > 0:  # rarely, so that a branch is quicker than a chain of maxima
                    frexp(gap, &exponent)
                    widest = ldexp(1, exponent)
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
    cdef Py_ssize_t feature, group, member, first, count
    cdef double weight, largest = 0
    # A sum for each member of a group, so that none waits for the last.
    cdef double[MAX_MEMBERS] sizes
    with nogil:
        for group in range(groups.shape[0]):
            first = group * groups.shape[2]
            count = min(groups.shape[2], prototypes.shape[0] - first)
            for member in range(groups.shape[2]):
                sizes[member], bias[group, member] = 0, INFINITY
            for feature in range(prototypes.shape[1]):
                for member in range(count):
                    weight = (prototypes[first + member, feature] - centre[feature]) * factor
                    groups[group, feature, member] = <float>weight
                    sizes[member] += fabs(weight) if manhattan else weight * weight
            for member in range(count):
                bias[group, member] = <float>(sizes[member] / 2) if biased else 0
                largest = max(largest, INFINITY if isnan(sizes[member]) else sizes[member])
    return largest if manhattan else sqrt(largest)
