"""What a file holds of naive Bayes."""

from typing import Any

from ..backend.bayes import (
    BayesStatistics,
    CategoryCounts,
    LaplaceEstimate,
    MEstimate,
    RunningCounts,
)
from ._forms import (
    FLAG,
    NUMBER,
    array,
    each,
    either,
    fields,
    floats,
    listed,
    maybe,
    of_type,
    such_that,
)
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
    smoothing = state["smoothing"]
    if "alpha" in smoothing:
        model._estimate = LaplaceEstimate.of(smoothing["alpha"], model._statistics.counts)
    else:
        model._estimate = MEstimate(smoothing["m"], smoothing["prior"])
    model._build_scorer(model._statistics)


def _dump(model: Any) -> State:
    moments, estimate = model._statistics.moments, model._estimate
    return {
        "categories_": model.categories_,
        "category_count_": model.category_count_,
        "moments": moments and dump_moments(moments),
        "n_rows": model._statistics.n_rows,
        "smoothing": (
            {"m": estimate.m, "prior": estimate.prior}
            if isinstance(estimate, MEstimate)
            else {"alpha": estimate.alpha}
        ),
    }


LAYOUTS = {
    "NaiveBayes": Layout(
        CLASSIFIER
        | {
            **each(floats("k"), "class_count_", "class_prior_"),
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
            # As at the last fit, times the weight of a row. The prior is that of the rows.
            "smoothing": such_that(
                either(fields(m=NUMBER, prior=floats("k")), fields(alpha=NUMBER)),
                lambda smoothing, _: ("m" in smoothing) != ("alpha" in smoothing),
                "is of two kinds",
            ),
            "n_rows": NUMBER,
            "more_classes": FLAG,
        },
        private={"more_classes": "_more_classes"},
        dump=_dump,
        restore=_restore,
        migrate=lambda old: {
            "moments": old["_statistics"]["moments"],
            "smoothing": {"m": old["_m"], "prior": old["class_prior_"]},
            "n_rows": float(old["class_count_"].sum()),
            "more_classes": old["_more_classes"],
        },
    )
}
