import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_iris

from fastpr import LVQ, SOM, KMeans, SOMClassifier, plot

X, Y = load_iris(return_X_y=True, as_frame=True)


@pytest.mark.parametrize(
    ("shape", "topology", "n_corners", "area"),
    [((4, 5), "hexagonal", 6, 0.75**0.5), ((4, 5), "rectangular", 4, 1), (20, "hexagonal", 4, 1)],
)
def test_units_tile_the_plane_and_show_their_values(shape, topology, n_corners, area):
    som, ax = SOM(shape, topology=topology).fit(X), plt.subplots()[1]
    assert plot.u_matrix(som, ax=ax) is ax
    cells = ax.collections[0]
    np.testing.assert_array_equal(cells.get_array(), som.u_matrix().ravel())
    x, y = cells.get_paths()[7].vertices[:-1].T
    assert len(x) == n_corners
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == pytest.approx(area)
    assert x.mean() == pytest.approx(som.positions_[7, -1])


def test_planes_hits_and_path():
    som = SOM((4, 5)).fit(X)
    plane = plot.component_planes(som, "petal width (cm)")
    np.testing.assert_array_equal(plane.collections[0].get_array(), som.prototypes_[:, 3])
    assert [ax.get_title() for ax in plot.component_planes(som, ax=plt.subplots(2, 2)[1])] == list(
        X
    )
    assert str(som.hits(X).max()) in plot.hits(som, X).get_title()
    line = plot.path(som, X.iloc[[0, 0, 140]]).lines[0]
    np.testing.assert_array_equal(line.get_xydata(), som.transform(X.iloc[[0, 140]])[:, ::-1])
    with pytest.raises(ValueError, match="does not know"):
        plot.component_planes(som, "stem")


def test_labels_stay_text():
    labels = np.array([r"$\nonsense$", "_hidden", "plain"])[Y]
    pair = X.iloc[:, :2].set_axis([r"$\a$", "b"], axis=1)
    for ax in (
        plot.label_map(SOMClassifier((4, 5)).fit(X, labels)),
        plot.decision_regions(LVQ().fit(pair, labels), pair, labels),
    ):
        ax.figure.canvas.draw()
        assert len(ax.get_legend().get_texts()) == 3


def test_prototypes_need_two_features():
    model = KMeans(3).fit(X.iloc[:, :2])
    drawn = plot.decision_regions(model, X.iloc[:, :2]).collections[-1].get_offsets()
    np.testing.assert_array_equal(drawn, model.cluster_centers_)
    assert len(plot.prototypes(SOM((2, 2)).fit(X.iloc[:, :2])).collections[0].get_segments()) == 5
    with pytest.raises(ValueError, match="2 features"):
        plot.prototypes(KMeans(3).fit(X))
