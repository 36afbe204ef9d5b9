"""A direct proof that no weights separate the rows by a given margin.

Weights of length 1 with margin γ score every possible correction at least γ, and so
every weighted mean of corrections too. One such mean that is shorter than γ rules them out.
"""

from typing import Any

import numpy as np

from ..backend.core import BLOCK_VALUES, Array, dense_rows, linear_scores, map_blocks, serial_blas
from ..backend.linear import shortest_mean
from ._training import Scaling

# A proof may need a correction for each weight, and its cost grows with the cube of that.
MAX_WEIGHTS = 512
MAX_ROUNDS = 8
# Corrections that each round adds, for each weight.
NEW_SHARE = 2
# A proof from fewer corrections shows that the rows span few dimensions. There the rule
# often happens on a far thinner margin, so the proof must rule that out too.
MANY_CORRECTIONS = 24


@np.errstate(all="ignore")
def lacks_margin(
    X: Any, labels: Array, rows: Array, scaling: Scaling, weights: Array, margin: float
) -> bool:
    """Search for a proof, starting from the rows that `weights` find hardest."""
    if weights.size > MAX_WEIGHTS:
        return False

    n_new = min(NEW_SHARE * weights.size, len(rows))
    block_rows, held = BLOCK_VALUES // 8 // sum(weights.shape), np.empty((0, weights.size))

    def judge(chosen: Array) -> tuple[Array, Array]:
        """Return the sign with which each row would correct each vector, and the row's lead."""
        scores, own = linear_scores(X[chosen], *folded), labels[chosen, None]
        if len(weights) == 1:
            signs = 2.0 * own - 1
        else:
            classes = np.arange(len(weights))
            rivals = np.where(classes == own, -np.inf, scores).argmax(axis=1, keepdims=True)
            signs = 1.0 * (classes == own) - (classes == rivals)
        return signs, np.einsum("ik,ik->i", signs, scores)

    with serial_blas():
        for _ in range(MAX_ROUNDS):
            folded = scaling.fold(weights)
            leads = map_blocks(lambda block: judge(rows[block])[1], len(rows), block_rows)
            if leads.min() >= margin * np.linalg.norm(weights):
                break
            hardest, z = (
                rows[leads.argpartition(n_new - 1)[:n_new]],
                np.ones((n_new, X.shape[1] + 1)),
            )
            z[:, :-1] = (dense_rows(X, hardest) - scaling.offset) * scaling.scale
            corrections = judge(hardest)[0][:, :, None] * z[:, None]
            pool = np.concatenate([held, corrections.reshape(n_new, -1)])
            shares = shortest_mean(pool)
            held, weights = pool[shares > 0], (shares @ pool).reshape(weights.shape)
            length = np.linalg.norm(weights)
            if length < margin * min(1, len(held) / MANY_CORRECTIONS) ** 2:
                return True
            if not np.isfinite(length):
                break
    return False
