"""``fastpr explore``: how the texts of a corpus group by style."""

import collections
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from . import InputError, printable
from ._corpus import Document, Finder, read_text, to_nfc
from ._output import (
    announce,
    check_outputs,
    distances_as_csv,
    progress,
    show,
    show_notes,
    table,
    write,
)

# The bootstrap builds a hundred tables of all pairs, and the tree has a line for each text.
MIN_TEXTS, MAX_TEXTS = 3, 1_000
# Below this many words, a text's place in the tree is mostly chance.
FEW_WORDS = 1_000


class Survey(NamedTuple):
    """The clusters of a corpus, and what they were made from."""

    authors: list[str]
    clusters: Any
    result: dict[str, Any]  # what --json prints


def _names(documents: list[Document], folder: Path) -> list[str]:
    """Return each file's place in the corpus, without its suffix if that tells none apart."""
    places = [one.path.relative_to(folder) for one in documents]
    stems = collections.Counter(place.with_suffix("") for place in places)
    return [
        to_nfc((place if stems[place.with_suffix("")] > 1 else place.with_suffix("")).as_posix())
        for place in places
    ]


def _survey(
    documents: list[Document],
    names: list[str],
    encoding: str,
    notes: list[str],
    distance: Any,
    n_words: int | None,
    contrast: list[str] | None,
) -> Survey:
    texts = [read_text(one.path, encoding) for one in progress(documents, "reading")]

    # Imported late, so that a mistyped name is reported at once.
    import numpy as np

    from ..text._clusters import N_RESAMPLES, cluster
    from ..text._delta import count_of_words
    from ..text._known import NEAR_COPY, clean_all, find_copies, summarise
    from ..text._words import count_words
    from ..text._zeta import zeta

    with announce("counting words"):
        texts, more_notes = clean_all(texts, [str(one.path) for one in documents])
        lengths = count_words(texts).tolist()
        copies = [
            f"{names[a]} (of {names[b]})"
            for a, b, share, _ in find_copies(texts)
            if share >= NEAR_COPY
        ]
    if copies:
        more_notes.append(f"Copies and near-copies will lie together: {summarise(copies)}.")
    if short := [name for name, length in zip(names, lengths, strict=True) if length < FEW_WORDS]:
        more_notes.append(
            f"With under {FEW_WORDS:,} words, these may be placed by chance: {summarise(short)}."
        )
    clusters = cluster(
        texts,
        count_of_words(distance, n_words),
        distance,
        progress(range(N_RESAMPLES), "resampling"),
    )
    nearest = (clusters.distances + np.diag(np.full(len(texts), np.inf))).argmin(axis=1)
    result = {
        "texts": [
            {
                "name": names[i],
                "words": lengths[i],
                "nearest": names[j],
                "distance": clusters.distances[i, j],
            }
            for i, j in enumerate(nearest)
        ],
        "distances": clusters.distances.tolist(),
        "tree": clusters.tree.tolist(),
        "support": clusters.support.tolist(),
        "settings": {
            "distance": distance,
            "words": clusters.z_scores.shape[1],
            "resamples": N_RESAMPLES,
        },
        "notes": notes + more_notes,
    }
    authors = [one.author for one in documents]
    if contrast:
        sides = (
            [text for text, own in zip(texts, authors, strict=True) if own == name]
            for name in contrast
        )
        found = zeta(*sides)._asdict()  # type: ignore[arg-type]
        result["zeta"] = {"authors": contrast} | {
            key: [one._asdict() for one in found[key]] for key in found
        }
    return Survey(authors, clusters, result)


def _tree_lines(result: dict[str, Any]) -> Iterator[str]:
    """Yield the tree from its root down, with each fork's support."""
    n_texts = len(result["texts"])
    pending = [(2 * n_texts - 2, "", "")]
    while pending:
        node, stem, indent = pending.pop()
        if node < n_texts:
            yield stem + printable(result["texts"][node]["name"])
            continue
        left, right = map(int, result["tree"][node - n_texts][:2])
        if stem:
            yield f"{stem}{result['support'][node - n_texts]:.0%}"
        pending += [(right, indent + "`- ", indent + "   "), (left, indent + "|- ", indent + "|  ")]


def _lines(result: dict[str, Any]) -> list[str]:
    rows = [
        (one["name"], f"{one['words']:,}", one["nearest"], f"{one['distance']:.3f}")
        for one in result["texts"]
    ]
    lines = [*table([("text", "words", "nearest", "Delta"), *rows]), ""]
    lines += [
        "Ward's tree, with the share of resamples that give each branch:",
        *_tree_lines(result),
    ]
    if contrast := result.get("zeta"):
        for key in ("preferred", "avoided"):
            rows = [
                (
                    one["word"],
                    f"{one['zeta']:+.2f}",
                    f"{one['share']:.0%}",
                    f"{one['other_share']:.0%}",
                )
                for one in contrast[key]
            ]
            lines += [
                "",
                *table(
                    [(f"{key} by {contrast['authors'][0]}", "Zeta", *contrast["authors"]), *rows]
                ),
            ]
    return lines


def run(
    corpus: Path,
    encoding: str,
    as_json: bool,
    report: Path | None,
    csv: Path | None,
    distance: str | None,
    n_words: int | None,
    zeta: list[str] | None,
) -> None:
    """Print each text's nearest neighbour and the tree of all, and write what was asked for."""
    finder = Finder()
    documents = finder.corpus(corpus)
    if not MIN_TEXTS <= len(documents) <= MAX_TEXTS:
        raise InputError(
            f"{corpus}: needs {MIN_TEXTS} to {MAX_TEXTS:,} .txt files, but has {len(documents):,}"
        )
    authors, contrast = (
        sorted({one.author for one in documents} - {""}),
        list(map(to_nfc, zeta or ())),
    )
    for name in (name for name in contrast if name not in authors):
        raise InputError(
            f"--zeta {name}: no such author; {corpus} has {', '.join(authors) or 'none'}"
        )
    check_outputs((one.path for one in documents), report, csv)
    names = _names(documents, corpus)
    try:
        survey = _survey(
            documents, names, encoding, finder.notes, distance or "cosine", n_words, contrast
        )
    except ValueError as error:
        raise InputError(error) from None
    if csv:
        write(csv, distances_as_csv(names, survey.clusters.distances))
    if report:
        from ._report import exploration_page

        write(report, exploration_page(survey))
    show_notes(survey.result["notes"])
    if as_json:
        show([json.dumps(survey.result, indent=2)])
    else:
        hint = [
            "",
            "--report FILE.html draws a tree, a PCA plot and a map; --csv FILE writes distances.",
        ]
        show(_lines(survey.result) + hint * (not report and not csv))
