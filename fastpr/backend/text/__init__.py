"""N-grams, and the numerical methods of authorship.

Estimators import these names, and no others.
"""

from .analyzer import Analyzer, check_texts, make_analyzer, plain_items, to_nfc
from .calibration import EXCERPT_DIVISORS, Calibration, HeldOut, fit_calibration
from .csr import COUNT_TYPES, check_count_type
from .delta import Distance, branches, delta, delta_terms, fit_z_scores, ward_tree
from .ngrams import count_frequencies, count_ngrams, vectorize
from .ridge import inner_products, ridge_duals, row_weights
from .shingles import Overlap, find_overlaps
from .vocabulary import FixedVocabulary, FrequencyLimits, NgramCounts, check_vocabulary
from .weighting import fit_scaling, mean_shares, root_rows, scaled_rows, standardize
