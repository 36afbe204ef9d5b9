"""The known texts: cleaned, without copies, and cut into chunks of one length."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ..backend.core import Array
from ..backend.text import Overlap, find_overlaps
from ..core._labels import encode_labels
from ._cleaning import check_documents, fold_typography, strip_boilerplate
from ._words import cut, spread

# "svm" and "stm" hold 20 kB for each text, twice.
MAX_KNOWN_TEXTS = 50_000
# The shares of a text, found in another, that make it part of the same work, a near-copy, and
# the same text. Reports of one event by two journalists can be near-copies.
SAME_WORK, NEAR_COPY, SAME_TEXT = 0.25, 0.7, 0.95
# In characters. Two people may well both write "Thank you".
MIN_COPY_LENGTH = 100
# In characters: about 40, 600 and 2,000 words of English.
MIN_CHUNK_LENGTH, SHORT_CHUNK_LENGTH, MAX_CHUNK_LENGTH = 200, 3_500, 11_000
FEW_CHUNKS, USUAL_CHUNKS, MAX_AUTHOR_CHUNKS, MAX_CHUNKS = 6, 40, 60, 4_000
# The share of a chunk's length at which a work is one by itself.
MIN_FILL = 0.6
SHORT_ROWS, CALIBRATION_FOLDS = 4, 4
# The fold of an author who cannot be held out.
NO_FOLD = -1

Row = tuple[str, int, int]  # a chunk, its author and its fold


class TextChunks(NamedTuple):
    """Stretches of each author's writing, none of which lies in two folds."""

    texts: list[str]
    labels: Array
    folds: Array
    length: int

    @property
    def sizes(self) -> Array:
        """How much of a whole chunk each one is."""
        return np.minimum(np.array(list(map(len, self.texts))) / self.length, 1)

    @property
    def weights(self) -> Array:
        """Weights by size, which add up to 1 for each author."""
        return self.sizes / np.bincount(self.labels, self.sizes)[self.labels]


