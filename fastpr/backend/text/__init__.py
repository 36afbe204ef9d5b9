"""N-grams.

Estimators import these names, and no others.
"""

from .analyzer import Analyzer, check_texts, make_analyzer, to_nfc, word_pattern
from .csr import check_count_type
from .ngrams import count_frequencies, count_ngrams, vectorize
from .vocabulary import FixedVocabulary, FrequencyLimits, NgramCounts, check_vocabulary
from .weighting import fit_pareto_scaling, scaled_rows, unit_rows
