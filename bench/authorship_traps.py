"""Corpora that mislead an attributor: python -m bench.authorship_traps

Ten English novelists have 20,000 words from each of two novels known, and ten excerpts of 500
words from the third in question.
"""

import re
import sys

import numpy as np

from fastpr import AuthorshipAttributor
from fastpr.cli.attribute import cross_validate
from fastpr.text._known import screen
from tests.datasets import has_data

from .authorship_corpora import excerpts, known_novels, novels, questioned, unzip

LICENCE = "This eBook is for the use of anyone anywhere at no cost, under these terms. " * 200


def files(novel, n_words, total=20_000):
    words = novel.split()[2000 : 2000 + total]
    return [" ".join(words[start : start + n_words]) for start in range(0, total, n_words)]


def curly(text):
    text = re.sub(r'"(?=\w)', "“", text).replace('"', "”")
    return text.replace("'", "’").replace("--", " — ").replace("...", "…").replace("fi", "ﬁ")


def wrapped(text):
    line = "\n*** {} OF THE PROJECT GUTENBERG EBOOK A NOVEL ***\n".format
    return LICENCE[:800] + line("START") + text + line("END") + LICENCE


def accuracy(texts, authors, groups=None):
    """Return what the command reports of these known texts."""
    classes, labels = np.unique(authors, return_inverse=True)
    known, notes = screen(texts, labels, groups or range(len(texts)), [""] * len(texts))
    share = cross_validate(AuthorshipAttributor()._fit(known, classes, notes), known)["accuracy"]
    return "not tested" if share is None else f"{share:.0%}"


def rows():
    books = dict([*novels("en").items()][:19:2])
    asked, truth = questioned(books, 2, 500)

    def corpus(author=None, change=lambda novel: files(novel, 20_000)):
        return unzip(
            (text, name)
            for name, own in books.items()
            for novel in own[:2]
            for text in (change(novel) if name == author else files(novel, 20_000))
        )

    def predict(known, texts=asked):
        return AuthorshipAttributor().fit(*known).predict(texts)

    plain = predict(corpus())
    stolen = np.sum((plain == "james") & (truth != "james"))
    yield "None", f"{np.mean(plain == truth):.0%} right; {stolen} of 90 go to James"
    for size, total in ((10_000, 20_000), (1000, 20_000), (100, 20_000), (500, 500), (50, 50)):
        found = predict(corpus("james", lambda novel, sizes=(size, total): files(novel, *sizes)))
        stolen = np.sum((found == "james") & (truth != "james"))
        yield (
            f"James has {2 * total // size} files of {size:,} words",
            f"{stolen} of 90 go to James",
        )
    for name, change in (("Typography", curly), ("Boilerplate", wrapped)):
        known = corpus("dickens", lambda novel, change=change: [*map(change, files(novel, 20_000))])
        yield name, f"{np.sum(predict(known, map(change, asked)) != plain)} of 100 verdicts change"

    model, texts = (
        AuthorshipAttributor().fit(*known_novels(novels("fr"), 2)),
        questioned(novels("fr"), 2, 500)[0],
    )
    swapped = [text.translate(str.maketrans("'’", "’'")) for text in texts]
    yield (
        "French apostrophes",
        f"{np.sum(model.predict(texts) != model.predict(swapped))} of 250 verdicts change",
    )

    texts, authors = unzip(
        (excerpts(novel, 300)[4], name) for name, own in books.items() for novel in own
    )
    once, twice = accuracy(texts, authors), accuracy(texts * 2, [*authors] * 2)
    yield "Duplicates", f"{once} reported, and {twice} with every file twice"
    texts, authors = unzip(
        (text, name) for name, own in books.items() for text in files(own[0], 2000)
    )
    yield "Chapters", f"accuracy {accuracy(texts, authors, list(authors))}"
    for name, groups in (("with", authors), ("without", None)):
        verdicts = AuthorshipAttributor().fit(texts, authors, groups).verdicts(asked)
        sure = [
            one.author == author
            for one, author in zip(verdicts, truth, strict=True)
            if one.probability >= 0.9
        ]
        yield f"Chapters, {name} `groups`", f"{sum(sure)} right of {len(sure)} given at 90% or more"

    model = AuthorshipAttributor().fit(*corpus())
    yield "Three words", model.verdicts(["It was raining"])[0].status
    statuses = [one.status for one in model.verdicts(own[0] for own in novels("fr").values())]
    yield "French novels", f"{statuses.count('none of these')} of 25 are by none of these"


if __name__ == "__main__":
    if not has_data():
        sys.exit("Set FASTPR_DATA to the folder of real data.")
    print("| Trap | Result |\n|---|---|")
    for row in rows():
        print(f"| {' | '.join(row)} |", flush=True)
