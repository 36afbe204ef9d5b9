"""Markov chains and hidden Markov models.

Estimators import these names, and no others.
"""

from .chain import (
    absorb_end_states,
    chain_scores,
    check_chain,
    check_distributions,
    check_steps,
    count_transitions,
    dirichlet_mode,
    fit_chain,
    floored_startprob,
    log_of,
    propagate,
    sample_chain,
    sample_outcomes,
    sequence_offsets,
)
from .covariance import CovarianceType, MeanUpdate
from .emissions import (
    STATE_WIDTHS,
    CategoricalEmissions,
    Emissions,
    check_n_states,
    labelled_statistics,
    symbol_counts,
    symbol_range,
)
from .forward_backward import refuse_impossible
from .gaussian import GaussianEmissions, gaussian_log_density
from .hmm import (
    HMMPosteriors,
    expected_moments,
    expected_symbol_counts,
    hmm_filter,
    hmm_posteriors,
    hmm_score,
    hmm_viterbi,
)
from .initialization import (
    FeatureStats,
    feature_stats,
    initial_emissionprob,
    initial_transmat,
    left_right_transmat,
    segment_states,
    spread_stretches,
    standardized_sample,
    start_from_clusters,
    symbol_shares,
)
from .stationary import stationary_distribution
from .symbol_starts import unlike_starts
from .trellis import Trellis
