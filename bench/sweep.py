"""Every public method beside its peer, over sizes and kinds of input, worst ratio first.

    python -m bench.sweep [PATTERN] [--full] [--worst N]

PATTERN picks cells by their name, such as "KMeans.fit 150x2 float64". Rows and
features vary together; the kind of input and the thread count vary one at a time,
or with --full in every combination. Both sides use their own defaults, so they may iterate
for different lengths.
"""

import argparse
import contextlib
import functools
import itertools
import logging
import re
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

import fastpr

from .pairs import PAIRS

SECONDS_PER_CELL = 0.02
# The peers' idle threads spin for about this long, on the cores that we need.
PAUSE_SECONDS = 0.12
CONVERSIONS = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: (X * 10 + 128).clip(0, 255).astype(np.uint8),
    "Fortran": np.asfortranarray,
    "DataFrame": lambda X: pd.DataFrame(X).add_prefix("x"),
    "sparse": lambda X: sparse.csr_matrix(X * (X > 3)),
}


class Timing(NamedTuple):
    seconds: float
    n_iter: int

    def __str__(self):
        return f"{self.seconds * 1e3:.3g} ms" + f", {self.n_iter} iterations" * int(self.n_iter > 1)


@functools.lru_cache(2)
def classes(n_rows, n_features):
    """Four overlapping classes, with heavy tails and a spectrum that falls."""
    rng = np.random.default_rng(8)
    y = np.arange(n_rows) // 5 % 4
    X = rng.standard_t(8, (n_rows, n_features)) * np.geomspace(2, 0.5, n_features)
    X += rng.normal(0, 4 / n_features**0.4, (4, n_features))[y]
    return X, y


@functools.lru_cache(2)
def data(kind, n_rows, n_features, form):
    X, y = classes(n_rows, n_features)
    if kind == "symbols":
        return ((np.abs(X[:, :1]) * 7).astype(int) + np.arange(n_rows)[:, None]) % n_features, None
    if kind == "texts":
        return [" ".join(row) for row in X.round(1).astype(str).tolist()], y
    return CONVERSIONS[form](X), None if kind == "series" else y


def cells(pair, full):
    """Yield rows, features, form and threads."""
    forms = list(CONVERSIONS) if pair.kind in ("table", "series") else ["float64"]
    forms = [form for form in forms if form != "sparse" or pair.sparse]
    for n_features in (2, 30, 1000):
        usual = pair.usual if n_features < 1000 else max(pair.usual // 10, 200)
        for n_rows, form in itertools.product((1, 150, usual, 10 * usual), forms):
            if full or form == "float64" or (n_features == 30 and n_rows in (1, usual)):
                yield n_rows, n_features, form, None
            if full or (n_rows, n_features, form) == (usual, 30, "float64"):
                yield n_rows, n_features, form, 1


def best_time(call):
    """Return the best of at least two calls, unless one is very slow."""
    times = []
    while sum(times) < SECONDS_PER_CELL or (len(times) < 2 and sum(times) < 0.3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def time_methods(make, methods, pair, cell, warm):
    n_rows, n_features, form, _ = cell
    X, y = data(pair.kind, max(n_rows, 150), n_features, form)
    model, times = make(), {}
    whole = (X,) if y is None else (X, y)
    part = tuple(values[:n_rows] for values in whole)
    for method in ["fit", *(method for method in methods if method != "fit")]:
        target = model
        if method == "partial_fit":
            classes = {"classes": np.unique(y)} if hasattr(model, "classes_") else {}
            target = make().partial_fit(*whole, **classes)
        arguments = (
            whole if method == "fit" else part if method in ("partial_fit", "score") else part[:1]
        )
        call = functools.partial(getattr(target, method), *arguments)
        # A peer may refuse an input that we take; then there is nothing to compare.
        with contextlib.suppress(*(() if warm else (ValueError, AttributeError))):
            if warm or method not in methods:
                call()
            if method in methods:
                seconds = best_time(call)
                n_iter = getattr(model, "n_iter_", 1) if method.startswith("fit") else 1
                times[method] = seconds, max(np.max(n_iter), 1)
    return times


def chosen_cells(name, pair, pattern, full):
    """Yield each cell with the names of those of its methods that match the pattern."""
    for cell in cells(pair, full):
        n_rows, n_features, form, n_threads = cell
        label = f"{n_rows}x{n_features} {form}{' 1 thread' * bool(n_threads)}"
        names = {
            method: f"{name}.{method} {label}"
            for method in pair.methods.split()
            if n_rows > 1 or not method.startswith("fit")
        }
        if names := {method: text for method, text in names.items() if re.search(pattern, text)}:
            yield cell, names


def time_side(make, pair, chosen, warm):
    time.sleep(PAUSE_SECONDS)
    found = {}
    for cell, names in chosen:
        n_threads = cell[-1]
        limit = threadpool_limits(n_threads) if n_threads else contextlib.nullcontext()
        with fastpr.threads(n_threads), limit:
            times = time_methods(make, list(names), pair, cell, warm)
        found |= {names[method]: Timing(*timing) for method, timing in times.items()}
    return found


def sweep(pattern, full):
    for name, pair in PAIRS.items():
        if chosen := list(chosen_cells(name, pair, pattern, full)):
            ours = time_side(pair.ours, pair, chosen, warm=True)
            peer = time_side(pair.peer, pair, chosen, warm=False)
            yield from (
                (peer[cell].seconds / ours[cell].seconds, cell, ours[cell], peer[cell])
                for cell in peer
            )


def fast_growth(results):
    """Yield the cells whose cost grows over twelvefold with the rows, even per iteration."""
    costs = {
        cell: np.array([[side.seconds, side.seconds / side.n_iter] for side in sides])
        for _, cell, *sides in results
    }
    for cell, cost in costs.items():
        growth = (cost / costs.get(re.sub(r" (\d+)0x", r" \1x", cell), np.inf)).min(axis=1)
        if growth[0] > 12:
            yield cell, *growth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--full", action="store_true", help="try every combination")
    parser.add_argument("--worst", type=int, default=30, help="how many cells to list")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    results = sorted(sweep(options.pattern, options.full))
    print("| Cell | fastpr | Peer | Ratio |\n|---|---|---|---|")
    for ratio, cell, ours, peer in results[: options.worst]:
        print(f"| {cell} | {ours} | {peer} | {ratio:.2f}× |")
    for name, ours, peer in fast_growth(results):
        print(f"{name} takes {ours:.0f} times as long on ten times the rows; its peer {peer:.0f}")
    ratios = np.array([result[0] for result in results])
    n_slower = (ratios < 1).sum()
    print(f"\n{len(ratios)} cells; median {np.median(ratios):.1f}×; {n_slower} below 1×")


if __name__ == "__main__":
    main()
