import pickle

import numpy as np
import pytest
from minisom import MiniSom
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.extmath import randomized_svd

import fastpr
from fastpr import SOM, SOMClassifier
from fastpr._kernels.competitive.nearest import search_prefiltered
from fastpr.backend.competitive import MapSample
from fastpr.backend.core import chunks
from fastpr.reference.competitive.som import influence

from ..helpers import peak_bytes
from ..kernel_calls import calls_to

ALGORITHMS = ["batch", "online"]
METRICS = {"euclidean": "euclidean", "cosine": "cosine", "manhattan": "cityblock"}
IRIS, DIGITS = load_iris().data, load_digits().data / 16


def untrained(prototypes, shape, **settings):
    return SOM(shape, init=prototypes, n_epochs=0, **settings).fit(prototypes)


def with_missing(X, share=0.2):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


@parametrize_with_checks(
    [SOM(n_epochs=5), SOM((3, 4), algorithm="online", n_epochs=3), SOMClassifier()],
    expected_failed_checks=lambda som: (
        {"check_sample_weight_equivalence_on_dense_data": "it shuffles the rows"}
        if som.algorithm == "online"
        else {}
    ),
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("X", [IRIS, DIGITS, np.random.default_rng(0).random((2000, 2))])
def test_defaults_give_a_well_ordered_map(algorithm, X):
    som = SOM(algorithm=algorithm, random_state=0).fit(X)
    assert len(som.prototypes_) == pytest.approx(5 * len(X) ** 0.5, rel=0.2)
    assert som.topographic_error(X) < 0.12
    assert som.quantization_error(X) < 0.55 * np.linalg.norm(X - X.mean(axis=0), axis=1).mean()


def test_errors_are_as_low_as_minisoms_and_measured_alike():
    ours, theirs = [], []
    for seed in range(5):
        peer = MiniSom(8, 9, 64, sigma=3, learning_rate=0.5, random_seed=seed)
        peer.random_weights_init(DIGITS)
        schedule = {"radius": (3, 1), "learning_rate": (0.5, 0.5 / 3), "n_epochs": 2}
        som = SOM(
            topology="rectangular",
            algorithm="online",
            init=peer.get_weights(),
            random_state=seed,
            **schedule,
        )
        som.fit(DIGITS)
        peer.train(DIGITS, 2 * len(DIGITS), random_order=True)
        ours.append((som.quantization_error(DIGITS), som.topographic_error(DIGITS)))
        theirs.append((peer.quantization_error(DIGITS), peer.topographic_error(DIGITS)))
    som.prototypes_ = peer.get_weights().reshape(-1, 64)
    assert (som.quantization_error(DIGITS), som.topographic_error(DIGITS)) == pytest.approx(
        theirs[-1]
    )
    np.testing.assert_array_equal(som.hits(DIGITS), peer.activation_response(DIGITS))
    np.testing.assert_allclose(som.u_matrix() / som.u_matrix().max(), peer.distance_map("mean"))
    assert (np.mean(ours, axis=0) < np.mean(theirs, axis=0) + 0.01).all()


@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble", "square"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("shape", "topology", "toroidal"),
    [
        ((4, 5), "hexagonal", True),
        ((5, 3), "hexagonal", False),
        ((3, 7), "rectangular", True),
        (9, "hexagonal", True),
    ],
)
def test_a_batch_epoch_is_the_weighted_mean(neighborhood, metric, shape, topology, toroidal):
    X = np.random.default_rng(0).normal(size=(60, 3))
    start = X[: np.prod(shape)] * 2
    settings = {
        "neighborhood": neighborhood,
        "metric": metric,
        "topology": topology,
        "toroidal": toroidal,
    }
    som = SOM(shape, init=start, n_epochs=1, radius=1.3, **settings).fit(X)
    places, period = som.positions_, som._grid.period()
    h = np.array([[influence(a, b, period, 1.3, neighborhood) for b in places] for a in places])
    h = h[:, cdist(X, start, METRICS[metric]).argmin(axis=1)]
    X = normalize(X) if metric == "cosine" else X
    np.testing.assert_allclose(som.prototypes_, h @ X / h.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_one_hexagonal_update_moves_seven_units(algorithm):
    start = np.arange(25.0)[:, None]
    som = SOM(
        (5, 5), init=start, neighborhood="bubble", radius=(1, 1), n_epochs=1, algorithm=algorithm
    )
    assert np.count_nonzero(som.fit([[12.1]]).prototypes_ != start) == 7


@pytest.mark.parametrize(("topology", "count"), [("hexagonal", 6), ("rectangular", 8)])
def test_every_unit_of_a_torus_has_all_its_neighbours(topology, count):
    som = untrained(np.eye(24), (4, 6), topology=topology, toroidal=True)
    assert set(np.bincount(som._grid.edges()[0])) == {count}
    np.testing.assert_allclose(som.u_matrix(), np.full((4, 6), 2**0.5))


@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
@pytest.mark.parametrize("shape", [(1, 2), (1, 5), (2, 1), (2, 2), (4, 2), (6, 5), (2,), (7,)])
def test_units_touch_if_their_positions_do(shape, topology, toroidal):
    W = np.random.default_rng(0).normal(size=(np.prod(shape), 9))
    som = untrained(W, shape, topology=topology, toroidal=toroidal)
    diffs = np.abs(som.positions_[:, None] - som.positions_)
    squares = np.square(np.minimum(diffs, som._grid.period() - diffs)).sum(axis=2)
    touching = (squares > 0) & (squares < 2.5)
    assert sorted(zip(*som._grid.edges(), strict=True)) == list(map(tuple, np.argwhere(touching)))
    np.testing.assert_allclose(som.u_matrix().ravel(), cdist(W, W).mean(axis=1, where=touching))


@pytest.mark.parametrize("n_features", [1, 2, 16, 37, 600])
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_batch_epoch_of_many_units_and_features(n_features, missing, dtype):
    rng = np.random.default_rng(0)
    start = rng.normal(size=(273, n_features)).astype(dtype)
    X = with_missing(rng.normal(size=(900, n_features)), missing).astype(dtype)
    before = SOM((13, 21), init=start, n_epochs=0).fit(X)
    h = np.exp(-cdist(before.positions_, before.transform(X), "sqeuclidean") / 50)
    after = SOM((13, 21), init=start, n_epochs=1, radius=5).fit(X).prototypes_
    np.testing.assert_allclose(after, h @ np.nan_to_num(X) / (h @ ~np.isnan(X)), atol=1e-7)


@pytest.mark.parametrize("n_features", [5, 100])
def test_the_start_lies_on_the_principal_plane(n_features):
    X = np.random.default_rng(0).normal(size=(300, n_features)) * 0.5 ** np.arange(n_features)
    pca, start = PCA(2).fit(X), SOM((4, 9), n_epochs=0).fit(X).prototypes_
    np.testing.assert_allclose(pca.inverse_transform(pca.transform(start)), start, atol=1e-8)
    spans = np.ptp(pca.transform(start), axis=0)
    np.testing.assert_allclose(spans, 3 * pca.transform(X).std(axis=0))


@pytest.mark.parametrize("method", ["partial_fit", "impute", "hits", "topographic_error"])
def test_a_fitted_map_refuses_infinity(method):
    with pytest.raises(ValueError, match="infinity"):
        getattr(SOM().fit(IRIS), method)([[1, 2, np.inf, 4]])


def test_prototypes_that_do_not_fit_the_grid_are_refused():
    som = SOM().fit(IRIS)
    som.prototypes_ = som.prototypes_[:7]
    for call in (som.u_matrix, lambda: som.partial_fit(IRIS)):
        with pytest.raises(ValueError, match=r"prototypes|must have length"):
            call()


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
@pytest.mark.parametrize("shape", [(2, 5), (5, 2), (1, 4), (6,)])
def test_rows_are_not_taken_for_columns(shape, topology):
    places = SOM(shape, topology=topology, n_epochs=0).fit(IRIS).positions_
    som = untrained(places, shape, topology=topology)
    assert som.topographic_error(places) == 0
    np.testing.assert_array_equal(som.transform(places), places)


def test_unreached_units_keep_their_weights():
    start = np.arange(16.0)[:, None]
    som = SOM((4, 4), init=start, radius=(0.05, 0.05), n_epochs=1).fit([[0.25], [-0.75]])
    assert som.prototypes_.ravel().tolist() == [-0.25, *range(1, 16)]


def test_one_metric_in_every_method():
    som, row = untrained(np.array([[10.0, 0], [1, 1]]), 2, metric="cosine"), [[2, 0]]
    assert (som.predict(row).item(), som.transform(row).item(), som.hits(row).tolist()) == (
        0,
        0,
        [1, 0],
    )
    assert som.quantization_error(row) == 0
    np.testing.assert_allclose(som.u_matrix(), 1 - 0.5**0.5)
    np.testing.assert_allclose(som.impute([[3, np.nan]]), [[3, 0]])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("missing", [0, 0.02])
def test_measures_agree_with_a_matrix_of_distances(metric, missing, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 500)
    X = with_missing(DIGITS, missing)
    som = SOM((6, 7), metric=metric, n_epochs=5, random_state=0).fit(X)
    matrix = np.vstack([cdist([x[x == x]], som.prototypes_[:, x == x], METRICS[metric]) for x in X])
    first, second = matrix.argsort(axis=1)[:, :2].T
    apart = np.linalg.norm(som.positions_[first] - som.positions_[second], axis=1) > 1.01
    np.testing.assert_array_equal(som.predict(X), first)
    assert som.quantization_error(X) == pytest.approx(matrix.min(axis=1).mean())
    assert som.topographic_error(X) == apart.mean()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_imputation_beats_the_mean(algorithm):
    X = with_missing(DIGITS)
    X[0] = np.nan
    missing, som = np.isnan(X), SOM(algorithm=algorithm, random_state=0).fit(X)
    filled = som.impute(X)
    np.testing.assert_array_equal(np.isnan(X), missing)
    np.testing.assert_array_equal(filled[~missing], X[~missing])
    assert (
        np.square(filled - DIGITS)[missing].mean()
        < 0.5 * np.square(np.nanmean(X, axis=0) - DIGITS)[missing].mean()
    )
    assert som.quantization_error(X) == pytest.approx(som.quantization_error(X[1:]))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_partial_fit_goes_on_with_the_schedule(algorithm):
    settings = {"algorithm": algorithm, "n_epochs": 4, "random_state": 0}
    streamed = SOM(**settings)
    for _ in range(4):
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(IRIS)))
    np.testing.assert_array_equal(streamed.prototypes_, SOM(**settings).fit(IRIS).prototypes_)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_stream_of_small_batches_gives_a_good_map(algorithm):
    X = np.random.default_rng(0).random((8000, 2))
    streamed = SOM((6, 6), algorithm=algorithm, random_state=0)
    for batch in np.split(X, 800):
        streamed.partial_fit(batch)
    assert streamed.quantization_error(X) < 1.1 * SOM((6, 6), random_state=0).fit(
        X
    ).quantization_error(X)
    assert streamed.topographic_error(X) < 0.05


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_float32_far_from_the_origin(algorithm):
    X = (DIGITS * 16 + 1e6).astype(np.float32)
    near, far = (
        SOM((6, 6), algorithm=algorithm, random_state=0).fit(rows) for rows in (DIGITS * 16, X)
    )
    assert far.quantization_error(X) == pytest.approx(
        near.quantization_error(DIGITS * 16), rel=1e-3
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_memory_stays_well_under_the_inputs(algorithm, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 20_000)
    X, som = (
        np.random.default_rng(0).random((400_000, 16), np.float32),
        SOM((8, 8), algorithm=algorithm, n_epochs=1),
    )
    _, peak = peak_bytes(
        lambda: (som.fit(X).predict(X), som.score(X), som.topographic_error(X), som.hits(X))
    )
    assert peak < X.nbytes / 3


def test_same_bits_on_any_number_of_threads():
    results = []
    for n in (1, 2, 5):
        with fastpr.threads(n):
            results.append(
                SOM((20, 20), n_epochs=3, random_state=0).fit(np.tile(DIGITS, (10, 1))).prototypes_
            )
    np.testing.assert_array_equal(results, [results[0]] * 3)


def test_rows_of_only_nan_teach_nothing():
    X, y = [[0.0], [1.0], [np.nan], [np.nan]], list("abcc")
    assert sorted(SOMClassifier(2, radius=0).fit(X, y).unit_labels_) == ["a", "b"]
    som = untrained(np.array(X[:2]), 2)
    assert som.partial_fit(X[2:]).prototypes_.tolist() == X[:2]


def test_classifier_in_a_grid_search_on_a_data_frame():
    X, y = load_digits(return_X_y=True, as_frame=True)
    search = GridSearchCV(SOMClassifier(random_state=0), {"shape": [(3, 3), (14, 14)]}, cv=3).fit(
        X, y.astype(str)
    )
    assert search.best_params_ == {"shape": (14, 14)}
    assert search.best_score_ > 0.9
    assert search.best_estimator_.unit_labels_.shape == (196,)


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"shape": (10**6, 10**6)}, IRIS, "too large"),
        ({"shape": (2, 2, 2)}, IRIS, "shape"),
        ({"shape": (5, 4), "toroidal": True}, IRIS, "even number of rows"),
        ({"shape": (2, 2), "init": IRIS[:5]}, IRIS, "init must have shape"),
        ({"radius": (1, -1)}, IRIS, "radius"),
        ({"algorithm": "online", "learning_rate": 3}, IRIS, "learning_rate"),
        ({"topology": "triangular"}, IRIS, "topology"),
        ({}, IRIS * [1, 1, np.nan, 1], "only NaN in column 2"),
        ({}, with_missing(IRIS) * [1, np.inf, 1, 1], "infinity"),
        ({}, IRIS * 1e300, "rescale"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(settings, X, message):
    som = SOM().fit(IRIS).set_params(**settings)
    before = pickle.dumps(som)
    with pytest.raises(ValueError, match=message):
        som.fit(X)
    assert pickle.dumps(som) == before


@pytest.mark.parametrize("shape", [(300, 100), (70, 100), (3, 100)])
def test_the_estimated_plane_is_scikit_learns(shape):
    X = np.random.default_rng(0).normal(size=shape)
    deviations, axes = MapSample(X, np.zeros(100)).principal_plane()
    _, singular, expected = randomized_svd(X, 2, n_oversamples=6, n_iter=4, random_state=0)
    np.testing.assert_allclose(deviations, singular / len(X) ** 0.5)
    np.testing.assert_allclose(np.abs(axes), np.abs(expected), atol=1e-10)


def test_a_batch_fit_reaches_its_kernel_in_five_calls():
    X = np.tile(DIGITS, (10, 1))
    calls = calls_to(search_prefiltered, lambda: SOM((10, 10), n_epochs=2).fit(X))
    assert "map_threads" in calls
    assert len(calls) <= 5, calls
