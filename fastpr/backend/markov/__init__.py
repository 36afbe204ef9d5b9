"""Markov chains and hidden Markov models.

Estimators import these names, and no others.
"""

from .chain import (
    check_chain,
    check_distributions,
    count_moves,
    draw_outcomes,
    draw_walk,
    log_of,
    normalized,
    score_walks,
    sequence_edges,
)
from .emissions import MAX_STATES, STATE_WIDTHS, Emissions, SymbolEmissions, symbol_range
from .gaussian import GaussianEmissions, cholesky_factors, gaussian_log_density, serial_lapack
from .hmm import HMMPosteriors, hmm_filter, hmm_posteriors, hmm_score, hmm_viterbi
from .trellis import Trellis, labelled_statistics, refuse_impossible
