"""``fastpr attribute``: who wrote each text, and how far to trust the answer."""

import collections
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from . import InputError, printable
from ._corpus import read_known, read_unknown

N_FOLDS = 5
ASSUMPTION = "The true author is assumed to be among the candidates."


def _fit(texts: list[str], authors: list[str], method: Any) -> Any:
    # Imported late, so that a mistyped folder is reported at once.
    from ..text._attributor import AuthorshipAttributor

    return AuthorshipAttributor(method=method).fit(texts, authors)


def cross_validate(texts: list[str], authors: list[str], method: str) -> dict[str, Any]:
    """Hold out runs of each author's texts in turn. An author's only text always stays in.

    Neighbouring files tend to share topics, so shuffled folds would flatter the method.
    """
    sizes, seen = collections.Counter(authors), collections.Counter[str]()
    folds = []
    for author in authors:
        folds.append(seen[author] * N_FOLDS // sizes[author] if sizes[author] > 1 else None)
        seen[author] += 1
    right = dict.fromkeys((author for author in sizes if sizes[author] > 1), 0)
    for fold in set(folds) - {None}:
        kept = [i for i, own in enumerate(folds) if own != fold]
        # A text that cannot be judged, or a fold that cannot be learnt, counts as wrong.
        with contextlib.suppress(ValueError):
            model = _fit([texts[i] for i in kept], [authors[i] for i in kept], method)
            for i in (i for i, own in enumerate(folds) if own == fold):
                with contextlib.suppress(ValueError):
                    right[authors[i]] += int(model.predict([texts[i]])[0] == authors[i])
    tested = sum(sizes[author] for author in right)
    return {
        "accuracy": sum(right.values()) / tested if tested else None,
        "right": sum(right.values()),
        "tested": tested,
        "by_author": {
            author: {"texts": sizes[author], "right": right.get(author)} for author in sizes
        },
    }


def _verdict(model: Any, path: Path, text: str) -> dict[str, Any]:
    try:
        (author, best), (runner_up, second) = model.rank([text])[0][:2]
    except ValueError as error:
        raise InputError(str(error).replace("texts[0]", f"{path}:")) from None
    return {"file": str(path), "author": author, "runner_up": runner_up, "margin": best - second}


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def _report(verdicts: list[dict[str, Any]], check: dict[str, Any]) -> str:
    lines = _table(
        [("text", "author", "runner-up", "margin")]
        + [(v["file"], v["author"], v["runner_up"], f"{v['margin']:.3f}") for v in verdicts]
    )
    accuracy = "unknown, since no author has two texts"
    if check["tested"]:
        accuracy = f"{check['accuracy']:.1%} ({check['right']} of {check['tested']})"
    lines += ["", f"Cross-validated accuracy on the known texts: {accuracy}"]
    lines += _table(
        [
            (
                "",
                name,
                "one text, not tested" if n["right"] is None else f"{n['right']} of {n['texts']}",
            )
            for name, n in check["by_author"].items()
        ]
    )
    return "\n".join([*lines, "", ASSUMPTION])


def run(known: str, unknown: list[str], encoding: str, as_json: bool, method: str) -> None:
    """Print each unknown text's author, runner-up and margin, and the accuracy to expect."""
    texts, authors = read_known(Path(known), encoding)
    questions = read_unknown(list(map(Path, unknown)), encoding)
    try:
        model = _fit(texts, authors, method)
    except ValueError as error:
        raise InputError(f"{known}: {error}") from None
    verdicts = [_verdict(model, path, text) for path, text in questions]
    check = cross_validate(texts, authors, method)
    if as_json:
        result = {"texts": verdicts, "cross_validation": check, "assumption": ASSUMPTION}
        print(json.dumps(result, indent=2))
    else:
        terminal = sys.stdout.encoding or "utf-8"
        print(_report(verdicts, check).encode(terminal, "backslashreplace").decode(terminal))
