"""The counts and scores of categorical columns."""

from typing import Any, NamedTuple

import numpy as np

from ..core.lists import add_up, as_lists
from ..core.moments import class_members


class CategoryCounts(NamedTuple):
    """The fields of `fastpr.backend.CategoryCounts`."""

    categories: list[list[Any]]
    counts: list[Any]


def count_categories(
    X: Any, y: Any = None, sample_weight: Any = None, *, n_classes: int | None = None
) -> CategoryCounts:
    """Find N_iv, the weight of the rows of class i that have the value v, in each column.

    Examples
    --------
    >>> from fastpr.reference import count_categories
    >>> count_categories([["x"], ["y"], ["y"]], [0, 0, 1]).counts[0].tolist()
    [[1.0, 0.0], [1.0, 1.0]]
    """
    rows = np.asarray(X, dtype=object)
    classes = class_members(y, sample_weight, len(rows), n_classes)
    result = CategoryCounts([], [])
    for column in rows.T.tolist():
        counts: dict[Any, list[float]] = {}
        for i, members in enumerate(classes):
            for row, weight in members:
                v = column[row]
                if v is not None and v == v:
                    counts.setdefault(v, [0.0] * len(classes))[i] += weight
        values = sorted(v for v in counts if not isinstance(v, str))
        values += sorted(v for v in counts if isinstance(v, str))
        result.categories.append(values)
        result.counts.append(np.array([counts[v] for v in values]).reshape(-1, len(classes)))
    return result


def category_scores(X: Any, categories: Any, tables: Any) -> Any:
    """Add up, for each class, the table entries of a row's values.

    Examples
    --------
    >>> from fastpr.reference import category_scores
    >>> category_scores([["x", 7]], [["x"], [7]], [[[1.0, 2.0]], [[10.0, 20.0]]])
    array([[11., 22.]])
    """
    n_classes = np.shape(tables[0])[1]
    scores = []
    for row in np.asarray(X, dtype=object).tolist():
        found = [
            as_lists(table)[list(values).index(v)]
            for v, values, table in zip(row, categories, tables, strict=True)
            if v in values
        ]
        scores.append([add_up(entry[i] for entry in found) for i in range(n_classes)])
    return np.array(scores).reshape(-1, n_classes)
