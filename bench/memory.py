"""Peak allocations on large inputs: ``python -m bench.memory``. It writes a 4 GB temporary file."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import fastpr

FILE_BYTES = 4 * 2**30


def report(name, job, input_bytes):
    tracemalloc.start()
    start = time.perf_counter()
    job()
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"| {name} | {input_bytes / 1e6:,.0f} MB | {peak / 1e6:.0f} MB | {seconds:.1f} s |",
        flush=True,
    )


def large_map():
    X = np.random.default_rng(0).random((10_000_000, 16), np.float32)
    for algorithm in ("batch", "online"):
        som = fastpr.SOM((30, 30), algorithm=algorithm, n_epochs=1)

        def job(rows=X, som=som):
            return som.fit(rows).predict(rows), som.score(rows), som.topographic_error(rows)

        job(X[:5000])
        report(f"`SOM` 30×30 {algorithm}: fit, map and score 10M×16", job, X.nbytes)


def mapped_file(path, dtype, n_features):
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=2**18, dtype=np.int8)
    rows = rng.integers(100, size=(len(labels), n_features)) + 10 * labels[:, None]
    rows = rows.astype(dtype)
    with path.open("wb") as file:
        for _ in range(FILE_BYTES // rows.nbytes):
            rows.tofile(file)
    X = np.memmap(path, dtype, "r").reshape(-1, n_features)
    return X, np.resize(labels, len(X))


def memory_maps(dtype, n_features):
    with tempfile.TemporaryDirectory() as folder:
        X, y = mapped_file(Path(folder) / "rows", dtype, n_features)
        for model in (
            fastpr.KMeans(16, max_iter=2, random_state=0),
            fastpr.SOM((6, 6), n_epochs=2),
            fastpr.PCA(4),
            fastpr.LDA(),
            fastpr.NaiveBayes(),
            fastpr.MinimumDistanceClassifier(),
        ):
            model.fit(X[:5000], y[:5000])
            name = f"`{type(model).__name__}` on a {dtype} memory map, {n_features} features"
            report(name, lambda model=model: model.fit(X, y), X.nbytes)


if __name__ == "__main__":
    print("| Job | Input | Peak allocations | Time |\n|---|---|---|---|")
    large_map()
    memory_maps("float32", 16)
    memory_maps("uint8", 64)
