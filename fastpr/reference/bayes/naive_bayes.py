"""The decision of naive Bayes."""

from typing import Any

import numpy as np

from ..core.lists import as_lists


def best_classes(scores: Any) -> Any:
    """Return the first class that scores highest in each row.

    Examples
    --------
    >>> from fastpr.reference.bayes import best_classes
    >>> best_classes([[1, 3, 3]])
    array([1])
    """
    return np.array([row.index(max(row)) for row in as_lists(scores)], np.intp)
