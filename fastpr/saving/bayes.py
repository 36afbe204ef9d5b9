"""What a file holds of naive Bayes."""

from typing import Any

from ..backend.bayes import BayesStatistics, CategoryCounts, MEstimate, RunningCounts
from ._forms import FLAG, NUMBER, array, each, floats, listed, maybe, of_type, such_that
from .core import CLASSIFIER, Layout, State, class_moments, dump_moments, restore_moments


def _restore(model: Any, state: State) -> None:
    categories, tables = map(vars(model).pop, ("categories_", "category_count_"))
    counts = CategoryCounts(categories, [table.T for table in tables])
    if [len(table) for table in counts.counts] != list(map(len, counts.categories)):
        raise ValueError("the NaiveBayes's counts and its categories do not fit together")
    moments = state["moments"] and restore_moments(state["moments"])
    model._statistics = BayesStatistics(
        state["class_count_"], state["n_rows"], RunningCounts((counts,)), moments
    )
    model._estimate = MEstimate(state["m"], state["fitted_prior"])
    model._build_scorer(model._statistics)


def _dump(model: Any) -> State:
    moments = model._statistics.moments
    return {
        "categories_": model.categories_,
        "category_count_": model.category_count_,
        "moments": moments and dump_moments(moments),
        "n_rows": model._statistics.n_rows,
        "m": model._estimate.m,
        "fitted_prior": model._estimate.prior,
    }


LAYOUTS = {
    "NaiveBayes": Layout(
        CLASSIFIER
        | {
            **each(floats("k"), "class_count_", "class_prior_", "fitted_prior"),
            **each(floats("k", "numeric"), "theta_", "var_"),
            "categories_": listed(listed(of_type(str, int, float)), "categorical"),
            "category_count_": listed(floats("k", None), "categorical"),
            "is_categorical_": such_that(
                array("d", kinds="b"),
                lambda mask, n: (mask.sum(), (~mask).sum()) == (n["categorical"], n["numeric"]),
                "does not match the categories and the Gaussians",
            ),
            "moments": such_that(
                maybe(class_moments("k", "numeric")),
                lambda moments, sizes: (moments is None) == (sizes["numeric"] == 0),
                "do not match the Gaussians",
            ),
            "m": NUMBER,  # as it was at the last fit, times the weight of a row
            "n_rows": NUMBER,
            "more_classes": FLAG,
        },
        private={"more_classes": "_more_classes"},
        dump=_dump,
        restore=_restore,
        migrate=lambda old: {
            "moments": old["_statistics"]["moments"],
            "m": old["_m"],
            "n_rows": float(old["class_count_"].sum()),
            "fitted_prior": old["class_prior_"],
            "more_classes": old["_more_classes"],
        },
    )
}
