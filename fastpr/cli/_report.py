"""One self-contained page for each command on texts."""

import base64
import collections
import functools
import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from sklearn.preprocessing import normalize

from .. import PCA, SOM, __version__, plot
from ..plot._texts import named_points, named_units
from ..text._cleaning import fold_typography, strip_boilerplate
from ..text._words import IDEOGRAPHS, count_words
from ..text._zeta import zeta
from . import printable
from ._output import announce, distances_as_csv, percent, progress
from .attribute import Inquiry, conclusion
from .explore import Survey

N_RANKED, N_LISTED, N_MARKED = 10, 12, 40
SHOWN_CHARACTERS = 20_000
MAP_COMPONENTS, MAX_MAP_SIDE = 20, 8
# A token and the space before it, in a text whose typography is not folded.
TOKEN = re.compile(rf"(\s*)([^\W_{IDEOGRAPHS}]+|\S)")


def _data_url(kind: str, content: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.encode()).decode()}"


def _picture(draw: Callable[[], Any]) -> str:
    """Return a drawing as an address. In an image, no name can act as markup."""
    # The browser sets the text, and has fonts for more scripts than Matplotlib.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastpr"}),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", UserWarning)
        figure = draw().figure
        figure.savefig(out := io.StringIO(), format="svg", metadata={"Date": None})
    plt.close(figure)
    return _data_url("image/svg+xml", out.getvalue())


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "conclusion": conclusion, "name": printable}
    return environment.get_template(template).render(version=__version__, **values)


def mark(text: str, evidence: list[Any]) -> list[tuple[str, int]]:
    """Return the pieces of a text, each with 1 if it speaks for the winner, -1 if against, or 0."""
    found, weight_of = TOKEN.findall(text), collections.defaultdict[str, float](float)
    for item in evidence:
        if item.occurrences and item.analyzer in ("token", "lower-case token"):
            weight_of[item.ngram.lower()] += item.weight
    strongest = dict(sorted(weight_of.items(), key=lambda pair: -abs(pair[1]))[:N_MARKED])
    tokens, weights = [fold_typography(token).lower() for _, token in found], np.zeros(len(found))
    for size in (1, 2):
        for start in range(len(tokens) - size + 1):
            weights[start : start + size] += strongest.get(
                " ".join(tokens[start : start + size]), 0
            )
    pieces = []
    for (space, token), weight in zip(found, weights, strict=True):
        pieces += [
            ("\n\n" if space.count("\n") > 1 else " " * bool(space), 0),
            (printable(token), int(np.sign(weight))),
        ]
    return pieces


def _details(inquiry: Inquiry, i: int) -> dict[str, Any]:
    """Return what the page shows of one questioned text."""
    model, (scores, probabilities, verifications, _) = inquiry.model, inquiry.assessment
    order = np.argsort(-scores[i], kind="stable")
    evidence = model._evidence(inquiry.prepared[i], *order[:2])
    text = strip_boilerplate(inquiry.texts[i]).strip()
    details = {
        "ranking": [
            (
                model.classes_[k],
                scores[i, k],
                *(
                    None if table is None else table[i, k]
                    for table in (probabilities, verifications)
                ),
            )
            for k in order[:N_RANKED]
        ],
        "evidence": [item for item in evidence[:N_LISTED] if item.weight > 0],
        "pieces": mark(text[:SHOWN_CHARACTERS], evidence),
        "is_cut": len(text) > SHOWN_CHARACTERS,
        "rolling": None,
    }
    if inquiry.windows:
        windows = inquiry.windows[i]
        named = windows._replace(classes=np.array(list(map(printable, windows.classes))))
        details["rolling"] = _picture(functools.partial(plot.rolling, named))
        details["window"] = windows.stops[0]
    return inquiry.result["texts"][i] | details


def attribution_page(inquiry: Inquiry) -> str:
    """Return the page of ``fastpr attribute``."""
    plt.switch_backend("svg")
    model, known, result = inquiry.model, inquiry.known, inquiry.result
    texts = [
        _details(inquiry, i) for i in progress(range(len(inquiry.texts)), "writing the report")
    ]
    # The two authors who come first and second most often.
    pairs = [sorted((one["author"], one["runner_up"])) for one in result["texts"]]
    pair = max(pairs, key=pairs.count)
    own = dict(zip(model.classes_.tolist(), known.by_author(), strict=True))
    ours, theirs = (known.select(own[author]).texts for author in pair)
    return _render(
        "attribute.html",
        texts=texts,
        check=result["cross_validation"],
        notes=result["notes"],
        model=model,
        has_doubt=inquiry.assessment.probabilities is not None,
        n_words={
            author: count_words(known.select(rows).texts).sum() for author, rows in own.items()
        },
        zeta={"authors": pair} | zeta(ours, theirs)._asdict(),
    )


def exploration_page(survey: Survey) -> str:
    """Return the page of ``fastpr explore``."""
    plt.switch_backend("svg")
    (Z, distances, tree, support), result = survey.clusters, survey.result
    names = [printable(one["name"]) for one in result["texts"]]
    authors = [printable(author) or "?" for author in survey.authors]
    with announce("drawing"):
        pictures = {
            "tree": _picture(lambda: plot.dendrogram(tree, names, support=support, groups=authors))
        }
        if Z.shape[1] > 1 and Z.any():
            pictures |= _projections(Z, names, authors, result["settings"]["distance"])
    csv = _data_url("text/csv", distances_as_csv(names, distances))
    return _render("explore.html", pictures=pictures, csv=csv, **{"zeta": None} | result)


def _projections(Z: Any, names: list[str], authors: list[str], distance: str) -> dict[str, str]:
    """Return the pictures of the principal components, and of a map that is trained on them."""
    pca = PCA(min(MAP_COMPONENTS, len(Z) - 1, Z.shape[1]))
    scores = pca.fit_transform(normalize(Z) if distance == "cosine" else Z)

    def components() -> Any:
        ax = named_points(scores[:, :2], names, authors)
        first, second = pca.explained_variance_ratio_[:2]
        ax.set(xlabel=f"first component ({first:.0%})", ylabel=f"second component ({second:.0%})")
        return ax

    side = min(int(np.sqrt(2 * len(Z))) + 1, MAX_MAP_SIDE)
    som = SOM((side, side), random_state=0).fit(scores)
    return {"pca": _picture(components), "map": _picture(lambda: named_units(som, scores, names))}
