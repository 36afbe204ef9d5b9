"""When LVQ is fitted again along a stream, and on which rows."""

from typing import Any

import numpy as np

from ..backend.competitive import Summary, filled_from_nearest, known_medians
from ..backend.core import Array, Chunks, all_finite, readonly
from ._lvq_rows import Batch, class_scales, visits_per_row
from ._lvq_training import restart, train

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


def follow_stream(model: Any, summary: Summary, batch: Batch) -> Summary:
    """Return the summary with another batch, having fitted the model again if that was due."""
    X, labels, weights, has_missing = batch
    weights = np.ones(len(X)) if weights is None else weights
    n_seen, scales = int(summary.n_rows.sum()) + len(X), class_scales(model)
    rng = np.random.default_rng([model._seed, n_seen, 2])
    is_known = summary.clusters.weights[labels, 0].all()
    errors = (model._classify(X) != labels) * scales[labels] if is_known else np.zeros(len(X))
    rows = _completed(X, labels, summary) if has_missing else X
    grown = summary.add(Chunks(rows), weights, errors, rng, labels=labels)
    if not all_finite(scatter := grown.clusters.scatter):
        grown = grown._replace(clusters=grown.clusters._replace(scatter=np.nan_to_num(scatter)))
    if is_known and not grown.is_due(LVQ_ROW_GROWTH):
        return grown
    n_prototypes = len(getattr(model, "prototypes_", ()))
    share = min(max(REFIT_ROWS, REFIT_ROWS_PER_PROTOTYPE * n_prototypes, len(X)) / n_seen, 1)
    class_shares: Any = share * scales[:, None]
    drawn, classes = summary.draw(class_shares, rng)
    visits = visits_per_row(model, batch)
    if visits is None:
        # No class may drop out of the batch.
        kept = rng.permutation(len(X))[: round(share * len(X))]
        kept = np.union1d(kept, np.unique(labels, return_index=True)[1])
        X, labels = X[kept], labels[kept]
    else:
        visits = np.append(np.ones(len(drawn)), share * scales[labels] * weights)
    X, labels = readonly(np.vstack([drawn, X])), np.append(classes, labels)
    table = restart(model, Batch(X, labels, visits, not all_finite(X)), len(X))
    train(model, table, model.n_epochs, whole=False)
    rate = FRESH_ERROR_FACTOR * np.average(model._classify(table.X) != labels, weights=visits)
    return grown.refitted(n_seen * max(rate, MIN_ERROR_RATE))


def _completed(X: Array, labels: Array, summary: Summary) -> Array:
    """Fill the gaps from what is nearest in each row's class, since a variance needs values."""
    X, (means, _, weights, *_) = X.astype(float), summary.clusters
    gappy = np.isnan(X).any(axis=1)
    for label in np.unique(labels[gappy]):
        members = labels == label
        donors = means[label, weights[label] > 0]
        donors = np.vstack([donors, X[members][: means.shape[1] - len(donors)]])
        donors = np.where(np.isnan(donors), known_medians(np.vstack([donors, X[members]])), donors)
        X[members & gappy] = filled_from_nearest(X[members & gappy], donors)
    return X
