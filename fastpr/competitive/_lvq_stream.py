"""When LVQ is fitted again along a stream, and on which rows."""

from typing import Any

import numpy as np

from ..backend.competitive import Sketch, shuffled_rows
from ..backend.core import Array, readonly

# A stream's sketch has from and to so many micro-clusters for each class.
MICRO_CLUSTERS_PER_CLASS = 4, 48
# It is fitted again on at most so many rows, or so many a prototype, or as many as the batch has.
REFIT_ROWS, REFIT_ROWS_PER_PROTOTYPE = 6000, 200
# The share of errors that a stream's model is taken to make at least, so that not each is news.
MIN_ERROR_RATE = 0.02


def empty_sketch(n_classes: int, n_features: int) -> Sketch:
    """Return the sketch before a stream's first batch."""
    return Sketch.empty(n_classes, *MICRO_CLUSTERS_PER_CLASS, n_features, scatter=True)


def follow_stream(model: Any, sketch: Sketch, X: Array, labels: Array) -> Sketch:
    """Return the sketch with another batch, having fitted the model again if that was due."""
    order = shuffled_rows(len(X), model._seed, int(sketch.n_rows.sum()))
    sizes = np.bincount(labels, minlength=len(model.classes_))
    grown = sketch.add(X[order], np.ones(len(X)), labels[order], sizes)
    if sketch.n_rows[:, sizes > 0].any(axis=0).all():
        grown = grown.charge(int(np.count_nonzero(model._classify(X) != labels)))
        if not grown.is_due():
            return grown
    n_seen = int(grown.n_rows.sum())
    n_rows = max(REFIT_ROWS, REFIT_ROWS_PER_PROTOTYPE * len(model.prototypes_), len(X))
    share = min(n_rows / n_seen, 1)
    drawn, classes = sketch.draw(share, np.random.default_rng([model._seed, n_seen, 2]))
    # No class may drop out of the batch.
    kept = np.union1d(order[: round(share * len(X))], np.unique(labels, return_index=True)[1])
    X, labels = readonly(np.vstack([drawn, X[kept]])), np.append(classes, labels[kept])
    model._restart(X, labels, len(X))
    model._train(X, labels, model.n_epochs, whole=False)
    return grown.settle(n_seen * max(np.mean(model._classify(X) != labels), MIN_ERROR_RATE))
