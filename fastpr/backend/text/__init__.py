"""N-grams.

Estimators import these names, and no others.
"""

from .counts import Census, merge_censuses, take_census
from .ngrams import Analyzer, Batch, Lexicon, Prepare, Settings, check_texts, count_ngrams
