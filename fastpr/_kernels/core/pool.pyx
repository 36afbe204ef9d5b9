# cython: language_level=3, freethreading_compatible=True
"""The helper threads.

Waking a sleeping core costs as much as a short job, so each side polls a little
before it sleeps. Ctrl-C is let in only during a long wait, never in mid hand-over.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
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
from cpython.time cimport PyTime_PerfCounterRaw, PyTime_t

from collections import deque

cdef extern from "pythread.h":
    enum: PY_LOCK_ACQUIRED
    int PyThread_acquire_lock_timed(PyThread_type_lock, long long, int) noexcept nogil

# How often a waiting caller looks for Ctrl-C.
cdef long long SIGNAL_MICROSECONDS = 50_000
# Long enough to span the Python between two steps of an iteration.
cdef PyTime_t POLL_NANOSECONDS = 200_000


cdef PyThread_type_lock _new_signal() except NULL:
    cdef PyThread_type_lock signal = PyThread_allocate_lock()
    if signal == NULL:
        raise MemoryError
    PyThread_acquire_lock(signal, WAIT_LOCK)
    return signal


cdef bint _await(PyThread_type_lock signal, long long microseconds) noexcept nogil:
    """Tell whether the signal came in time. A negative time has no end."""
    # Not the monotonic clock: on Windows before Python 3.13 that ticks every 15.6 ms.
    cdef PyTime_t deadline = PyTime_PerfCounterRaw() + POLL_NANOSECONDS
    while PyTime_PerfCounterRaw() < deadline:
        if PyThread_acquire_lock(signal, NOWAIT_LOCK):
            return True
    return PyThread_acquire_lock_timed(signal, microseconds, 0) == PY_LOCK_ACQUIRED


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

    cdef bint is_free(self) noexcept:
        """Take back the job if it has not been started, or take note of its end."""
        if PyThread_acquire_lock(self.offered, NOWAIT_LOCK):
            self.job = None
            return True
        return PyThread_acquire_lock(self.done, NOWAIT_LOCK)

    cdef int finish(self) except -1:
        """Wait until the helper is free, or until Ctrl-C."""
        cdef bint ended = self.is_free()
        while not ended:
            with nogil:
                ended = _await(self.done, SIGNAL_MICROSECONDS)
            if not ended:
                PyErr_CheckSignals()
        return 0


cdef void _serve(void* address) noexcept nogil:
    cdef PyThread_type_lock offered, done
    with gil:  # keeps one Python thread state for all jobs
        offered, done = (<_Helper>address).offered, (<_Helper>address).done
        with nogil:
            while True:
                _await(offered, -1)
                _run_job(address)
                # Only now, so that the waiting thread finds the GIL free.
                PyThread_release_lock(done)


cdef void _run_job(void* address) noexcept with gil:
    cdef _Helper helper = <_Helper>address
    job, helper.job = helper.job, None
    job()


# A caller owns the helpers that it pops. That is atomic, with or without the GIL.
cdef object _idle = deque()
# Helpers that were still at work when Ctrl-C ended the wait for them.
cdef object _left_behind = deque()


cdef _Helper _take(helpers):
    """Return one of the helpers, or None."""
    try:
        return helpers.pop()
    except IndexError:
        return None


def share(job, Py_ssize_t n_helpers):
    """Call `job` here, and meanwhile on as many of `n_helpers` threads as are in time."""
    cdef list helpers = []
    cdef _Helper helper
    for _ in range(len(_left_behind)):
        helper = _take(_left_behind)
        if helper is not None:
            (_idle if helper.is_free() else _left_behind).appendleft(helper)
    try:
        for _ in range(n_helpers):
            helper = _take(_idle) or _Helper()
            helpers.append(helper)
            helper.offer(job)
        job()
    finally:
        try:
            while helpers:
                (<_Helper>helpers[-1]).finish()
                _idle.append(helpers.pop())
        finally:
            _left_behind.extend(helpers)


def forget_helpers():
    """Start afresh: a forked child has none of its parent's threads."""
    _idle.clear()
    _left_behind.clear()


def call_locked(lock, function):
    """Call a function under a lock. In Python 3.14, Ctrl-C can leave a `with` block's held."""
    with lock:
        function()


@cython.final
cdef class Guard:
    """A context that one Ctrl-C cannot leave half entered or half left.

    Python could be interrupted on the first line of an `__exit__`. `release` must be
    harmless to repeat, and to call after any part of `acquire`.
    """

    cdef object acquire, release
    cdef bint is_entered

    def __cinit__(self, acquire, release):
        self.acquire, self.release = acquire, release

    def __enter__(self):
        try:
            self.acquire()
        except BaseException:
            self.release()
            raise
        self.is_entered = True

    def __del__(self):
        # Python 3.14 skips `__exit__` if Ctrl-C comes just as `__enter__` returns.
        if self.is_entered:
            self.release()

    def __exit__(self, kind, error, traceback):
        self.is_entered = False
        try:
            self.release()
        except BaseException:
            self.release()
            raise
