"""Accuracy and doubt of attribution: python -m bench.authorship_scores [PATTERN] [NAME=VALUE...]

Settings may be chosen on the rows marked "tuning", and on no others.
"""

import collections
import re
import sys
from functools import partial

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from fastpr import AuthorshipAttributor
from tests.datasets import has_data, load_texts

from .authorship_corpora import c10_folds, federalist, known_novels, novels, pan, questioned

COLUMNS = "Test | % right | Given at 90% or more | Of those, right | AUC | Named; misnamed; none"


def cells(runs, accuracy=None):
    """Return a row's cells, from each run's verdicts and true authors. An outsider's is None."""
    pairs = [pair for verdicts, authors in runs for pair in zip(verdicts, authors, strict=True)]
    inside = [(verdict, author) for verdict, author in pairs if author is not None]
    right = np.array([verdict.author == author for verdict, author in inside])
    row = [f"{100 * (right.mean() if accuracy is None else accuracy):.1f}", "", "", "", ""]
    if pairs[0][0].probability is None:
        return row
    sure = np.array([verdict.probability >= 0.9 for verdict, _ in inside])
    row[1:3] = f"{sure.mean():.0%}", f"{right[sure].mean():.1%}" if sure.any() else ""
    row[4] = outcomes(inside)
    if outside := [pair for pair in pairs if pair[1] is None]:
        areas = [
            roc_auc_score([a is not None for a in authors], [v.verification for v in verdicts])
            for verdicts, authors in runs
            if None in authors
        ]
        row[3:] = f"{np.mean(areas):.3f}", f"{row[4]} (outsiders: {outcomes(outside)})"
    return row


def outcomes(pairs):
    found = collections.Counter(
        verdict.author == author if verdict.status == "attributed" else verdict.status
        for verdict, author in pairs
    )
    return "; ".join(f"{found[key] / len(pairs):.0%}" for key in (True, False, "none of these"))


def run(model, texts, authors):
    return model.verdicts(texts), [
        author if author in model.classes_ else None for author in authors
    ]


def on_novels(language, stride, lengths, model):
    """With a stride of 2, every second novelist is an outsider."""
    books, runs = novels(language), collections.defaultdict(list)
    for fold in range(3):
        model.fit(*known_novels(dict([*books.items()][::stride]), fold))
        for length in lengths:
            runs[length].append(run(model, *questioned(books, fold, length)))
    for length, own in runs.items():
        yield f", {length:,} words" if length else ", whole", cells(own)


def on_pan(first, model):
    """Score by macro-F1. In the open set, a text goes to nobody below a verification of 1/4."""
    runs, closed, opened = [], [], []
    for number in range(first, 21, 2):
        known, authors, texts, truth = pan(number)
        runs.append(run(model.fit(known, authors), texts, truth))
        named, inside = np.array([verdict.author for verdict in runs[-1][0]]), truth != "<UNK>"
        score = partial(f1_score, labels=model.classes_, average="macro", zero_division=0)
        closed.append(score(truth[inside], named[inside]))
        if hasattr(model, "verify"):
            accepted = [verdict.verification >= 0.25 for verdict in runs[-1][0]]
            opened.append(score(truth, np.where(accepted, named, "<UNK>")))
    yield ", closed", cells(runs, np.mean(closed))
    if opened:
        yield ", open", [f"{100 * np.mean(opened):.1f}", "", "", "", ""]


def on_splits(splits, model):
    yield "", cells([run(model.fit(*split[:2]), *split[2:]) for split in splits()])


TESTS = {
    "French (tuning)": partial(on_novels, "fr", 1, (None, 2000, 500, 100)),
    "French with outsiders (tuning)": partial(on_novels, "fr", 2, (2000, 500)),
    "PAN 2019, odd problems (tuning)": partial(on_pan, 1),
    "c10, cross-validated (tuning)": partial(on_splits, c10_folds),
    "English": partial(on_novels, "en", 1, (None, 2000, 500, 100)),
    "English with outsiders": partial(on_novels, "en", 2, (2000, 500)),
    "PAN 2019, even problems": partial(on_pan, 2),
    "c10, test texts": partial(
        on_splits, lambda: [load_texts("c10/train") + load_texts("c10/test")]
    ),
    "Federalist": partial(on_splits, lambda: [federalist()]),
}


def main(pattern="", *settings):
    print(f"| {COLUMNS} |\n{'|---' * 6}|")
    pairs = (setting.split("=") for setting in settings)
    model = AuthorshipAttributor(
        **{name: int(value) if value.isdigit() else value for name, value in pairs}
    )
    for name, test in TESTS.items():
        if re.search(pattern, name):
            for detail, row in test(model):
                print(f"| {name}{detail} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    if not has_data():
        sys.exit("Set FASTPR_DATA to the folder of real data.")
    main(*sys.argv[1:])
