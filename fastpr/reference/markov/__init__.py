"""Markov chains and hidden Markov models."""

from .chain import chain_scores, count_transitions, sample_chain, sample_outcomes
from .emissions import (
    expected_counts,
    expected_mixture_moments,
    expected_moments,
    expected_symbol_counts,
    gaussian_log_density,
)
from .hmm import hmm_filter, hmm_posteriors, hmm_score, hmm_viterbi
