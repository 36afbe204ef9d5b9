"""A perceptron pass taken one row at a time, for people to read."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array, dense_rows, linear_scores, readonly
from ..backend.linear import PerceptronTrainer

# About a gigabyte, counting each step's Python objects as 100 numbers.
MAX_NUMBERS = 100_000_000


class TraceStep(NamedTuple):
    """One row as the perceptron met it."""

    epoch: int
    row: int
    weights: Array
    x: Array
    score: float | Array
    label: Any
    corrected: bool


def trace_pass(
    trace: list[TraceStep],
    trainer: PerceptronTrainer,
    X: Any,
    labels: Array,
    weights: Array,
    order: Array,
    learning_rate: float,
    online: bool,
) -> None:
    """Append to `trace` the steps of the pass that starts from `weights`."""
    most_steps = MAX_NUMBERS // (weights.size + X.shape[1] + 100)
    if len(trace) + len(order) > most_steps:
        raise ValueError(
            f"trace=True holds at most {most_steps:,} steps of this size; "
            "use fewer rows or a lower max_iter"
        )
    epoch = trace[-1].epoch + 1 if trace else 0
    binary = len(weights) == 1
    for row in order.tolist():
        x = dense_rows(X, [row])
        scores = linear_scores(x, weights[:, :-1], weights[:, -1])[0]
        after, errors, _ = trainer.epoch(weights, readonly(np.array([row])), learning_rate, True)
        shown, score = (weights[0], float(scores[0])) if binary else (weights, scores)
        trace.append(TraceStep(epoch, row, shown, x[0], score, labels[row], errors > 0))
        if online and errors:
            weights = after
