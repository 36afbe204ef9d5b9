"""The corpora of authorship, as (known texts, their authors, questioned texts, theirs)."""

import functools
import json
import zipfile

import numpy as np

from tests.datasets import data_path, load_texts


@functools.cache
def novels(language):
    """Return each author's three novels, in order of name."""
    found = {}
    with zipfile.ZipFile(data_path(f"novels-{language}.zip")) as archive:
        for name in sorted(archive.namelist()):
            found.setdefault(name.split("_")[0], []).append(archive.read(name).decode("utf-8-sig"))
    return found


def excerpts(novel, n_words):
    """Return ten, evenly spaced between 5% and 95% of a novel."""
    words = novel.split()
    starts = np.linspace(0.05 * len(words), 0.95 * len(words) - n_words, 10).astype(int)
    return [" ".join(words[start : start + n_words]) for start in starts]


def unzip(pairs):
    texts, authors = zip(*pairs, strict=True)
    return list(texts), np.array(authors)


def known_novels(books, fold):
    return unzip((own[k], author) for author, own in books.items() for k in range(3) if k != fold)


def questioned(books, fold, n_words=None):
    """Return every author's held-out novel, whole or in excerpts."""
    return unzip(
        (text, author)
        for author, own in books.items()
        for text in (excerpts(own[fold], n_words) if n_words else [own[fold]])
    )


def pan(number):
    """Return one of PAN 2019's 20 problems. An outsider's name is <UNK>."""
    folder = f"problem{number:05}"
    with zipfile.ZipFile(data_path("pan19.zip")) as archive:
        known = unzip(
            (archive.read(name).decode(), name.split("/")[1])
            for name in sorted(archive.namelist())
            if name.startswith(f"{folder}/candidate") and name.endswith(".txt")
        )
        return known + unzip(
            (archive.read(f"{folder}/unknown/{row['unknown-text']}").decode(), row["true-author"])
            for row in json.loads(archive.read(f"{folder}/ground-truth.json"))["ground_truth"]
        )


def c10_folds():
    """Yield three folds of c10's training texts, each a run of every author's files."""
    texts, authors = load_texts("c10/train")
    texts, folds = np.array(texts, object), np.arange(500) % 50 * 3 // 50
    for held in (folds == fold for fold in range(3)):
        yield texts[~held], authors[~held], texts[held], authors[held]


def federalist():
    disputed = [
        path.read_text("utf-8") for path in sorted(data_path("federalist/disputed").iterdir())
    ]
    return *load_texts("federalist/known"), disputed, np.array(["Madison"] * len(disputed))
