# cython: language_level=3
"""The hand-over of work between two threads.

Waking a sleeping core costs as much as a short job, so each side polls a little
before it sleeps. Ctrl-C cannot break into these methods and leave a hand-over half made.
"""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cpython.time cimport PyTime_MonotonicRaw, PyTime_t

# Long enough to span the Python between two steps of an iteration.
cdef PyTime_t POLL_NANOSECONDS = 200_000


cdef PyThread_type_lock _new_signal() except NULL:
    cdef PyThread_type_lock signal = PyThread_allocate_lock()
    if signal == NULL:
        raise MemoryError
    PyThread_acquire_lock(signal, WAIT_LOCK)
    return signal


cdef void _await(PyThread_type_lock signal) noexcept nogil:
    cdef PyTime_t deadline = PyTime_MonotonicRaw() + POLL_NANOSECONDS
    while PyTime_MonotonicRaw() < deadline:
        if PyThread_acquire_lock(signal, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(signal, WAIT_LOCK)


@cython.final
cdef class Helper:
    """Runs one job at a time on the thread that calls `serve`."""

    cdef PyThread_type_lock _offered, _done
    cdef object _job

    def __cinit__(self):
        self._offered = _new_signal()
        self._done = _new_signal()

    def __dealloc__(self):
        if self._offered != NULL:
            PyThread_free_lock(self._offered)
        if self._done != NULL:
            PyThread_free_lock(self._done)

    def serve(self):
        """Run each job that is offered, for ever. Jobs must not raise."""
        with nogil:
            while True:
                _await(self._offered)
                with gil:
                    self._job()
                # Only now, so that the waiting thread finds the GIL free.
                PyThread_release_lock(self._done)

    def offer(self, job):
        """Hand over a job. `finish` must come before the next."""
        self._job = job
        PyThread_release_lock(self._offered)

    def finish(self):
        """Take back the job if it has not been started, or else wait for its end."""
        if self._job is not None and not PyThread_acquire_lock(self._offered, NOWAIT_LOCK):
            with nogil:
                _await(self._done)
        self._job = None
