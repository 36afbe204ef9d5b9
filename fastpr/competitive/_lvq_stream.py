"""When LVQ is fitted again along a stream, and on which rows."""

from typing import Any

import numpy as np

from ..backend.competitive import Summary
from ..backend.core import Array, Chunks, readonly

# A stream has so many micro-clusters for each class, or so many in all if that is more.
MICRO_CLUSTERS_PER_CLASS, MIN_LVQ_MICRO_CLUSTERS = 128, 1024
# It is fitted again on at most so many rows, or so many a prototype, or as many as the batch has.
REFIT_ROWS, REFIT_ROWS_PER_PROTOTYPE = 6000, 200
# That is due when the rows have grown by this share.
LVQ_ROW_GROWTH = 1 / 2
# The share of errors that a stream's model is taken to make at least, so that not each is news.
MIN_ERROR_RATE = 0.02
# It is expected to err so many times as often on fresh rows as on those that trained it.
FRESH_ERROR_FACTOR = 1.25


def empty_summary(n_classes: int, n_features: int) -> Summary:
    """Return the summary before a stream's first batch."""
    most = max(MICRO_CLUSTERS_PER_CLASS, MIN_LVQ_MICRO_CLUSTERS // n_classes)
    return Summary.empty(n_classes, n_features, scatter=True).with_room(2, most)


def follow_stream(model: Any, summary: Summary, X: Array, labels: Array) -> Summary:
    """Return the summary with another batch, having fitted the model again if that was due."""
    n_seen = int(summary.n_rows.sum()) + len(X)
    rng = np.random.default_rng([model._seed, n_seen, 2])
    is_known = summary.clusters.weights[labels, 0].all()
    errors = model._classify(X) != labels if is_known else np.zeros(len(X))
    grown = summary.add(Chunks(X), np.ones(len(X)), errors, rng, labels=labels)
    if is_known and not grown.is_due(LVQ_ROW_GROWTH):
        return grown
    n_rows = max(REFIT_ROWS, REFIT_ROWS_PER_PROTOTYPE * len(model.prototypes_), len(X))
    share = min(n_rows / n_seen, 1)
    drawn, classes = summary.draw(share, rng)
    # No class may drop out of the batch.
    kept = rng.permutation(len(X))[: round(share * len(X))]
    kept = np.union1d(kept, np.unique(labels, return_index=True)[1])
    X, labels = readonly(np.vstack([drawn, X[kept]])), np.append(classes, labels[kept])
    model._restart(X, labels, len(X))
    model._train(X, labels, model.n_epochs, whole=False)
    rate = FRESH_ERROR_FACTOR * np.mean(model._classify(X) != labels)
    return grown.refitted(n_seen * max(rate, MIN_ERROR_RATE))
