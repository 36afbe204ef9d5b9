"""The decision of naive Bayes."""

from ..compiler.jit import Array, jit


@jit
def best_classes(scores: Array, best: Array) -> None:
    """Set `best` (n_rows,) to the first highest column of `scores` (n_rows, n_classes)."""
    for row in range(len(scores)):
        winner, top = 0, scores[row, 0]
        for column in range(1, scores.shape[1]):
            winner += (column - winner) * (scores[row, column] > top)
            top = max(top, scores[row, column])
        best[row] = winner
