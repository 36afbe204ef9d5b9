"""A perceptron pass taken one row at a time, for people to read."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import Array, dense_rows, linear_scores
from ..backend.linear import PerceptronTrainer

# About a gigabyte, counting each step's Python objects as so many values.
MAX_TRACE_VALUES, TRACE_STEP_OVERHEAD = 100_000_000, 100


class TraceStep(NamedTuple):
    """One row as the perceptron met it."""

    epoch: int
    row: int
    weights: Array
    x: Array
    score: float | Array
    label: Any
    corrected: bool


def trace_epoch(
    trace: list[TraceStep], trainer: PerceptronTrainer, classes: Array, weights: Array, order: Array
) -> None:
    """Append to `trace` the steps of the epoch that starts from `weights`."""
    max_steps = MAX_TRACE_VALUES // (weights.size + trainer.X.shape[1] + TRACE_STEP_OVERHEAD)
    if len(trace) + len(order) > max_steps:
        raise ValueError(
            f"trace=True holds at most {max_steps:,} steps of this size; "
            "use fewer rows or a lower max_iter"
        )
    epoch = trace[-1].epoch + 1 if trace else 0
    for row in order.tolist():
        x, label = dense_rows(trainer.X, [row]), classes[trainer.y[row]]
        scores = linear_scores(x, weights[:, :-1], weights[:, -1])[0]
        after, errors, _ = trainer.epoch(weights, np.array([row]))
        shown, score = (weights[0], float(scores[0])) if len(weights) == 1 else (weights, scores)
        trace.append(TraceStep(epoch, row, shown, x[0], score, label, errors > 0))
        if trainer.online and errors:
            weights = after
