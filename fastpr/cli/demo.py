"""``fastpr demo``: the inner loops at work on real data, beside their references.

Each job is written once, against a module that is either `backend` or `reference`.
"""

import sysconfig
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize

from .. import backend, reference
from ..backend._checks import Array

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


def _timed(job: Job, loops: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = job.work(loops)
    return time.perf_counter() - start, result


def run() -> None:
    """Print each loop's quality, its time, and its speed-up over the reference."""
    print(f"Handwritten digits, and Python's own {', '.join(PACKAGES)}.")
    print("Each loop learns from one half. A first run also compiles it, outside the timing.\n")
    print(f"{'loop':<28}{'quality':<40}{'time':>9}{'speed-up over the reference':>29}", flush=True)
    for job in jobs():
        job.work(backend)
        reference_seconds, _ = _timed(job, reference)
        seconds, result = min((_timed(job, backend) for _ in range(3)), key=lambda run: run[0])
        speed_up = f"{reference_seconds / seconds:,.0f}x"
        print(
            f"{job.name:<28}{job.judge(result):<40}{seconds * 1e3:>6.1f} ms{speed_up:>9}",
            flush=True,
        )
