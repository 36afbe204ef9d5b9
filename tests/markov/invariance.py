import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr

from fastpr import (
    GMMHMM,
    CategoricalHMM,
    GaussianHMM,
    HMMClassifier,
    MarkovChain,
    MultinomialHMM,
    PoissonHMM,
)

from ..cases import TABLES, VECTORS, Case, blobs, frame

IN_ORDER = {"rows apart": "a step's answer rests on the other steps of its sequence"}
TRAINING = {
    "startprob_prior": 3,
    "transmat_prior": 3,
    "n_iter": 1,
    "tol": 1e9,
    "n_init": 2,
    "params": "s",
    "init_params": "",
    "implementation": "scaling",
}
STEPS = VECTORS | {
    "pandas frame": lambda x: pd.DataFrame({"x": x}).convert_dtypes(),
    "polars frame": lambda x: pl.DataFrame({"x": x.tolist()}),
    "pyarrow table": lambda x: pa.table({"x": x.tolist()}),
    "dask": lambda x: da.from_array(x, 70),
}


def regimes(*shape, **keywords):
    """Rows that stay in one class for a while."""
    X, y = blobs(*shape, **keywords)
    X = X[np.lexsort((y, np.arange(len(y)) // 50))]
    # Between the classes, so that the start probabilities matter.
    X[0] = X.mean(axis=0).round()
    return (X,)


def symbols():
    return (regimes()[0].argmax(axis=1),)


def counts(*shape, **keywords):
    return (np.abs(regimes(*shape, **keywords)[0] * 9).round(),)


def words_with_gaps():
    return (np.where(np.arange(300) % 7 == 3, None, words()[0]),)


def words():
    return (np.array(["ash", "élm", "oak", "yew", "fir"])[symbols()[0]],)


def labelled(steps):
    """Cut steps into sequences of twenty, in two classes that overlap."""
    sequences = steps.reshape(-1, 20, *steps.shape[1:])
    return sequences, np.arange(len(sequences)) % 3 == 0


def each(container):
    return lambda sequences: [container(sequence) for sequence in sequences]


def gaussian(covariance_type="diag", **settings):
    return Case(
        GaussianHMM(4, covariance_type, n_iter=30, random_state=0, **settings),
        regimes,
        live_parameters={
            "n_components": 2,
            "algorithm": "map",
            "covariance_type": "tied" if covariance_type == "diag" else "diag",
        },
        fit_parameters=TRAINING
        | {"topology": "left-right", "min_covar": 9.0}
        | dict.fromkeys(("means_prior", "means_weight", "covars_prior", "covars_weight"), 5),
        exempt=IN_ORDER,
    )


def mixture(covariance_type="diag", **settings):
    case = gaussian(covariance_type)
    case.model = GMMHMM(
        2, 2, covariance_type=covariance_type, random_state=0, **{"n_iter": 5} | settings
    )
    case.live_parameters |= {"n_components": 3, "n_mix": 3}
    case.fit_parameters |= {"weights_prior": 3}
    return case


def of_counts(kind, fit_parameters, **settings):
    return Case(
        kind(4, n_iter=30, random_state=0, **settings),
        counts,
        live_parameters={"n_components": 2, "algorithm": "map"},
        fit_parameters=TRAINING | {"topology": "left-right"} | fit_parameters,
        exempt=IN_ORDER
        | {
            "constant column": "a count is whole, and a constant one is still an outcome",
            "offset": "a count has a true zero",
        },
    )


def categorical(**settings):
    return Case(
        CategoricalHMM(4, n_iter=12, random_state=0, **settings),
        symbols,
        STEPS,
        is_table=False,
        live_parameters={"n_components": 2, "algorithm": "map", "n_features": 9},
        fit_parameters=TRAINING | {"topology": "left-right", "emissionprob_prior": 3},
        exempt=IN_ORDER,
    )


def classifier(estimator, data, containers):
    return Case(
        HMMClassifier(estimator),
        lambda: labelled(data()[0]),
        containers,
        is_table=False,
        fit_parameters={"estimator": GaussianHMM(1), "priors": [0.01, 0.99]},
    )


CASES = {
    "MarkovChain": Case(
        MarkovChain(),
        words,
        STEPS,
        is_table=False,
        fit_parameters={"smoothing": 5},
        exempt={"rows apart": "its only answer is a score for all the steps together"},
    ),
    "MarkovChain with gaps": Case(
        MarkovChain(),
        words_with_gaps,
        {name: container for name, container in STEPS.items() if name != "dask"},
        is_table=False,
        fit_parameters={"smoothing": 5},
        exempt={"rows apart": "its only answer is a score for all the steps together"},
    ),
    "CategoricalHMM": categorical(),
    "CategoricalHMM left-right": categorical(topology="left-right"),
    "GaussianHMM": gaussian(),
    "GaussianHMM full": gaussian("full"),
    "GaussianHMM spherical": gaussian("spherical"),
    "GaussianHMM tied": gaussian("tied"),
    "GaussianHMM left-right": gaussian(topology="left-right"),
    "GaussianHMM with a prior": gaussian("full", covars_prior=0.01, covars_weight=9),
    "GMMHMM": mixture(n_iter=30),
    "GMMHMM full": mixture("full"),
    "GMMHMM spherical": mixture("spherical"),
    "GMMHMM tied left-right": mixture("tied", topology="left-right"),
    "PoissonHMM": of_counts(PoissonHMM, {"lambdas_prior": 5, "lambdas_weight": 5}, n_init=1),
    "MultinomialHMM": of_counts(MultinomialHMM, {"n_trials": 5, "emissionprob_prior": 3}, n_init=1),
    "HMMClassifier": classifier(
        GaussianHMM(2, n_iter=3),
        regimes,
        {
            "xarray": xr.DataArray,
            "series of arrays": lambda X: pd.Series(list(X)),
            "dask": lambda X: da.from_array(X, 4),
        }
        | {
            f"list of {name}": each(TABLES[name])
            for name in ("list", "pandas", "pandas nullable", "polars", "pyarrow", "xarray")
        },
    ),
    "HMMClassifier of symbols": classifier(
        CategoricalHMM(2, n_iter=6, emissionprob_prior=1.1),
        symbols,
        {f"list of {name}": each(container) for name, container in STEPS.items()}
        | {name: TABLES[name] for name in ("list", "pandas", "polars", "pyarrow", "xarray", "dask")}
        | {"pandas nullable": lambda X: frame(X).astype("Int64")},
    ),
}
