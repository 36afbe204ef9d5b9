"""What an attributor says of a text."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ..backend.core import Array

MIN_WORDS = 50
# A name needs this probability among the candidates, and better than even odds against outsiders.
MIN_PROBABILITY, MIN_VERIFICATION = 0.9, 0.5
# Below this probability that any candidate wrote a text, none did.
MAX_NONE = 0.2

Status = Literal["attributed", "undecided", "none of these", "too short"]


class Evidence(NamedTuple):
    """An n-gram's share of the winner's lead. One that is absent from the text can have one."""

    ngram: str
    weight: float
    occurrences: int
    analyzer: str


class Verdict(NamedTuple):
    """The likeliest author of a text, and whether to believe it."""

    status: Status
    author: Any
    runner_up: Any
    margin: float
    probability: float | None
    verification: float | None
    n_words: int


class Assessment(NamedTuple):
    """All that is known of some texts. The tables have a column for each author."""

    scores: Array
    probabilities: Array | None
    verifications: Array | None
    verdicts: list[Verdict]


class Rolling(NamedTuple):
    """The windows of a text. The tables have a row for each, and a column for each author."""

    starts: Array
    stops: Array
    authors: Array
    classes: Array
    scores: Array
    probabilities: Array | None
    verifications: Array | None
    verdicts: list[Verdict]


def assess(
    authors: list[Any],
    scores: Array,
    n_known: Array,
    n_words: Array,
    doubt: tuple[Array, Array] | None,
) -> Assessment:
    """Return the verdicts. `doubt` is what a calibrated method's `probabilities` returns."""
    verdicts = []
    for i, (best, second) in enumerate(np.argsort(-scores, axis=1, kind="stable")[:, :2]):
        margin, probability, verification = float(scores[i, best] - scores[i, second]), None, None
        status: Status = "attributed" if margin > 0 else "undecided"
        if doubt is not None:
            probability = float(doubt[0][i, best])
            verification = probability * float(doubt[1][i])
            if probability < MIN_PROBABILITY or verification < MIN_VERIFICATION:
                status = "undecided"
        if not n_known[i] or (doubt is not None and doubt[1][i] < MAX_NONE):
            status = "none of these"
        if n_words[i] < MIN_WORDS:
            status = "too short"
        verdicts.append(
            Verdict(
                status,
                authors[best],
                authors[second],
                margin,
                probability,
                verification,
                int(n_words[i]),
            )
        )
    if doubt is None:
        return Assessment(scores, None, None, verdicts)
    return Assessment(scores, doubt[0], doubt[0] * doubt[1][:, None], verdicts)
