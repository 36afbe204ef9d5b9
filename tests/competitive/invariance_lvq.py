import fastpr

from ..cases import Case


def inertia(model, X, _):
    return -model.score(X)


def online_kmeans(exempt=(), **settings):
    return Case(
        fastpr.OnlineKMeans(4, random_state=0, **settings),
        error=inertia,
        live_parameters={"metric": "manhattan"},
        fit_parameters={
            "n_clusters": 3,
            "init": "random",
            "learning_rate": 0.5,
            "max_iter": 1,
            "tol": 1,
            "shuffle": False,
            "n_init": 2,
            "init_size": 9,
            "compute_labels": False,
            "batch_size": 5,
            "max_no_improvement": 1,
        },
        reports=("counts_", "inertia_"),
        exempt=dict(exempt),
    )


def lvq(exempt=(), **settings):
    return Case(
        fastpr.LVQ(random_state=0, **settings),
        fit_parameters={
            "prototypes_per_class": 2,
            "rule": "glvq" if settings.get("rule") else "gmlvq",
            "n_epochs": 1,
            "init": "random",
            "prototype_labels": [3, 2, 1, 0],
            "learning_rate": 0.5,
            "steepness": 1,
            "relevance_rate": 1,
            "n_components": 1,
            "window": 0.5,
            "epsilon": 0.5,
            "class_weight": "balanced",
            "missing_values": 0,
        },
        exempt=dict(exempt),
    )


ANGLES = "a cosine is measured from the origin"
CASES = {
    "OnlineKMeans": online_kmeans(),
    "OnlineKMeans best start": online_kmeans(n_init=3, init_size=100),
    "OnlineKMeans cosine": online_kmeans(
        {"constant column": ANGLES, "offset": ANGLES}, metric="cosine"
    ),
    "OnlineKMeans constant rate": online_kmeans(
        {
            "relative weights": "at a constant rate, weights count rows",
            "sorted stream": "a constant rate is for forgetting old rows",
        },
        learning_rate=0.01,
    ),
    "LVQ": lvq(),
    "LVQ lvq1": lvq(rule="lvq1", n_epochs=10),
    "LVQ olvq1": lvq(rule="olvq1", n_epochs=10),
    "LVQ lvq3": lvq(rule="lvq3", n_epochs=10),
    # As many components as features, but a number that a constant column leaves as it is.
    "LVQ gmlvq": lvq(rule="gmlvq", n_components=5, n_epochs=4),
    "LVQ lgmlvq": lvq(rule="lgmlvq", n_components=5, n_epochs=4),
    "LVQ balanced": lvq(class_weight="balanced", n_epochs=10),
    "LVQ gmlvq of low rank": lvq(rule="gmlvq", n_components=3, n_epochs=4),
}
