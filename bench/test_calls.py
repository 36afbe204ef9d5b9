"""The cost of one small call, and of starting a process."""

import subprocess
import sys
from functools import partial

import numpy as np
from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    svm,
)

import fastpr

from .race import OURS, Race, as_test
from .workloads import table

# Where scikit-learn has no such estimator, its k-means stands in.
PEERS = {
    "Perceptron": linear_model.Perceptron,
    "TwoLayerPerceptron": cluster.KMeans,
    "MinimumDistanceClassifier": neighbors.NearestCentroid,
    "KMeans": cluster.KMeans,
    "LVQ": cluster.KMeans,
    "SOM": cluster.KMeans,
    "PCA": decomposition.PCA,
    "LDA": discriminant_analysis.LinearDiscriminantAnalysis,
    "NaiveBayes": naive_bayes.GaussianNB,
    "AdaBoost": ensemble.AdaBoostClassifier,
    "SVC": svm.SVC,
}


def one_row(kind, data):
    X, y, X_test, _ = data
    model, rows = kind().fit(X, y), np.split(X_test[:100], 100)
    method = model.predict if hasattr(model, "predict") else model.transform
    return lambda: [method(row) for row in rows], lambda _: "-"


test_one_row = as_test(
    *(
        Race(
            f"`{name}` 100 one-row calls",
            5,
            partial(table, "satellite", "float64", 500),
            {
                OURS: partial(one_row, getattr(fastpr, name)),
                f"sklearn {peer.__name__}": partial(one_row, peer),
            },
        )
        for name, peer in PEERS.items()
    )
)


def new_process(module, name, _data):
    imports = f"from sklearn.datasets import load_iris; from {module} import {name}"
    code = f"{imports}; {name}().fit(*load_iris(return_X_y=True))"
    return partial(
        subprocess.run, [sys.executable, "-W", "ignore", "-c", code], check=True
    ), lambda _: "-"


test_start_up = as_test(
    *(
        Race(
            f"`{name}` a new process fits iris",
            0.67,
            lambda: None,
            {
                OURS: partial(new_process, "fastpr", name),
                "sklearn": partial(new_process, module, name),
            },
        )
        for name, module in (
            ("KMeans", "sklearn.cluster"),
            ("SVC", "sklearn.svm"),
            ("Perceptron", "sklearn.linear_model"),
        )
    )
)
