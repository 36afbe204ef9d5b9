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
    floored_shares,
    floored_startprob,
    log_of,
    normalized,
    propagate,
    sample_chain,
    sample_outcomes,
    sequence_offsets,
)
from .counts import (
    CountStats,
    MultinomialEmissions,
    PoissonEmissions,
    by_state,
    check_lambdas,
    count_stats,
    labelled_counts,
    poisson_rates,
)
from .covariance import KEPT_AXES, CovarianceType, MeanUpdate
from .emissions import (
    MAX_HIDDEN_STATES,
    STATE_WIDTHS,
    CategoricalEmissions,
    Emissions,
    check_n_states,
    labelled_score,
    labelled_statistics,
    symbol_counts,
    symbol_range,
)
from .forward_backward import refuse_impossible
from .gaps import advance, fit_gaps, gap_scores
from .gaussian import GaussianEmissions, gaussian_log_density
from .hmm import (
    HMMPosteriors,
    expected_counts,
    expected_mixture_moments,
    expected_moments,
    expected_symbol_counts,
    hmm_filter,
    hmm_posteriors,
    hmm_score,
    hmm_viterbi,
)
from .initialization import (
    CLUSTERED_ROWS,
    FeatureStats,
    feature_stats,
    guessed_transmat,
    initial_emissionprob,
    initial_transmat,
    left_right_transmat,
    segment_states,
    spread_stretches,
    standardized,
    standardized_sample,
    start_from_clusters,
    symbol_shares,
)
from .mixture import MixtureEmissions, flat_prior, mixture_covariances, mixture_moments
from .stationary import stationary_distribution
from .symbol_starts import unlike_starts
from .trellis import Trellis
