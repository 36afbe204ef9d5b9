"""What each fitted estimator holds. This table is the file format.

A change to it needs a new format version, and a migration for older files.
Sizes: d features, k classes, p prototypes or states, c components, m two-class machines.
"""

import math
from typing import Any

from ._forms import (
    ANYTHING,
    FLAG,
    NUMBER,
    TEXT,
    Form,
    Size,
    Sizes,
    array,
    array_like,
    count,
    either,
    floats,
    indices,
    listed,
    maybe,
    of_type,
    record,
    such_that,
)

Layout = dict[str, Form]

# The named tuples that a file may hold, and their modules.
RECORDS = {
    "BayesStatistics": "backend.bayes.naive_bayes",
    "CategoryCounts": "backend.bayes.categories",
    "ClassMoments": "backend.core.moments",
    "Clock": "competitive._map_training",
    "Grid": "competitive._grid",
    "Lookup": "backend.bayes.categories",
    "Moments": "backend.core.moments",
    "Monitor": "markov._training",
    "Profile": "text._profiles",
    "Scaling": "linear._training",
    "Scatter": "backend.features.scatter",
    "SparseColumns": "backend.margin.gram",
    "Stump": "backend.boosting.stumps",
    "TraceStep": "linear._trace",
    "UnitSums": "backend.competitive.batch_som",
    "Units": "features._hebbian_steps",
}


def _each(form: Form, *names: str) -> Layout:
    return dict.fromkeys(names, form)


def _fitted(*names: str) -> Form:
    return such_that(
        ANYTHING,
        lambda value, _: (
            type(value).__name__ in names and any(key.endswith("_") for key in vars(value))
        ),
        f"is not a fitted {names[0]}",
    )


def _n_scores(sizes: Sizes) -> int:
    return sizes["k"] if sizes["k"] > 2 else 1


def _class_moments(classes: Size, features: str) -> Form:
    figures = _each(floats(classes, features), "present", "mean", "scatter", "lowest", "highest")
    products = either(floats(1, features, features), floats(0, features, features))
    return record("ClassMoments", weight=floats(classes), **figures, products=products)


def _scatter(classes: str) -> Form:
    kept = {
        "rows": maybe(array("n", "d", kinds="fiub")),
        "labels": maybe(indices("n", below=classes)),
        "weights": maybe(floats("n")),
    }
    return record("Scatter", moments=_class_moments(classes, "d"), **kept)


def _starts(size: str, total: str) -> Form:
    """Where each of some runs starts, and then where the last one ends."""
    return such_that(
        indices(lambda sizes: sizes[size] + 1, below=None),
        lambda value, sizes: (
            value[0] == 0 and value[-1] == sizes[total] and (value[1:] >= value[:-1]).all()
        ),
        "does not divide its values into runs",
    )


TABLE: Layout = {"n_features_in_": count("d", least=1), "feature_names_in_?": array("d")}
CLASSIFIER: Layout = TABLE | {"classes_": array("k")}
LINEAR: Layout = {"coef_": floats(_n_scores, "d"), "intercept_": floats(_n_scores)}
ITERATIVE: Layout = {"n_iter_": count(), "converged_": FLAG}
MOMENTS = record(
    "Moments", weight=NUMBER, **_each(floats("d"), "mean", "scatter", "lowest", "highest")
)
PROJECTION: Layout = {
    "components_": floats("c", "d"),
    "mean_": floats("d"),
    "explained_variance_ratio_": floats("c"),
}
CENTRES: Layout = (
    TABLE
    | ITERATIVE
    | {
        "cluster_centers_": floats("p", "d"),
        "labels_": array_like(indices(None, below="p")),
        "inertia_": NUMBER,
    }
)
MAP_SHAPE = such_that(
    listed(count(least=1), "axes"),
    lambda shape, sizes: math.prod(shape) == sizes["p"],
    "does not match the prototypes",
)
MAP: Layout = TABLE | {
    "prototypes_": floats("p", "d"),
    "shape_": MAP_SHAPE,
    "positions_": floats("p", "axes"),
    "_grid": record(
        "Grid",
        shape=MAP_SHAPE,
        hexagonal=FLAG,
        toroidal=FLAG,
    ),
    "_clock": record(
        "Clock", seed=count(), n_epochs=count(), epoch_rows=count(least=1), rows_seen=count()
    ),
    "_recent": maybe(
        record("UnitSums", sums=floats("p", "d"), counts=either(floats("p", 1), floats("p", "d")))
    ),
    "n_iter_": count(),
}
MARGIN: Layout = CLASSIFIER | {
    **_each(floats("k"), "class_count_", "class_weight_"),
    "intercept_": such_that(
        floats("m"),
        lambda _, sizes: sizes["m"] in (sizes["k"], math.comb(sizes["k"], 2)),
        "does not match the classes",
    ),
    "n_iter_": indices("m", below=None),
    "converged_": FLAG,
}


