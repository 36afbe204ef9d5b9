"""Markov chains and hidden Markov models."""

from .hmm import gaussian_log_density, hmm_filter, hmm_posteriors, hmm_score, hmm_viterbi
