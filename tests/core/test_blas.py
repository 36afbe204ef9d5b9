"""BLAS is held to one thread while fastpr works, and is as it was afterwards."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastpr
from fastpr.backend.core import blas, map_threads, serial_blas

from ..helpers import run_python


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_any_thread_may_be_the_first_in_and_the_last_out():
    def held():
        with serial_blas():
            return counts()

    # This thread now has the say over OpenBLAS, as far as threadpoolctl goes.
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as others:
        limit = serial_blas()
        others.submit(limit.__enter__).result()
        assert counts() == held() == {1}
        limit.__exit__(None, None, None)
        assert counts() == {2}
        assert others.submit(held).result() == {1}
        with threadpool_limits(1, "blas"):
            assert counts() == {1}


def test_a_library_with_a_setting_for_each_thread(monkeypatch):
    class Library:
        local = threading.local()

        def get_num_threads(self):
            return getattr(self.local, "count", 8)

        def set_num_threads(self, count):
            self.local.count = count

    library, everyone = Library(), threading.Barrier(3, timeout=60)
    monkeypatch.setattr(blas, "_libraries", lambda _: ([], [library]))
    with fastpr.threads(3):
        seen = map_threads(lambda _: (everyone.wait(), library.get_num_threads())[1], range(3))
    assert (seen, library.get_num_threads()) == ([1, 1, 1], 8)


@pytest.mark.skipif(os.name != "posix", reason="needs timers")
def test_no_interrupt_leaves_blas_on_one_thread():
    code = """
        import signal, numpy as np, threadpoolctl
        from fastpr.backend.core import serial_blas
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        controller = threadpoolctl.ThreadpoolController().select(user_api="blas")
        controller.limit(limits=2)
        with serial_blas():
            seen = set()
        for delay in np.random.default_rng(0).uniform(1e-5, 2e-4, 2000):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    with serial_blas():
                        pass
            except KeyboardInterrupt:
                seen |= {library.num_threads for library in controller.lib_controllers}
        print(seen)
    """
    assert run_python(code) == "{2}"