def _assignable(*shape: Size) -> Form:
    return array_like(array(*shape, kinds="fiu"))


# As in hmmlearn, users may assign any of an HMM's parameters before fitting.
HMM: Layout = {
    "startprob_?": _assignable("p"),
    "transmat_?": _assignable("p", "p"),
    "n_iter_?": count(),
    "converged_?": FLAG,
    "monitor_?": record("Monitor", history=listed(NUMBER), iter=count(), converged=FLAG),
}
CATEGORIES = listed(listed(of_type(str, int, float)), "named")


def _counts_match(tables: Any, categories: Any, axis: int) -> bool:
    return [table.shape[axis] for table in tables] == list(map(len, categories))


LAYOUTS: dict[str, Layout] = {
    "Perceptron": CLASSIFIER
    | LINEAR
    | ITERATIVE
    | {
        **_each(floats(_n_scores, lambda sizes: sizes["d"] + 1), "_weights", "_kept"),
        "_moments": MOMENTS,
        "_scaling": record("Scaling", offset=floats("d"), scale=floats("d")),
        "_seed": count(),
        "_weight_seen": NUMBER,
        "trace_?": listed(record("TraceStep", epoch=count(), x=floats("d"))),
    },
    "TwoLayerPerceptron": CLASSIFIER
    | ITERATIVE
    | {
        "n_hidden_": count("p"),
        **_each(floats("p", "d"), "hidden_coef_", "hidden_origins_"),
        "hidden_thresholds_": floats("p"),
        "output_classes_": array(lambda sizes: sizes["p"] + 1),
    },
    "MinimumDistanceClassifier": CLASSIFIER
    | LINEAR
    | {
        "prototypes_": floats("k", "d"),
        "_in_use": array("k", kinds="b"),
        "_more_classes": FLAG,
        "_statistics": _class_moments("k", "d"),
    },
    "KMeans": CENTRES,
    "OnlineKMeans": CENTRES | {"counts_": floats("p"), "_seed": count()},
    "LVQ": CLASSIFIER
    | {
        "prototypes_": floats("p", "d"),
        "prototype_labels_": array("p"),
        "_owners": indices("p", below="k"),
        "_state": maybe(either(floats(None, "d"), floats("p"))),
        "_typical": NUMBER,
        **_each(count(), "n_iter_", "_seed", "_rows_seen", "_epoch_rows"),
    },
    "SOM": MAP,
    "SOMClassifier": MAP
    | CLASSIFIER
    | {"unit_labels_": array("p"), "unit_shares_": floats("p", "k")},
    "ImageQuantizer": {
        "codebook_": either(
            array("p", None, None, kinds="fiub"), array("p", None, None, None, kinds="fiub")
        ),
        "_fitted_size": listed(count(least=1), 2),
        "n_iter_": count(),
    },
    "FeatureSelector": CLASSIFIER
    | {
        **_each(floats("d"), "stability_", "separability_"),
        **_each(array("d"), "stability_groups_", "verdicts_"),
        "similarity_": maybe(floats("d", "d")),
        "reasons_": of_type(dict),
    },
    "PCA": TABLE
    | PROJECTION
    | {
        "n_components_": count("c"),
        "n_samples_": count(),
        **_each(floats("c"), "singular_values_", "explained_variance_"),
        "noise_variance_": NUMBER,
        "_output_units": maybe(floats("c")),
        "_statistics": _scatter("one"),
    },
    "LDA": CLASSIFIER
    | LINEAR
    | PROJECTION
    | {
        "priors_": floats("k"),
        "means_": floats("k", "d"),
        "shrinkage_": NUMBER,
        "_more_classes": FLAG,
        "_statistics": _scatter("k"),
    },
    "HebbianPCA": TABLE
    | ITERATIVE
    | PROJECTION
    | {
        "n_components_": count("c"),
        "explained_variance_": floats("c"),
        **_each(count(), "n_samples_seen_", "_seed"),
        "_auto": FLAG,
        "_units": such_that(
            record("Units", weights=floats("p", "d"), shares=floats("p")),
            lambda _, sizes: sizes["p"] >= sizes["c"],
            "are too few",
        ),
        "_moments": MOMENTS,
    },
    "NaiveBayes": CLASSIFIER
    | {
        "is_categorical_": array("d", kinds="b"),
        "_named": array_like(either(indices("named", below="d"), array("named", kinds="f"))),
        "_measured": array_like(
            either(indices("measured", below="d"), array("measured", kinds="f"))
        ),
        **_each(floats("k"), "class_count_", "class_prior_", "_log_prior"),
        **_each(floats("k", "measured"), "theta_", "var_"),
        "categories_": CATEGORIES,
        "category_count_": listed(floats("k", None), "named"),
        "_lookup": maybe(
            such_that(
                record(
                    "Lookup",
                    table=floats(None, "k"),
                    sizes=indices("named", below=None),
                    lowest=either(array("named", kinds="i"), array(0)),
                ),
                lambda lookup, _: lookup.sizes.sum() == len(lookup.table),
                "has tables that do not add up",
            )
        ),
        "_bells": maybe(floats("measured", 3, "k")),
        "_m": NUMBER,
        "_more_classes": FLAG,
        "_statistics": record(
            "BayesStatistics",
            weight=floats("k"),
            counts=such_that(
                record(
                    "CategoryCounts",
                    categories=CATEGORIES,
                    counts=listed(floats(None, "k"), "named"),
                ),
                lambda counts, _: _counts_match(counts.counts, counts.categories, 0),
                "do not match their categories",
            ),
            moments=maybe(_class_moments("k", "measured")),
            fading=NUMBER,
        ),
    },
    "AdaBoost": CLASSIFIER
    | {
        "n_classes_": count("k"),
        "n_iter_": count("m"),
        **_each(floats("m"), "estimator_weights_", "estimator_errors_"),
        "_members": either(
            record(
                "Stump",
                feature=indices("m", below="d"),
                threshold=floats("m"),
                missing_left=array("m", kinds="b"),
                **_each(indices("m", below="k"), "left", "right"),
            ),
            listed(
                such_that(
                    ANYTHING,
                    lambda member, sizes: getattr(member, "n_features_in_", 0) == sizes["d"],
                    "has a member for other features",
                ),
                "m",
            ),
        ),
    },
    "SVC": MARGIN
    | {
        "_paired": FLAG,
        "_function": listed(NUMBER, 4),
        "gamma_": NUMBER,
        "objective_": floats("m"),
        "support_": indices("p", below=None),
        "n_support_": indices("k", below=None),
        "_beta": floats("terms"),
        "_beta_vector": indices("terms", below="p"),
        "_beta_starts": _starts("m", "terms"),
        "_vectors": either(
            floats("p", "d"),
            floats(0, 0),
            record(
                "SparseColumns",
                data=floats("stored"),
                indices=indices("stored", below="p"),
                indptr=_starts("d", "stored"),
                squares=floats("p"),
            ),
        ),
        "_centre": either(floats("d"), floats(0)),
        "coef_?": floats("m", "d"),
    },
    "STM": MARGIN
    | {
        "shape_": listed(count(least=1), "order"),
        "cells_": indices("m", "d", below=None),
        "coef_": floats("m", "d"),
        "factors_": listed(listed(floats(None), "order"), "m"),
        "objective_history_": listed(floats(None), "m"),
    },
    "NgramVectorizer": {
        "ngrams_": such_that(
            listed(TEXT), lambda ngrams, _: len(set(ngrams)) == len(ngrams), "repeat"
        )
    },
    "AuthorshipAttributor": {
        "classes_": array("k"),
        "coef_": floats(None, "d"),
        "profiles_": such_that(
            listed(
                such_that(
                    record(
                        "Profile",
                        vectorizer=_fitted("NgramVectorizer"),
                        offset=floats(None),
                        scale=floats(None),
                    ),
                    lambda profile, _: (
                        len(profile.vectorizer.ngrams_) == len(profile.offset) == len(profile.scale)
                    ),
                    "do not match their n-grams",
                )
            ),
            lambda profiles, sizes: sum(len(profile.scale) for profile in profiles) == sizes["d"],
            "do not match the coefficients",
        ),
        "classifier_": maybe(_fitted("SVC", "STM")),
        "_is_thesis": FLAG,
    },
    "MarkovChain": {
        "states_": array("p"),
        "startprob_": _assignable("p"),
        "transmat_": _assignable("p", "p"),
    },
    "CategoricalHMM": HMM | {"emissionprob_?": _assignable("p", None)},
    "GaussianHMM": HMM
    | {
        "n_features_in_?": count("d"),
        "feature_names_in_?": array("d"),
        "means_?": _assignable("p", "d"),
        "_covars?": either(
            *(_assignable(*shape) for shape in (("p", "d"), ("p", "d", "d"), ("p",), ("d", "d")))
        ),
    },
    "HMMClassifier": {
        "classes_": array("k"),
        "class_prior_": floats("k"),
        "estimators_": listed(_fitted("CategoricalHMM", "GaussianHMM"), "k"),
        "n_iter_": indices("k", below=None),
        "converged_": FLAG,
    },
}
