import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.sparse import coo_array, csgraph
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastpr import SOMClusterer
from fastpr.backend.competitive.som_clusters import MIN_GROUP_ROWS, agglomerate, cluster_units
from fastpr.competitive._grid import Grid

from ..datasets import data_path
from .gating import cytometry, matched_f1

IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)
both_linkages = pytest.mark.parametrize("linkage", ["average", "ward"])


@parametrize_with_checks([SOMClusterer(n_epochs=5)])
def test_estimator_checks(estimator, check):
    check(estimator)


@both_linkages
def test_merges_are_scipys_on_repeated_points(linkage):
    rng = np.random.default_rng(0)
    points, sizes = rng.normal(size=(15, 3)), 2 * MIN_GROUP_ROWS + rng.integers(60, size=15)
    expected = hierarchy.linkage(points.repeat(sizes, axis=0), linkage)[-14:, 2]
    np.testing.assert_allclose(agglomerate(points, sizes, "euclidean", linkage)[1], expected)


def test_merges_on_a_grid_are_scikit_learns():
    units, edges = np.random.default_rng(0).normal(size=(42, 3)), Grid((6, 7), True, False).edges()
    graph = coo_array((np.ones(len(edges[0])), edges))
    expected = AgglomerativeClustering(7, connectivity=graph).fit_predict(units)
    ours = cluster_units(units, np.ones(42), 0, "euclidean", "ward", 7, edges)
    assert adjusted_rand_score(ours, expected) == 1


@both_linkages
@pytest.mark.parametrize("toroidal", [False, True])
def test_connected_clusters_are_in_one_piece(linkage, toroidal):
    som = SOMClusterer(
        (12, 12),
        n_clusters=6,
        linkage=linkage,
        connected=True,
        toroidal=toroidal,
        init="random",
        radius=0.5,
        random_state=0,
    ).fit(IRIS)
    first, second = som._grid.edges()
    same = som.unit_labels_[first] == som.unit_labels_[second]
    graph = coo_array((same[same], (first[same], second[same])), (144, 144))
    assert not som.hits_.all()
    assert csgraph.connected_components(graph)[0] == len(set(som.labels_)) == 6


@both_linkages
@pytest.mark.parametrize("n_blobs", [2, 3, 7, 15])
def test_the_number_of_blobs_is_found(linkage, n_blobs):
    X, y = make_blobs(100 * n_blobs, 8, centers=n_blobs, random_state=n_blobs)
    som = SOMClusterer(linkage=linkage, random_state=0).fit(X)
    assert (som.n_clusters_, adjusted_rand_score(som.labels_, y)) == (n_blobs, 1)


def test_a_few_kinds_of_rows_are_each_a_cluster():
    assert SOMClusterer().fit(pd.DataFrame({"kind": list("abc") * 20})).n_clusters_ == 3


def test_few_clusters_are_chosen_for_small_tables():
    wine, cultivar = load_wine(return_X_y=True)
    som = SOMClusterer(standardize=True, random_state=0)
    assert matched_f1(cultivar, som.fit_predict(wine)) > 0.9
    assert som.n_clusters_ == 3
    assert som.fit(IRIS).n_clusters_ in (2, 3)


def test_few_clusters_are_chosen_for_democracies():
    scores = pd.read_csv(data_path("democracy.csv")).iloc[:, 4:9]
    assert 2 <= SOMClusterer(standardize=True, random_state=0).fit(scores).n_clusters_ <= 5


def test_cells_are_gated():
    (X, y), maps = (
        cytometry(),
        [SOMClusterer((10, 10), n_clusters=10, random_state=s) for s in range(5)],
    )
    assert np.mean([matched_f1(y, som.fit_predict(X)) for som in maps]) >= 0.92


def test_a_population_of_one_in_five_hundred_survives():
    X, y = make_blobs([12_000, 6000, 2000, 40], 8, center_box=(-6, 6), random_state=0)
    assert matched_f1(y, SOMClusterer((10, 10), n_clusters=4, random_state=0).fit_predict(X)) > 0.99


def test_profiles_are_those_of_a_group_by():
    table = IRIS.mask(np.random.default_rng(0).random(IRIS.shape) < 0.1)
    som = SOMClusterer(n_clusters=3, standardize=True, random_state=0).fit(table)
    profiles, groups = som.profiles(table), table.groupby(som.labels_)
    assert profiles.columns == table.columns.tolist()
    assert profiles.sizes.tolist() == groups.size().tolist() == sorted(groups.size())[::-1]
    np.testing.assert_allclose(profiles.means, groups.mean())
    np.testing.assert_allclose(
        profiles.z_scores, (groups.mean() - table.mean()) / table.std(ddof=0)
    )


def test_profiles_print_as_plain_text():
    table = pd.DataFrame({"a\x1b[0m": [0, 0, 0, 4000], "b": 1})
    som = SOMClusterer(2).fit(table)
    assert str(som.profiles(table)).splitlines() == [
        r"0 (75.0%): 'a\x1b[0m' 0 (-0.6 sd)",
        r"1 (25.0%): 'a\x1b[0m' 4,000 (+1.7 sd)",
    ]
    assert str(som.profiles(table[:3])) == "0 (100.0%): near the mean\n1 (0.0%): no rows"


def test_too_few_distinct_rows_give_fewer_clusters():
    with pytest.warns(UserWarning, match="only 2 units win rows"):
        som = SOMClusterer((3, 3), n_clusters=4).fit([[0.0], [1.0]] * 9)
    assert som.n_clusters_ == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": (2, 2), "n_clusters": 5}, "exceeds the units"),
        ({"shape": (200, 200)}, "too large to cluster"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"linkage": "single"}, "linkage"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SOMClusterer(**settings).fit(IRIS)


def test_a_tiny_table_does_not_get_a_cluster_for_each_row():
    rows = [[0, 0], [1, 0], [0, 1.5], [9, 9], [8, 10]]
    assert SOMClusterer(random_state=0).fit_predict(rows).tolist() == [0, 0, 0, 1, 1]
