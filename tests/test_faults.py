"""Ctrl-C, worker pools, forks, and requests that cannot fit in memory."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed

import fastpr
from fastpr.backend.core.threads import thread_count

from .helpers import run_python
from .long_fits import LONG_FITS, interrupt
from .zoo import ZOO, X, Y, answers, fitted


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", LONG_FITS)
def test_ctrl_c_ends_a_fit_and_leaves_the_process_usable(name):
    """bench/interrupts.py measures how soon."""
    model, data = LONG_FITS[name]
    entry = next(key for key, (other, _) in ZOO.items() if type(other) is type(model))
    before = answers(fitted(entry), ZOO[entry][1][0])
    interrupt(model, data(1), after=0.3)
    np.testing.assert_equal(answers(fitted(entry), ZOO[entry][1][0]), before)


def test_an_interrupted_fit_keeps_the_old_model(monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    model = fastpr.KMeans(3).fit(X)
    before = model.cluster_centers_
    monkeypatch.setattr("fastpr.competitive._kmeans.lloyd_labels", press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[:, :2])
    assert model.cluster_centers_ is before
    assert model.n_features_in_ == X.shape[1]


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_joblibs_workers_share_the_cores(backend):
    cores = thread_count()
    counts = Parallel(max(cores, 2), backend=backend)(delayed(thread_count)() for _ in range(4))
    assert counts == [1] * 4


@pytest.mark.parametrize("name", ZOO)
def test_one_model_answers_eight_threads(name):
    model, rows = fitted(name), ZOO[name][1][0]
    with ThreadPoolExecutor(8) as callers:
        results = list(callers.map(lambda _: answers(model, rows), range(16)))
    np.testing.assert_equal(results, [answers(fitted(name), rows)] * 16)


@pytest.mark.parametrize("name", ZOO)
def test_no_fit_touches_or_heeds_the_global_generator(name):
    results = []
    for n_threads in (1, 2):
        np.random.seed(n_threads)  # noqa: NPY002
        with fastpr.threads(n_threads):
            results.append(answers(fitted(name), ZOO[name][1][0]))
        assert np.random.random() == np.random.RandomState(n_threads).random()  # noqa: NPY002
    np.testing.assert_equal(*results)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fit_then_fork_then_fit_again():
    code = """
        import os, numpy as np, fastpr
        X = np.random.default_rng(0).random((50_000, 20))
        def job():
            with fastpr.threads(2):
                return fastpr.KMeans(50, max_iter=3, random_state=0).fit(X).inertia_
        expected = job()
        if os.fork() == 0:
            os._exit(int(job() != expected))
        print(os.wait()[1], job() == expected)
    """
    assert run_python(code) == "0 True"


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (fastpr.SOM((10**6, 10**6)), (X,), "too large"),
        (fastpr.NgramVectorizer(ngram_range=(1, 10**9)), (["abc"],), "at most 64"),
        (fastpr.CategoricalHMM(2), ([[0], [10**12]],), "symbol"),
        (fastpr.GaussianHMM(10**9), (X,), "n_components"),
        (fastpr.KMeans(10**12), (X,), "n_clusters"),
        (fastpr.LVQ(10**12), (X, Y), "prototypes_per_class"),
        (fastpr.STM(shape=(10**6, 10**6)), (X, Y), "shape"),
        (fastpr.ImageQuantizer(block=10**6), (X,), "block"),
        (fastpr.PCA(), (np.broadcast_to(1.0, (10**6, 10**6)),), "too large"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_request_that_cannot_fit_in_memory_is_refused(model, data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*data)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_while_waiting_for_the_compiler_leaves_its_lock_free():
    code = """
        import signal, threading, time, fastpr
        from numba.core.compiler_lock import global_compiler_lock as lock
        from fastpr._kernels.competitive.nearest import search_directly as kernel
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fastpr.backend.nearest([[0.0]], [[1.0]])
        held = threading.Event()
        def press():
            with lock:
                held.set()
                time.sleep(0.3)
                signal.raise_signal(signal.SIGINT)  # noticed only once the wait ends
        threading.Thread(target=press).start()
        try:
            held.wait()
            kernel.compile(kernel.signatures[0])
            time.sleep(30)
        except KeyboardInterrupt:
            print(lock.is_locked())
    """
    assert run_python(code).split() == ["False"]
