"""``fastpr attribute``: who wrote each text, and how far to trust the answer."""

import collections
import contextlib
import itertools
import json
from pathlib import Path
from typing import Any, NamedTuple

from . import InputError
from ._corpus import Document, Finder, read_text
from ._output import announce, check_outputs, percent, progress, show, show_notes, table, write

N_FOLDS = 5
ASSUMPTION = "The true author is assumed to be among the candidates."
LEGEND = (
    "Probability supposes that the author is among the candidates. Verification allows for others."
)


class Inquiry(NamedTuple):
    """A fitted model, the texts that it knows and those in question, and what it found."""

    model: Any
    known: Any
    texts: list[str]
    prepared: list[str]
    assessment: Any
    windows: list[Any]
    result: dict[str, Any]  # what --json prints


def cross_validate(model: Any, known: Any) -> dict[str, Any]:
    """Hold out runs of each author's works in turn. An author's only work always stays in."""
    import numpy as np
    from sklearn.base import clone

    from ..text._known import NO_FOLD

    folds, is_right = known.folds(N_FOLDS), np.zeros(len(known.texts), bool)
    for fold in progress(range(folds.max() + 1), "cross-validating"):
        held = np.flatnonzero(folds == fold)
        # A text that cannot be judged, or a fold that cannot be learnt, counts as wrong.
        with contextlib.suppress(ValueError):
            trial = clone(model)._fit(
                known.select(np.flatnonzero(folds != fold)), model.classes_, [], calibrate=False
            )
            scores, n_known = trial._score(known.select(held).texts)
            is_right[held] = (scores.argmax(axis=1) == known.labels[held]) & (n_known > 0)
    right, tested = int(is_right.sum()), int(np.count_nonzero(folds != NO_FOLD))
    by_author = {
        author: {
            "texts": len(own),
            "works": len(set(known.works[own])),
            "right": None if folds[own[0]] == NO_FOLD else int(is_right[own].sum()),
        }
        for author, own in zip(model.classes_.tolist(), known.by_author(), strict=True)
    }
    accuracy = right / tested if tested else None
    return {"accuracy": accuracy, "right": right, "tested": tested, "by_author": by_author}


def _name_in(verdict: Any) -> Any:
    return verdict.author if verdict.status in ("attributed", "undecided") else None


