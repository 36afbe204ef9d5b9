"""``fastpr demo``: the inner loops beside their references, then the estimators, on real data.

Each loop's job is written once, against a module that is either `backend` or `reference`.
"""

import sysconfig
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

import fastpr

from .. import backend, reference
from ..backend.core import Array

PACKAGES = ("asyncio", "email", "importlib", "multiprocessing", "xml")
# Shorter source files are mostly imports.
SHORTEST_SOURCE = 2000


class Split(NamedTuple):
    """Rows to learn from, and rows to be judged on."""

    X: Any
    y: Array
    X_test: Any
    y_test: Array


class Job(NamedTuple):
    """A loop's name, the work to time, and the verdict on its result."""

    name: str
    work: Callable[[Any], Any]
    judge: Callable[[Any], str]


def _digits() -> Split:
    X, y = load_digits(return_X_y=True)
    X = (X / 16).astype(np.float32)
    return Split(X[::2].copy(), y[::2], X[1::2].copy(), y[1::2])


def _sources() -> Split:
    library = Path(sysconfig.get_path("stdlib"))
    files = [
        (path.read_text(encoding="utf-8"), label)
        for label, package in enumerate(PACKAGES)
        for path in sorted((library / package).rglob("*.py"))
        if path.stat().st_size >= SHORTEST_SOURCE
    ]
    texts, labels = [text for text, _ in files], np.array([label for _, label in files])
    return Split(texts[::2], labels[::2], texts[1::2], labels[1::2])


def _perceptron(digits: Split) -> Job:
    def work(loops: Any) -> Array:
        weights = np.zeros((10, 65))
        for _ in range(8):
            weights, _, mean = loops.perceptron_epoch(digits.X, digits.y, weights)
        return mean

    def judge(weights: Array) -> str:
        guess = (digits.X_test @ weights[:, :-1].T + weights[:, -1]).argmax(axis=1)
        return f"{np.mean(guess == digits.y_test):.1%} of new digits read"

    return Job("perceptron_epoch", work, judge)


def _map(digits: Split) -> Job:
    positions = np.indices((8, 8)).reshape(2, -1).T
    rates, radii = np.geomspace(0.6, 0.1, len(digits.X)), np.geomspace(3, 0.3, len(digits.X))

    def work(loops: Any) -> tuple[Array, Array]:
        units = loops.competitive_epoch(
            digits.X, digits.X[:64], positions=positions, learning_rate=rates, radius=radii
        )
        return units, loops.nearest(digits.X_test, units)[0]

    def judge(result: tuple[Array, Array]) -> str:
        units, winners = result
        unit_labels = digits.y[backend.nearest(units, digits.X)[0]]
        return f"{np.mean(unit_labels[winners] == digits.y_test):.1%} read by an 8x8 map"

    return Job("competitive_epoch, nearest", work, judge)


def _hebbian(digits: Split) -> Job:
    mean = digits.X.mean(axis=0)
    covariance = np.cov(digits.X.T)

    def work(loops: Any) -> Array:
        weights = np.random.default_rng(0).normal(0, 0.05, (8, 64)).astype(np.float32)
        for rate in np.geomspace(0.03, 0.002, 6):
            weights = loops.hebbian_epoch(digits.X, weights, learning_rate=rate, mean=mean)
        return weights

    def judge(weights: Array) -> str:
        axes = np.linalg.qr(weights.T)[0]
        share = np.trace(axes.T @ covariance @ axes) / np.linalg.eigvalsh(covariance)[-8:].sum()
        return f"{share:.1%} of PCA's variance, 8 axes"

    return Job("hebbian_epoch", work, judge)


def _svm(digits: Split) -> Job:
    signs, gamma = np.where(digits.y % 2, 1, -1), 0.2

    def judge(solution: Any) -> str:
        scores = (
            rbf_kernel(digits.X_test, digits.X, gamma) @ (solution.alpha * signs) + solution.bias
        )
        return f"{np.mean((scores > 0) == digits.y_test % 2):.1%} told odd from even"

    return Job(
        "solve_svm",
        lambda loops: loops.solve_svm(digits.X, signs, 10, kernel="rbf", gamma=gamma),
        judge,
    )


def _ngrams(sources: Split) -> Job:
    def judge(counts: Any) -> str:
        present = counts.toarray() > 0
        profiles = normalize(present * np.log(len(present) / present.sum(axis=0)))
        known, unknown = profiles[: len(sources.X)], profiles[len(sources.X) :]
        packages = [known[sources.y == label].mean(axis=0) for label in range(len(PACKAGES))]
        guess = backend.nearest(unknown, packages, metric="cosine")[0]
        return f"{np.mean(guess == sources.y_test):.1%} of files traced to their package"

    return Job(
        "count_ngrams", lambda loops: loops.count_ngrams(sources.X + sources.X_test)[0], judge
    )


def jobs() -> list[Job]:
    """Load the data, and return a job for each loop."""
    digits = _digits()
    return [_perceptron(digits), _map(digits), _hebbian(digits), _svm(digits), _ngrams(_sources())]


def _estimators() -> list[tuple[Any, Split, str]]:
    """Return an estimator of each family, its data, and what its accuracy means."""
    digits, read = _digits(), "of new digits read"
    scans = digits._replace(
        X=list(digits.X.reshape(-1, 8, 8)), X_test=list(digits.X_test.reshape(-1, 8, 8))
    )
    scanner = fastpr.GaussianHMM(8, topology="left-right", covars_prior=2, n_iter=5)
    return [
        (fastpr.Perceptron(), digits, read),
        (fastpr.SOMClassifier((16, 16), random_state=0), digits, read),
        (fastpr.LDA(), digits, read),
        (fastpr.NaiveBayes(var_smoothing=0.1), digits, read),
        (fastpr.AdaBoost(n_estimators=300), digits, read),
        (fastpr.SVC(C=10), digits, read),
        (fastpr.HMMClassifier(scanner), scans, "read as sequences of pixel rows"),
        (fastpr.AuthorshipAttributor(), _sources(), "of files traced to their package"),
    ]


def _accuracy(model: Any, data: Split) -> float:
    return model.fit(data.X, data.y).score(data.X_test, data.y_test)


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """Time several runs, so that the one which compiles does not count."""
    return min((_timed(work) for _ in range(4)), key=lambda run: run[0])


def _print_row(name: str, quality: str, duration: str, last: str = "") -> None:
    print(f"{name:<28}{quality:<40}{duration:>9}{last}", flush=True)


def run() -> None:
    """Print each loop's quality, time and speed-up, and each estimator's quality and time."""
    print(f"Handwritten digits, and Python's own {', '.join(PACKAGES)}.")
    print("Each line learns from one half. A first run also compiles, outside the timing.\n")
    _print_row("loop", "quality", "time", "  speed-up over the reference")
    for job in jobs():
        seconds, result = _best_time(partial(job.work, backend))
        speed_up = _timed(partial(job.work, reference))[0] / seconds
        _print_row(job.name, job.judge(result), f"{seconds * 1e3:.1f} ms", f"{speed_up:>8,.0f}x")
    print()
    _print_row("estimator", "quality", "time", "  (to fit and predict)")
    for model, data, meaning in _estimators():
        seconds, accuracy = _best_time(partial(_accuracy, model, data))
        _print_row(type(model).__name__, f"{accuracy:.1%} {meaning}", f"{seconds * 1e3:.1f} ms")
