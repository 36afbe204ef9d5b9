"""The experiment of Plakias and Stamatatos (ECAI 2008): python -m bench.authorship_table"""

import sys

import numpy as np

from fastpr import AuthorshipAttributor
from tests.datasets import has_data, load_texts

BALANCED = (50, 10, 5)
IMBALANCED = ((2, 10), (5, 10), (10, 20))
N_DRAWS = 10
# Each method's settings, and its published accuracy at the balanced sizes.
METHODS = {
    "SVM": ({"method": "svm"}, (80.8, 64.4, 48.2)),
    "STM vertical": ({"method": "stm", "layout": "vertical"}, (78.0, 68.0, 51.2)),
    "STM diagonal": ({"method": "stm", "layout": "diagonal"}, (75.6, 60.8, 47.6)),
    "STM Hilbert": ({"method": "stm", "layout": "hilbert"}, (76.6, 66.6, 46.0)),
    "STM unsorted": ({"method": "stm", "layout": "none"}, None),
    "Cosine Delta": ({"method": "delta"}, None),
    "Default": ({}, None),
}


def by_author(authors):
    return [np.flatnonzero(authors == author) for author in np.unique(authors)]


def first_texts(authors, count):
    return np.concatenate([own[:count] for own in by_author(authors)])


def drawn_texts(authors, min_texts, max_texts, seed):
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [
            rng.choice(own, rng.integers(min_texts, max_texts + 1), replace=False)
            for own in by_author(authors)
        ]
    )


def percent_right(settings, train, chosen, test):
    texts, authors = train
    model = AuthorshipAttributor(**settings).fit([texts[i] for i in chosen], authors[chosen])
    return 100 * model.score(*test)


def table():
    """Yield the lines of a Markdown table, with the published figures in brackets."""
    train, test = load_texts("c10/train"), load_texts("c10/test")
    sizes = [
        *map(str, BALANCED),
        *(f"{min_texts} to {max_texts}" for min_texts, max_texts in IMBALANCED),
    ]
    yield f"| Texts an author | {' | '.join(sizes)} |"
    yield "|---" * (len(sizes) + 1) + "|"
    for name, (settings, published) in METHODS.items():
        cells = []
        for column, count in enumerate(BALANCED):
            ours = percent_right(settings, train, first_texts(train[1], count), test)
            cells.append(f"{ours:.1f} ({published[column]})" if published else f"{ours:.1f}")
        for bounds in IMBALANCED:
            draws = (drawn_texts(train[1], *bounds, seed) for seed in range(N_DRAWS))
            results = [percent_right(settings, train, chosen, test) for chosen in draws]
            cells.append(f"{np.mean(results):.1f} ± {np.std(results, ddof=1):.1f}")
        yield f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    if not has_data():
        sys.exit("Set FASTPR_DATA to a folder that holds c10.")
    for line in table():
        print(line, flush=True)