def passages(windows: Any) -> list[dict[str, Any]]:
    """Return the runs of windows with one likeliest author, each with its commonest verdict."""
    middles = ((windows.starts + windows.stops) // 2).tolist()
    edges = [0, *((a + b) // 2 for a, b in itertools.pairwise(middles)), int(windows.stops[-1])]
    found, first = [], 0
    for author, run in itertools.groupby(windows.verdicts, _name_in):
        statuses = [verdict.status for verdict in run]
        start, first = edges[first], first + len(statuses)
        status = max(statuses, key=collections.Counter(statuses).__getitem__)
        found.append({"start": start, "stop": edges[first], "verdict": status, "author": author})
    return found


def _inquire(
    documents: list[Document],
    paths: list[Path],
    encoding: str,
    notes: list[str],
    rolling: dict[str, Any] | None,
    settings: dict[str, Any],
) -> Inquiry:
    known_texts = [read_text(one.path, encoding) for one in progress(documents, "reading")]
    texts = [read_text(path, encoding) for path in paths]

    # Imported late, so that a mistyped name is reported at once.
    from ..core._labels import encode_labels
    from ..text._attributor import AuthorshipAttributor
    from ..text._known import NEAR_COPY, clean_all, find_copies, screen

    authors, labels = encode_labels([one.author for one in documents], len(documents))
    names = [str(one.path) for one in documents]
    with announce("learning the authors' styles"):
        prepared, text_notes = clean_all(texts, list(map(str, paths)))
        known, known_notes = screen(known_texts, labels, [one.work for one in documents], names)
        del known_texts
        model = AuthorshipAttributor(**settings)._fit(known, authors, known_notes)
    with announce("scoring"):
        assessment = model._assess(prepared)
        for copy, original, share, _ in find_copies(prepared + known.texts):
            asked, other = sorted((copy, original))
            if asked < len(prepared) <= other and share >= NEAR_COPY:
                author = authors[known.labels[other - len(prepared)]]
                text_notes.append(
                    f"{paths[asked]} overlaps a known text by {author}, "
                    "so its verdict is no test of style."
                )
    windows = (
        [model.rolling(text, **rolling) for text in progress(texts, "rolling")] if rolling else []
    )
    entries = [
        {
            "file": str(path),
            "author": verdict.author,
            "runner_up": verdict.runner_up,
            "margin": verdict.margin,
            "verdict": verdict.status,
            "probability": verdict.probability,
            "verification": verdict.verification,
            "words": verdict.n_words,
        }
        for path, verdict in zip(paths, assessment.verdicts, strict=True)
    ]
    for entry, own in zip(entries, windows, strict=False):
        entry["passages"] = passages(own)
    result = {
        "texts": entries,
        "cross_validation": cross_validate(model, known),
        "assumption": ASSUMPTION,
        "notes": notes + model.notes_ + text_notes,
    }
    return Inquiry(model, known, texts, prepared, assessment, windows, result)


def conclusion(entry: dict[str, Any]) -> str:
    """Return the author of a text or a passage, or why there is none."""
    if entry["verdict"] == "undecided":
        return f"{entry['author']} (undecided)"
    return entry["author"] if entry["verdict"] == "attributed" else entry["verdict"]


def _lines(result: dict[str, Any]) -> list[str]:
    entries, check = result["texts"], result["cross_validation"]
    doubts = ("probability", "verification") * (entries[0]["probability"] is not None)
    rows = [("text", "author", "runner-up", "margin", *doubts)]
    for entry in entries:
        figures = [
            entry["runner_up"],
            f"{entry['margin']:.3f}",
            *(percent(entry[key]) for key in doubts),
        ]
        if entry["verdict"] == "too short":
            figures = [""] * len(figures)
        rows.append((entry["file"], conclusion(entry), *figures))
    lines = table(rows)
    for entry in (entry for entry in entries if "passages" in entry):
        lines += ["", *table([(f"{entry['file']}, by words:",)])]
        lines += table(
            [
                ("", f"{one['start'] + 1:,} to {one['stop']:,}", conclusion(one))
                for one in entry["passages"]
            ]
        )
    accuracy = "unknown, since no author has two works"
    if check["tested"]:
        accuracy = f"{check['accuracy']:.1%} ({check['right']} of {check['tested']})"
    lines += ["", f"Cross-validated accuracy on the known texts: {accuracy}"]
    lines += table(
        [
            (
                "",
                name,
                "one work, not tested" if n["right"] is None else f"{n['right']} of {n['texts']}",
            )
            for name, n in check["by_author"].items()
        ]
    )
    return [*lines, "", LEGEND if doubts else ASSUMPTION]


def run(
    known: Path,
    unknown: list[Path],
    encoding: str,
    as_json: bool,
    report: Path | None,
    rolling: bool,
    window: int | None,
    step: int | None,
    **settings: Any,
) -> None:
    """Print each unknown text's verdict with its doubt, and the accuracy to expect."""
    if settings["method"] != "delta" and (settings["distance"] or settings["n_words"]):
        raise InputError("--distance and --words need --method delta")
    settings["distance"] = settings["distance"] or "cosine"
    finder = Finder()
    paths = [path for given in unknown for path in finder.questioned(given)]
    documents = finder.known(known, paths)
    check_outputs([*paths, *(one.path for one in documents)], report)
    sizes = {"window": window, "step": step} if rolling or window or step else None
    try:
        inquiry = _inquire(documents, paths, encoding, finder.notes, sizes, settings)
    except ValueError as error:
        raise InputError(error) from None
    if report:
        from ._report import attribution_page

        write(report, attribution_page(inquiry))
    show_notes(inquiry.result["notes"])
    show([json.dumps(inquiry.result, indent=2)] if as_json else _lines(inquiry.result))