class KnownTexts(NamedTuple):
    """Cleaned texts, the number of each one's author, and that of its work."""

    texts: list[str]
    labels: Array
    works: Array

    def select(self, rows: Array) -> "KnownTexts":
        """Return the texts at some positions."""
        return KnownTexts([self.texts[i] for i in rows], self.labels[rows], self.works[rows])

    def by_author(self) -> list[Array]:
        """Return the positions of each author's texts."""
        return np.split(np.argsort(self.labels, kind="stable"), np.bincount(self.labels).cumsum())[
            :-1
        ]

    def folds(self, n_folds: Any) -> Array:
        """Deal each author's works, in runs, into at most so many folds: one number, or one each.

        Neighbouring works tend to share topics, so shuffled folds would flatter a method.
        """
        folds, authors = np.empty(len(self.texts), int), self.by_author()
        for own, limit in zip(authors, np.broadcast_to(n_folds, len(authors)), strict=True):
            works, ranks = np.unique(self.works[own], return_inverse=True)
            count = min(limit, len(works))
            folds[own] = ranks * count // len(works) if count > 1 else NO_FOLD
        return folds

    def chunks(self) -> TextChunks:
        """Join and cut the texts into chunks of one length, since that of a row would tell."""
        totals = np.bincount(self.labels, list(map(len, self.texts)))
        limit = min(MAX_AUTHOR_CHUNKS, MAX_CHUNKS // len(totals))
        length = _chunk_length(int(np.median(totals)), limit)
        folds = self.folds(np.minimum(np.round(totals / length), min(CALIBRATION_FOLDS, limit)))
        rows = []
        for label, own in enumerate(self.by_author()):
            works: dict[int, dict[int, list[str]]] = {}
            for i in own:
                works.setdefault(folds[i], {}).setdefault(self.works[i], []).append(self.texts[i])
            parts = {fold: _pack(map(" ".join, works[fold].values()), length) for fold in works}
            # A short fold leaves the chunks that it cannot fill to the longer ones.
            room = limit
            for done, fold in enumerate(sorted(parts, key=lambda fold: len(parts[fold]))):
                kept = spread(len(parts[fold]), room // (len(parts) - done))
                rows += [(parts[fold][i], label, fold) for i in kept]
                room -= len(kept)
        texts, labels, chunk_folds = zip(*_match_short(rows, length), strict=True)
        return TextChunks(list(texts), np.array(labels), np.array(chunk_folds), length)


def _chunk_length(usual_total: int, limit: int) -> int:
    """Return a length that gives the usual author enough chunks to show how they vary."""
    length = min(max(usual_total // min(USUAL_CHUNKS, limit), SHORT_CHUNK_LENGTH), MAX_CHUNK_LENGTH)
    return min(length, max(usual_total // min(FEW_CHUNKS, limit), MIN_CHUNK_LENGTH), usual_total)


def _match_short(rows: list[Row], length: int) -> list[Row]:
    """If some authors have only a short row, split some off the others, or shortness would tell."""
    short = [
        len(text) for text, _, fold in rows if len(text) < MIN_FILL * length and fold == NO_FOLD
    ]
    if not short or len(rows) > MAX_CHUNKS // 2:
        return rows
    matched, size, n_split = [], int(np.median(short)), collections.Counter[int]()
    for text, label, fold in rows:
        is_split = (
            len(text) >= MIN_FILL * length
            and len(text) > 1.5 * size
            and n_split[label] < SHORT_ROWS
        )
        n_split[label] += is_split
        matched += [
            (part, label, fold) for part in ([text[:size], text[size:]] if is_split else [text])
        ]
    return matched


def _pack(works: Iterable[str], length: int) -> list[str]:
    """Return chunks that keep works apart, but for those that are too short to stand alone."""
    runs = [""]
    for work in works:
        if len(runs[-1]) >= MIN_FILL * length:
            runs.append("")
        runs[-1] = f"{runs[-1]} {work}" if runs[-1] else work
    if len(runs[-1]) < MIN_FILL * length:
        runs[-2:] = [" ".join(runs[-2:])]
    return [chunk for run in runs for chunk in cut(run, length)]


def summarise(items: Sequence[str], n_shown: int = 3) -> str:
    """Return the first few items, and how many more there are."""
    more = f" and {len(items) - n_shown:,} more" if len(items) > n_shown else ""
    return ", ".join(items[:n_shown]) + more


def clean_all(texts: Sequence[str], names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the cleaned texts, and a note if any had boilerplate."""
    cleaned, stripped = [], []
    for text, name in zip(texts, names, strict=True):
        body = strip_boilerplate(text)
        stripped += [name] * (len(body) < len(text))
        cleaned.append(fold_typography(body))
        if not cleaned[-1]:
            raise ValueError(f"{name} is empty but for boilerplate or markup")
    note = f"Project Gutenberg's header and licence were dropped from {summarise(stripped)}."
    return cleaned, [note] * bool(stripped)


def find_copies(texts: Sequence[str]) -> list[Overlap]:
    """Return the texts of which much is found in a longer one, or in an earlier one as long."""
    return find_overlaps(texts, SAME_WORK)


def check_known(texts: Any, authors: Any, groups: Any) -> tuple[KnownTexts, Array]:
    """Return the arguments of a fit as they are, and the sorted authors."""
    texts = check_documents("texts", texts)
    if not 0 < len(texts) <= MAX_KNOWN_TEXTS:
        raise ValueError(f"texts must hold 2 to {MAX_KNOWN_TEXTS:,} texts, not {len(texts):,}")
    classes, labels = encode_labels(authors, len(texts))
    if len(classes) < 2:
        raise ValueError(f"attribution needs at least 2 authors, but got only {classes}")
    try:
        works = np.arange(len(texts)) if groups is None else encode_labels(groups, len(texts))[1]
    except ValueError as error:
        raise ValueError(f"groups must name each text's work: {error}") from None
    return KnownTexts(texts, labels, works), classes


def screen(
    texts: Sequence[str], labels: Array, groups: Sequence[Any], names: Sequence[str]
) -> tuple[KnownTexts, list[str]]:
    """Return the texts cleaned and without copies, and notes on what was done."""
    texts, notes = clean_all(texts, names)
    works, firsts = DisjointSet(range(len(texts))), dict[Any, int]()
    for position, work in enumerate(zip(labels.tolist(), groups, strict=True)):
        works.merge(firsts.setdefault(work, position), position)
    copies, shared = {}, []
    for copy, original, share, share_of_original in find_copies(texts):
        if labels[copy] == labels[original]:
            works.merge(original, copy)
            if share >= NEAR_COPY:
                copies[copy] = f"{names[copy]} (of {names[original]})"
        elif len(texts[copy]) >= MIN_COPY_LENGTH and share >= NEAR_COPY:
            pair = f"{names[original]} and {names[copy]}"
            if min(share, share_of_original) >= SAME_TEXT:
                raise ValueError(f"{pair} are the same text, under two authors")
            shared.append(pair)
    if copies:
        notes.append(
            f"Copies and near-copies count once. Left out: {summarise([*copies.values()])}."
        )
    if shared:
        notes.append(f"Texts of different authors have much in common: {summarise(shared)}.")
    # Numbered by their first texts, works keep their order.
    firsts = {}
    numbers = np.array([firsts.setdefault(works[i], i) for i in range(len(texts))])
    kept = np.setdiff1d(np.arange(len(texts)), list(copies))
    return KnownTexts(texts, labels, numbers).select(kept), notes


def note_single_works(known: KnownTexts, authors: Sequence[Any]) -> list[str]:
    """Return a note on the authors who have only one work, if there are any."""
    single = [str(authors[k]) for k in np.unique(known.labels[known.folds(2) == NO_FOLD])]
    note = (
        f"Only one work is known by {summarise(single, 10)}. Its subject cannot be told from "
        "its author's style, and no accuracy can be measured for that author."
    )
    return [note] * bool(single)
