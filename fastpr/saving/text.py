"""What a file holds of the n-gram vectoriser and the attributor."""

from typing import Any

from ..text._profiles import Profile
from ._forms import TEXT, array, fields, fitted, floats, listed, maybe, such_that
from .core import Layout, State

NGRAMS = such_that(listed(TEXT), lambda ngrams, _: len(set(ngrams)) == len(ngrams), "repeat")
PROFILE = such_that(
    fields(vectorizer=fitted("NgramVectorizer"), offset=floats(None), scale=floats(None)),
    lambda one, _: len(one["vectorizer"].ngrams_) == len(one["offset"]) == len(one["scale"]),
    "do not match their n-grams",
)
PROFILES = such_that(
    listed(PROFILE),
    lambda profiles, sizes: sum(len(profile["scale"]) for profile in profiles) == sizes["d"],
    "do not match the coefficients",
)


def _restore_profiles(model: Any, state: State) -> None:
    model.profiles_ = [Profile(**profile) for profile in state["profiles"]]


LAYOUTS = {
    "NgramVectorizer": Layout(
        {"ngrams_": NGRAMS},
        dump=lambda model: model._check_parameters() or {},
        restore=lambda model, _: model._note_parameters(),
    ),
    "AuthorshipAttributor": Layout(
        {
            "classes_": array("k"),
            "coef": floats(None, "d"),
            "profiles": PROFILES,
            "classifier_": maybe(fitted("SVC", "STM")),
        },
        private={"coef": "_coef"},
        dump=lambda model: {"profiles": [profile._asdict() for profile in model.profiles_]},
        restore=_restore_profiles,
        migrate=lambda old: {"profiles": old["profiles_"], "coef": old["coef_"]},
    ),
}
