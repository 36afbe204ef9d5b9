import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import fastpr
from fastpr import backend
from fastpr.backend.core.blocks import split_rows
from fastpr.backend.core.layout import WIDEST_PANEL
from fastpr.backend.core.threads import map_threads, thread_count

from ..helpers import ROOT, run_python

X = np.random.default_rng(0).random((40_000, 40))
Y = (X[:, 0] + X[:, 1] * X[:, 2] > 0.7) * 1
JOBS = {
    "nearest": lambda: backend.nearest(X, X[:100]),
    "perceptron": lambda: fastpr.Perceptron(max_iter=3, tol=None).fit(X, Y).decision_function(X),
    "batch": lambda: fastpr.Perceptron(rule="batch", max_iter=3, tol=None).fit(X, Y).coef_,
    "svm": lambda: backend.solve_svm(X[:6000], 2 * Y[:6000] - 1, kernel="rbf", gamma=0.1),
    "ngrams": lambda: backend.count_ngrams(map(str, X[:8000, :9].tolist()))[0].toarray(),
}


@pytest.mark.parametrize("job", JOBS)
def test_same_bits_on_any_number_of_threads(job):
    with fastpr.threads(1):
        expected = JOBS[job]()
    for n in (2, 5):
        with fastpr.threads(n):
            np.testing.assert_equal(JOBS[job](), expected)


def test_calls_from_eight_threads_at_once():
    model = fastpr.Perceptron().fit(X, Y)

    def job(_):
        return model.predict(X), JOBS["nearest"]()

    with ThreadPoolExecutor(8) as callers:
        np.testing.assert_equal(list(callers.map(job, range(16))), [job(0)] * 16)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
@pytest.mark.parametrize(("setting", "limit"), [("1,4", 1), ("", 10**6), ("9999", 9999)])
def test_the_default_stays_within_omp_num_threads(setting, limit):
    code = "from fastpr.backend.core.threads import thread_count; print(thread_count())"
    assert int(run_python(code, OMP_NUM_THREADS=setting)) == min(
        limit, len(os.sched_getaffinity(0))
    )


def test_thread_count():
    default = thread_count()
    with fastpr.threads(3):
        assert thread_count() == 3
        assert map_threads(lambda _: thread_count(), range(4)) == [1] * 4
        with fastpr.threads(None):
            assert thread_count() == default
    with pytest.raises(ValueError, match="n must be at least 1"), fastpr.threads(0):
        pass


def test_work_is_shared_and_blas_is_held_to_one_thread_meanwhile():
    def blas_threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    everyone, before = threading.Barrier(3, timeout=60), blas_threads()

    def meet(_):
        everyone.wait()
        return blas_threads()

    with fastpr.threads(3):
        assert map_threads(meet, range(3)) == [[1] * len(before)] * 3
    assert blas_threads() == before


def test_nothing_outlives_a_call():
    with fastpr.threads(4):
        for _ in range(200):
            scratch = np.zeros(2)
            alive = weakref.ref(scratch)
            map_threads(scratch.item, range(2))
            del scratch
            assert alive() is None


def test_an_error_in_any_item_reaches_the_caller():
    with fastpr.threads(2), pytest.raises(ZeroDivisionError):
        map_threads(lambda item: 1 / (item - 50), range(100))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs timers")
def test_interrupts_at_any_moment_leave_the_pool_usable():
    code = """
        import signal, numpy as np, fastpr
        from fastpr.backend.core.threads import map_threads
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        values, n_interrupted = np.ones(20_000), 0
        def job():
            with fastpr.threads(3):
                return map_threads(lambda k: np.sqrt(values * k * k).sum(), range(6))
        expected = job()
        for delay in np.random.default_rng(0).uniform(1e-6, 3e-4, 500):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                while True:
                    assert job() == expected
            except KeyboardInterrupt:
                n_interrupted += 1
        print(n_interrupted, job() == expected)
    """
    assert run_python(code).split() == ["500", "True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs timers")
def test_ctrl_c_reaches_a_caller_that_waits_for_a_helper():
    """Long solvers rely on that to tell their other threads to give up."""
    code = """
        import signal, threading, fastpr
        from fastpr.backend.core.threads import map_threads
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        caller, both, given_up = threading.get_ident(), threading.Barrier(2), threading.Event()
        ended = []
        def item(_):
            both.wait(30)
            if threading.get_ident() == caller:
                signal.setitimer(signal.ITIMER_REAL, 0.2)
            else:
                ended.append(given_up.wait(10))
        with fastpr.threads(2):
            try:
                map_threads(item, range(2))
            except KeyboardInterrupt:
                print(len(ended))
                given_up.set()
            print(*map_threads(lambda k: (both.wait(30), k)[1], range(2)))
    """
    assert run_python(code).split() == ["0", "0", "1"]


@pytest.mark.parametrize("n_rows", [0, 1, 33, 65, 97, 129, 1000, 12345])
@pytest.mark.parametrize("block_rows", [0, 64, 100, 5000])
def test_blocks_cover_the_rows_and_fill_a_panel(n_rows, block_rows):
    blocks = [range(n_rows)[block] for block in split_rows(n_rows, block_rows)]
    assert [row for block in blocks for row in block] == list(range(n_rows))
    assert min(map(len, blocks)) >= min(n_rows, WIDEST_PANEL)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_work_then_fork_then_work_again_and_at_exit():
    code = """
        import atexit, os, numpy as np, fastpr
        X = np.random.default_rng(0).random((100_000, 20))
        def job():
            with fastpr.threads(2):
                return fastpr.backend.nearest(X, X[:100])[0].sum()
        expected = job()
        if os.fork() == 0:
            os._exit(int(job() != expected))
        print(os.wait()[1], job() == expected)
        atexit.register(lambda: print(job() == expected))
    """
    assert run_python(code).split() == ["0", "True", "True"]


def test_a_containers_quota_is_heeded(monkeypatch):
    module = sys.modules[thread_count.__module__]
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(63), raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr(module, "_OPENMP_LIMIT", 0)
    assert thread_count() == 2


def test_a_threaded_call_while_python_shuts_down():
    code = """
        import os, numpy as np, fastpr
        class Late:
            def __init__(self):
                self.tools = fastpr.threads, fastpr.backend.nearest, os.write
                self.X = np.random.default_rng(0).random((100_000, 20))
                self.expected = self.job()
            def job(self):
                with self.tools[0](2):
                    return self.tools[1](self.X, self.X[:100])[0].sum()
            def __del__(self):
                self.tools[2](1, b"same" if self.job() == self.expected else b"other")
        late = Late()
    """
    assert run_python(code) == "same"


def test_many_callers_never_share_a_helper():
    def job(first):
        with fastpr.threads(3):
            return [map_threads(abs, range(first, first + 4)) for _ in range(100)]

    with ThreadPoolExecutor(8) as callers:
        found = list(callers.map(job, range(8)))
    assert found == [[list(range(first, first + 4))] * 100 for first in range(8)]


@pytest.mark.parametrize("path", sorted(ROOT.glob("fastpr/**/*.pyx")), ids=lambda path: path.name)
def test_no_cython_module_turns_the_gil_back_on(path):
    assert "freethreading_compatible=True" in path.read_text(encoding="utf-8")
