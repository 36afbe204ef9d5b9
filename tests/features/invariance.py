import functools

import fastpr

from ..cases import Case, blobs


def shaped(n_rows, n_features):
    """Return `blobs` with another shape by default."""
    return lambda n_rows=n_rows, n_features=n_features, seed=0: blobs(n_rows, n_features, seed)


def reconstruction_error(model, X, _):
    return model.reconstruction_error(X)


def variance_within_classes(model, X, y):
    """With so many features no row is misclassified, so the projection is judged."""
    Z = model.transform(X)
    return sum(Z[y == k].var(axis=0).sum() for k in model.classes_) / Z.var(axis=0).sum()


VARIANCES = ("explained_variance_", "explained_variance_ratio_")
selector = Case(
    fastpr.FeatureSelector(),
    fit_parameters={
        "min_separability": 2,
        "max_similarity": 0.01,
        "use_stability": True,
        "stability_bounds": (0, 0),
        "max_features": 1,
    },
    reports=("stability_", "separability_", "similarity_"),
    exempt={"offset": "it returns the features themselves, and stability needs a true zero"},
)
pca = functools.partial(
    Case,
    error=reconstruction_error,
    live_parameters={"whiten": True},
    fit_parameters={
        "n_components": 1,
        "copy": False,
        "svd_solver": "arpack",
        "tol": 1,
        "iterated_power": 1,
        "n_oversamples": 1,
        "power_iteration_normalizer": "QR",
    },
    reports=(*VARIANCES, "singular_values_", "noise_variance_"),
)
lda = functools.partial(
    Case,
    fit_parameters={"n_components": 1, "priors": [1, 1, 1, 9], "shrinkage": 0.9}
    | {"store_covariance": True, "solver": "eigen", "tol": 1},
    reports=("explained_variance_ratio_", "shrinkage_", "covariance_"),
)
hebbian = functools.partial(
    Case,
    error=reconstruction_error,
    fit_parameters={"n_components": 1, "learning_rate": 1e-5, "n_epochs": 1, "tol": 1},
    reports=VARIANCES,
)
COUNTS = {"relative weights": "weights count rows, and the number of rows enters the estimate"}

CASES = {
    "FeatureSelector": selector,
    "PCA": pca(fastpr.PCA(2)),
    "PCA whitened": pca(
        fastpr.PCA(0.7, whiten=True),
        live_parameters={"whiten": False},
        reports=("explained_variance_ratio_", "singular_values_", "noise_variance_"),
    ),
    "PCA mle": pca(
        fastpr.PCA("mle"), exempt={"training rows": "it needs as many rows as features"}
    ),
    "PCA wide": pca(fastpr.PCA(3), shaped(80, 104)),
    "LDA": lda(fastpr.LDA()),
    "LDA shrunk": lda(fastpr.LDA(shrinkage=0.2, store_covariance=True)),
    "LDA OAS": lda(fastpr.LDA(shrinkage="auto"), exempt=COUNTS),
    "LDA wide": lda(fastpr.LDA(), shaped(80, 104), error=variance_within_classes, exempt=COUNTS),
    "HebbianPCA": hebbian(fastpr.HebbianPCA(2)),
    "HebbianPCA iterated": hebbian(fastpr.HebbianPCA(2), shaped(300, 45)),
    "HebbianPCA Sanger": hebbian(
        fastpr.HebbianPCA(2, learning_rate=2e-4, n_epochs=20),
        exempt={"sorted stream": "a fixed rate forgets all but the latest rows"},
    ),
}
