# cython: language_level=3
"""The helper threads.

Waking a sleeping core costs as much as a short job, so each side polls a little
before it sleeps. Ctrl-C cannot break into this code and leave a hand-over half made.
"""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_type_lock,
)
from cpython.ref cimport Py_INCREF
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
cdef class _Helper:
    """A thread that runs one job at a time, and lives as long as the process."""

    cdef PyThread_type_lock offered, done
    cdef object job

    def __cinit__(self):
        self.offered = _new_signal()
        self.done = _new_signal()
        Py_INCREF(self)
        # Unlike threading's, this is a true thread under gevent too. If none can
        # be started, each job is taken back undone.
        PyThread_start_new_thread(_serve, <void*>self)

    cdef void offer(self, job) noexcept:
        self.job = job
        PyThread_release_lock(self.offered)

    cdef void finish(self) noexcept:
        """Take back the job if it has not been started, or else wait for its end."""
        if not PyThread_acquire_lock(self.offered, NOWAIT_LOCK):
            with nogil:
                _await(self.done)
        self.job = None


cdef void _serve(void* address) noexcept nogil:
    cdef PyThread_type_lock offered, done
    with gil:  # keeps one Python thread state for all jobs
        offered, done = (<_Helper>address).offered, (<_Helper>address).done
        with nogil:
            while True:
                _await(offered)
                _run_job(address)
                # Only now, so that the waiting thread finds the GIL free.
                PyThread_release_lock(done)


cdef void _run_job(void* address) noexcept with gil:
    (<_Helper>address).job()


cdef list _idle = []


def share(job, Py_ssize_t n_helpers):
    """Call `job` here, and meanwhile on as many of `n_helpers` threads as are in time."""
    cdef list helpers = []
    cdef _Helper helper
    try:
        for _ in range(n_helpers):
            helper = _idle.pop() if _idle else _Helper()
            helpers.append(helper)
            helper.offer(job)
        job()
    finally:
        for helper in helpers:
            helper.finish()
        _idle.extend(helpers)


def forget_helpers():
    """Start afresh: a forked child has none of its parent's threads."""
    _idle.clear()
