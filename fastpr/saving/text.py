"""What a file holds of the vectorisers and the attributor."""

from typing import Any

from ..backend.text import Calibration
from ..text._delta import DEFAULT_WORDS, DeltaScorer
from ..text._profiles import Profile
from ..text._ridge import VIEWS, RidgeScorer
from ..text._svm import SVMScorer
from ._forms import (
    NUMBER,
    TEXT,
    array,
    count,
    each,
    either,
    fields,
    fitted,
    floats,
    listed,
    maybe,
    such_that,
)
from .core import Layout, State

NGRAMS = such_that(listed(TEXT, "n"), lambda ngrams, _: len(set(ngrams)) == len(ngrams), "repeat")
SHARES = such_that(
    floats(None), lambda shares, _: ((shares > 0) & (shares < 1.01)).all(), "are no shares"
)
PROFILE = such_that(
    fields(
        vectorizer=fitted("NgramVectorizer"),
        offset=floats(None),
        scale=floats(None),
        shares=maybe(SHARES),
    ),
    lambda one, _: all(
        one[name] is None or len(one[name]) == len(one["vectorizer"].ngrams_)
        for name in ("offset", "scale", "shares")
    ),
    "do not match their n-grams",
)
PROFILES = such_that(
    listed(PROFILE),
    lambda profiles, sizes: sum(len(profile["scale"]) for profile in profiles) == sizes["d"],
    "do not match the coefficients",
)
# What each method holds beside its profiles and coefficients.
METHOD = either(
    fields(classifier=maybe(fitted("SVC", "STM"))),
    fields(distance=such_that(TEXT, lambda name, _: name in DEFAULT_WORDS, "is unknown")),
    fields(
        chunk_length=count(lowest=1),
        common_share=NUMBER,
        calibration=fields(**each(NUMBER, *Calibration._fields)),
    ),
)


def _dump_scorer(model: Any) -> State:
    method = model._scorer._asdict()
    if "calibration" in method:
        method["calibration"] = method["calibration"]._asdict()
    profiles = [profile._asdict() for profile in method.pop("profiles")]
    return {"profiles": profiles, "coef": method.pop("coef"), "method": method}


def _restore_scorer(model: Any, state: State) -> None:
    shared: Any = [Profile(**profile) for profile in state["profiles"]], state["coef"]
    method = state["method"]
    if "classifier" in method:
        model._scorer = SVMScorer(shared[0], shared[1], method["classifier"])
        return
    if len(state["coef"]) != len(state["classes_"]) or len(shared[0]) != (
        1 if "distance" in method else len(VIEWS)
    ):
        raise ValueError("the coefficients of the AuthorshipAttributor do not match its method")
    if "distance" in method:
        model._scorer = DeltaScorer(*shared, **method)
    else:
        model._scorer = RidgeScorer(
            *shared, **method | {"calibration": Calibration(**method["calibration"])}
        )


def _migrate_attributor(old: State) -> State:
    return {
        "profiles": [profile | {"shares": None} for profile in old["profiles_"]],
        "coef": old["coef_"],
        "method": {"classifier": old["classifier_"]},
        "notes_": [],
    }


def _restore_vocabulary(model: Any, state: State) -> None:
    model.vocabulary_ = {ngram: column for column, ngram in enumerate(state["ngrams"])}
    model._note_parameters()


COUNTS = Layout(
    {"ngrams": NGRAMS},
    private={"ngrams": "vocabulary_"},
    dump=lambda model: {"ngrams": model._ngrams()},
    restore=_restore_vocabulary,
)

LAYOUTS = {
    "CountVectorizer": COUNTS,
    "TfidfVectorizer": COUNTS._replace(forms={"ngrams": NGRAMS, "idf_?": floats("n")}),
    "NgramVectorizer": Layout(
        {"ngrams_": NGRAMS},
        dump=lambda model: model._check_parameters() or {},
        restore=lambda model, _: model._note_parameters(),
    ),
    "AuthorshipAttributor": Layout(
        {
            "classes_": array("k"),
            "notes_": listed(TEXT),
            "coef": floats(None, "d"),
            "profiles": PROFILES,
            "method": such_that(METHOD, lambda one, _: len(one) in (1, 3), "is of two kinds"),
        },
        dump=_dump_scorer,
        restore=_restore_scorer,
        migrate=_migrate_attributor,
    ),
}
