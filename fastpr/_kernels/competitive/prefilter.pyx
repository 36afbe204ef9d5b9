# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, freethreading_compatible=True
"""Prototypes laid out for the float32 prefilter of `nearest`.

This runs before every search, on little data, so it must be quick to call.
"""

from libc.math cimport INFINITY, fabs, frexp, isnan, ldexp, sqrt

cdef enum:
    MAX_MEMBERS = 8  # the largest `tiles.GROUP_SIZE`


def find_centre(const double[:, ::1] prototypes, bint float32, double[::1] centre):
    """Add the mean to a `centre` of zeros, rounded to float32 if `float32`.

    Return a power of two that brings the differences from it to about 1.
    """
    cdef Py_ssize_t row, feature
    cdef int exponent = 0, max_exponent = 42 if float32 else 341  # a third of the range
    cdef double diff, widest = 0
    with nogil:
        for row in range(prototypes.shape[0]):
            for feature in range(prototypes.shape[1]):
                # Differences, so that a constant column has that centre exactly.
                centre[feature] += prototypes[row, feature] - prototypes[0, feature]
        for feature in range(prototypes.shape[1]):
            centre[feature] = prototypes[0, feature] + centre[feature] / prototypes.shape[0]
            if float32:
                centre[feature] = <float>centre[feature]
        for row in range(prototypes.shape[0]):
            for feature in range(prototypes.shape[1]):
                diff = fabs(prototypes[row, feature] - centre[feature])
                if diff >= widest and diff > 0:  # rarely, so a branch beats a chain of maxima
                    frexp(diff, &exponent)
                    widest = ldexp(1, exponent)
    return ldexp(1, -min(max(exponent, -max_exponent), max_exponent))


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

    The bias is half the squared length if `biased`, and infinite for the last group's padding.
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
