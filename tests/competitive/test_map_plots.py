"""What the plots of maps and LVQ draw, and that it stays on the page."""

import itertools
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastpr import LVQ, SOM, KMeans, SOMClassifier, SOMClusterer, plot
from fastpr.plot._canvas import PALETTE

X, Y = load_iris(return_X_y=True, as_frame=True)
NAMES = [f"The Republic of Flower {k}" for k in range(len(X))]
# The prototypes of `line_map`.
LINE = np.arange(4.0)[:, None]


@pytest.fixture(scope="module")
def som():
    return SOM((4, 5), random_state=0).fit(X)


def given_map(prototypes, shape, **settings):
    return SOM(shape, init=prototypes, n_epochs=0, **settings).fit(prototypes)


@pytest.fixture(scope="module")
def line_map():
    return given_map(LINE, 4)


def area(path):
    x, y = path.vertices.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_on_the_page(ax):
    ax.figure.draw_without_rendering()
    for box in [ax.get_tightbbox(), *(text.get_window_extent() for text in ax.texts)]:
        assert (box.min > -1).all()
        assert (box.max < ax.figure.bbox.max + 1).all()


@pytest.mark.parametrize(
    ("shape", "topology", "n_corners", "size"),
    [((4, 5), "hexagonal", 6, 0.75**0.5), ((4, 5), "rectangular", 4, 1), (20, "hexagonal", 4, 1)],
)
def test_units_tile_the_plane_and_show_their_values(shape, topology, n_corners, size):
    som, ax = SOM(shape, topology=topology).fit(X), plt.subplots()[1]
    assert plot.u_matrix(som, ax=ax) is ax
    cells = ax.collections[0]
    assert_array_equal(cells.get_array(), som.u_matrix().ravel())
    x, _ = cells.get_paths()[7].vertices[:-1].T
    assert len(x) == n_corners
    assert area(cells.get_paths()[7]) == pytest.approx(size)
    assert x.mean() == pytest.approx(som.positions_[7, -1])


def test_a_long_chain_is_broken_into_lines():
    chain = given_map(np.arange(50.0)[:, None], 50)
    ax = plot.boundaries(chain, np.arange(50) >= 10)
    assert_allclose(ax.collections[0].get_paths()[12].vertices[:-1].mean(axis=0), (2, 1.5))
    middles = np.mean(ax.collections[-1].get_segments(), axis=1)
    assert_allclose(middles, [(9.5, 0), (-0.5, 1.5)], atol=1e-9)


def test_any_value_has_a_colour_bar_and_a_gap_stays_blank(line_map):
    ax = plot.unit_values(line_map, pd.Series([3, np.nan, 5, 4], name="$"), vmin=0)
    cells = ax.collections[0]
    assert (ax.get_title(), cells.get_array().tolist()) == (r"\$", [3, None, 5, 4])
    assert cells.colorbar.ax.get_ylim() == (0, 5)
    ax = plot.unit_values(line_map, ["wet", None, "dry", "wet"])
    assert legend_of(ax) == ["dry", "wet"]
    assert_allclose(ax.collections[0].get_facecolor()[:, 2], [0, 0.94, PALETTE[0, 2], 0])
    with pytest.raises(ValueError, match="unit_means"):
        plot.unit_values(line_map, Y)


def test_planes_hits_and_path(som):
    plane = plot.component_planes(som, "petal width (cm)")
    assert_array_equal(plane.collections[0].get_array(), som.prototypes_[:, 3])
    planes = plot.component_planes(som, ax=plt.subplots(2, 2)[1])
    assert [ax.get_title() for ax in planes] == list(X)
    counts = som.hits(X).ravel()
    areas = np.array([area(path) for path in plot.hits(som, X).collections[1].get_paths()])
    assert_allclose(areas / areas.max(), counts / counts.max(), atol=1e-9)
    line = plot.path(som, X.iloc[[0, 0, 140]]).lines[0]
    assert_array_equal(line.get_xydata(), som.transform(X.iloc[[0, 140]])[:, ::-1])
    with pytest.raises(ValueError, match="does not know"):
        plot.component_planes(som, "stem")


def test_planes_are_in_the_units_of_the_table():
    table = pd.DataFrame({"pay": 1e4 * X.iloc[:, 0], "kind": np.array(["a", "b", "b"])[Y]})
    som = SOM((3, 4), standardize=True).fit(table)
    pay, *kinds = plot.component_planes(som, ["pay", "kind"])
    assert 43_000 < pay.collections[0].get_clim()[0] < 55_000
    assert [ax.get_title() for ax in kinds] == ["kind=a", "kind=b"]
    assert_allclose(sum(ax.collections[0].get_array() for ax in kinds), 1)


def test_a_path_crosses_the_seam_of_a_torus():
    line = plot.path(given_map(LINE, 4, toroidal=True), LINE[[2, 3, 0]]).lines[0]
    assert_array_equal(line.get_xdata(), [2, 3, 4, np.nan, -1, 0])


@pytest.mark.parametrize(
    ("topology", "toroidal", "n_sides"),
    [("hexagonal", False, 2), ("hexagonal", True, 10), ("rectangular", False, 2),
     ("rectangular", True, 6)],
)  # fmt: skip
def test_boundaries_are_the_sides_between_clusters(topology, toroidal, n_sides):
    som = SOM((4, 5), topology=topology, toroidal=toroidal, n_epochs=0).fit(X)
    # On a torus the corner has neighbours over the seams, where a side shows twice.
    assert len(plot.boundaries(som, np.arange(20) == 0).collections[-1].get_segments()) == n_sides
    if not toroidal:
        labels, centres = np.random.default_rng(0).integers(0, 3, 20), som.positions_[:, ::-1]
        apart = np.isclose(cdist(centres, centres), 1) & (labels[:, None] < labels)
        wanted = centres[np.argwhere(apart)].mean(axis=1)
        sides = np.array(plot.boundaries(som, labels).collections[-1].get_segments())
        assert len(sides) == len(wanted)
        assert cdist(wanted, sides.mean(axis=1)).min(axis=1).max() < 1e-9
        assert_allclose(np.hypot(*(sides[:, 0] - sides[:, 1]).T), (1, 3**-0.5)[topology[0] == "h"])


def test_a_clusterer_brings_its_own_labels(som):
    model = SOMClusterer((4, 5), n_clusters=3, random_state=0).fit(X)
    wanted = plot.boundaries(som, model.unit_labels_).collections[-1].get_segments()
    planes = plot.component_planes(model, [0, 1])
    assert plot.boundaries(model, ax=planes) is planes
    assert_array_equal(planes[1].collections[-1].get_segments(), wanted)
    assert [int(text.get_text()) for text in plot.label_map(model).texts] == list(
        model.unit_labels_
    )
    tree = plot.star_tree(model)
    assert_allclose(tree.collections[1].get_facecolor()[:, :3], PALETTE[model.unit_labels_])
    with pytest.raises(ValueError, match="left the grid"):
        plot.boundaries(model, ax=tree)
    with pytest.raises(ValueError, match="needs labels"):
        plot.boundaries(som)


def test_points_lie_apart_in_their_units(som):
    points = plot.rows(som, pd.concat([X, X[:1] * np.nan]), [*Y, 0]).collections[-1]
    places, radii = points.get_offsets(), points.get_widths() / 2
    assert_array_equal(cdist(places, som.positions_[:, ::-1]).argmin(axis=1), som.winners(X))
    assert (cdist(places, places) + np.eye(150) > 0.99 * (radii + radii[:, None])).all()
    assert_allclose(points.get_facecolor()[:, :3], PALETTE[Y])


def test_a_sample_of_many_rows_keeps_the_rare_ones(line_map):
    many, rare = np.zeros((100_000, 1)), np.arange(100_000) == 777
    many[555] = 3
    ax = plot.rows(line_map, many, rare)
    points = ax.collections[-1]
    assert ax.texts[0].get_text() == f"{len(points.get_offsets()):,} of 100,000 rows shown"
    assert len(points.get_offsets()) < 21_000
    assert points.get_offsets()[:, 0].max() == 3
    assert len(np.unique(points.get_facecolor(), axis=0)) == 2


@pytest.mark.parametrize(("shape", "size"), [((2, 2), None), ((6, 6), (7, 6)), ((50, 50), None)])
def test_names_are_readable_and_all_accounted_for(shape, size):
    som = SOM(shape, n_epochs=3).fit(X)
    ax = plot.label_map(som, X, NAMES, ax=size and plt.subplots(figsize=size)[1])
    assert_on_the_page(ax)
    boxes = [text.get_window_extent().padded(-1) for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert min(text.get_fontsize() for text in ax.texts) > 6
    texts = [text.get_text() for text in ax.texts]
    counted = sum(map(int, re.findall(r"(?:\+|no room for )(\d+)", " ".join(texts))))
    assert sum(text.startswith("The") for text in texts) + counted == len(X)


def test_names_stand_in_their_units(som):
    ax = plot.rows(som, X, Y, names=range(150))
    rows = [int(text.get_text()) for text in ax.texts]
    assert sorted(rows) == list(range(150))
    nearest = cdist(
        np.add([text.get_position() for text in ax.texts], (0.05, 0)), som.positions_[:, ::-1]
    )
    assert_array_equal(nearest.argmin(axis=1), som.winners(X)[rows])
    assert_allclose(ax.collections[-1].get_facecolor()[:, :3], PALETTE[Y[rows]])
    with pytest.raises(ValueError, match="each of the 150 rows"):
        plot.rows(som, X, names=["a"])


def test_many_labels_are_written_once_on_each_patch():
    rows = np.arange(120.0)[:, None]
    labels = [f"kind {k // 3}" for k in range(120)]
    ax = plot.label_map(given_map(rows, (4, 30), topology="rectangular"), rows, labels)
    assert ax.get_legend() is None
    assert sorted(text.get_text() for text in ax.texts) == sorted(set(labels))


def test_slices_are_the_shares_of_the_classes(line_map):
    ax = plot.pies(line_map, LINE[[0, 0, 0, 0, 2]], list("abbbb"))
    first, second, whole = ax.collections[-1].get_paths()
    assert area(second) / area(first) == pytest.approx(3, rel=0.01)
    assert (first.vertices * (1, -1) > -1e-9).all()  # from noon to three
    assert_allclose(whole.vertices[0], (2, 0))
    assert area(whole) < area(first) + area(second)
    assert_allclose(ax.collections[-1].get_facecolor()[:, :3], PALETTE[[0, 1, 1]])
    classes = [*range(40), *range(11, 40)]
    assert legend_of(plot.pies(line_map, np.zeros((69, 1)), classes))[-2:] == ["39", "11 others"]


def test_fans_and_lines_show_the_prototypes(som):
    low, span = som.prototypes_.min(axis=0), np.ptp(som.prototypes_, axis=0)
    ax = plot.codes(som)
    centres, tips = np.array([p.vertices[:2] for p in ax.collections[-1].get_paths()]).swapaxes(
        0, 1
    )
    assert_allclose(centres[::4], som.positions_[:, ::-1])
    lengths = np.hypot(*(tips - centres).T).reshape(20, 4)
    assert_allclose(lengths / lengths.max(), (som.prototypes_ - low) / span, atol=1e-9)
    assert legend_of(ax) == list(X)
    lines = np.array(plot.codes(som, kind="lines").collections[-1].get_segments())
    heights = som.positions_[:, :1] - lines[..., 1]
    assert np.corrcoef(heights.ravel(), som.prototypes_.ravel())[0, 1] == pytest.approx(1)


def test_fans_take_the_features_that_vary_most():
    wide = given_map(LINE * np.arange(40), 4)
    assert legend_of(plot.codes(wide, kind="fans")) == [f"feature {k}" for k in range(10, 40)]
    assert len(plot.codes(wide).collections[-1].get_segments()[0]) == 40


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_stars_lie_apart_on_the_shortest_tree(metric):
    prototypes = np.random.default_rng(0).normal(size=(60, 5))
    edges, stars, _ = plot.star_tree(given_map(prototypes, (6, 10), metric=metric)).collections
    ends = cdist(np.concatenate(edges.get_segments()), stars.get_offsets()).argmin(axis=1)
    tree = minimum_spanning_tree(cdist(*[prototypes] * 2, metric.replace("manhattan", "cityblock")))
    wanted = {frozenset(edge) for edge in zip(*tree.nonzero(), strict=True)}
    assert {frozenset(edge) for edge in ends.reshape(-1, 2)} == wanted
    assert pdist(stars.get_offsets()).min() >= stars.get_widths().max()


def test_a_tree_joins_equal_units_and_sizes_them_by_their_rows():
    same = given_map(np.array([[0.0], [0.0], [0.0], [1.0]]), 4)
    edges, stars, pies = plot.star_tree(same, [[0], [1], [1]], list("aab")).collections
    assert (len(edges.get_segments()), len(pies.get_paths())) == (3, 3)
    assert stars.get_widths().argsort(kind="stable").tolist() == [1, 2, 0, 3]


def test_a_map_too_large_to_read_is_refused():
    large = SOM(20_001, n_epochs=0).fit(LINE)
    for draw in (plot.codes, plot.star_tree):
        with pytest.raises(ValueError, match="units, not 20,001"):
            draw(large)


def test_history(som, line_map):
    line = plot.history(som).lines[0]
    assert_array_equal(line.get_xydata(), list(enumerate(som.history_, 1)))
    with pytest.raises(ValueError, match="empty"):
        plot.history(line_map)


def test_relevances_and_the_learned_plane():
    model = LVQ(1, rule="gmlvq", random_state=0).fit(X, Y)
    ax = plot.relevances(model, max_features=3)
    best = pd.Series(model.relevance_matrix_.diagonal(), X.columns).nlargest(3)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(best.index)
    assert_allclose([bar.get_width() for bar in ax.patches], best)
    drawn = [one.get_offsets() for one in plot.learned_plane(model, X, Y).collections]
    assert_allclose(np.vstack(drawn[::2]), model.project(X, 2))
    prototypes = pd.DataFrame(model.prototypes_, columns=X.columns)
    assert_allclose(np.vstack(drawn[1::2]), model.project(prototypes, 2))
    with pytest.raises(ValueError, match="rule='gmlvq'"):
        plot.relevances(LVQ(n_epochs=0).fit(X, Y))


def test_local_metrics_and_one_of_a_single_axis():
    model = LVQ(2, rule="lgmlvq", n_components=1, n_epochs=3, random_state=0).fit(X, Y)
    ax = plot.relevances(model)
    order = X.columns.get_indexer([label.get_text() for label in ax.get_yticklabels()])
    assert_allclose(ax.images[0].get_array().T, np.square(model.omega_[:, 0, order]))
    points = plot.learned_plane(model, X, Y, prototype=4).collections[0].get_offsets()
    assert_allclose(points[:, :1], model.project(X[:50], 1, prototype=4))


@pytest.mark.parametrize("layout", ["ours", None, "constrained"])
def test_legends_stay_on_the_page(som, line_map, layout):
    labels = [f"a class with a very long name, number {k % 28}" for k in range(150)]
    for draw in (
        lambda ax: plot.pies(som, X, labels, ax=ax),
        lambda ax: plot.rows(som, X, labels[:5] * 30, ax=plot.u_matrix(som, ax=ax)),
        lambda ax: plot.codes(line_map, ax=plot.label_map(line_map, LINE, labels[:4], ax=ax)),
    ):
        assert_on_the_page(draw(None if layout == "ours" else plt.subplots(layout=layout)[1]))


def test_labels_stay_text():
    labels = np.array([r"$\nonsense$", "_hidden", "plain"])[Y]
    table = X.iloc[:, :3].set_axis(np.unique(labels), axis=1)
    som, pair = SOMClassifier((2, 3)).fit(table, labels), table.iloc[:, :2]
    lvq = LVQ(rule="gmlvq", n_epochs=1).fit(pair, labels)
    for ax in (
        plot.label_map(som),
        plot.pies(som),
        plot.rows(som, table[::50], labels[::50], names=labels[::50]),
        plot.star_tree(som),
        plot.decision_regions(lvq, pair, labels),
        plot.learned_plane(lvq),
    ):
        ax.figure.draw_without_rendering()
        assert legend_of(ax)[:2] == [r"\$\nonsense\$", "_hidden"]
    for ax in (plot.relevances(lvq), plot.component_planes(som, 0)):
        ax.figure.draw_without_rendering()


def test_colours_stay_apart_for_the_colour_blind():
    # Machado, Oliveira and Fernandes (2009): protanopia, deuteranopia and tritanopia.
    eyes = [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])

    def least_difference(colours):
        linear = np.where(colours < 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
        roots = np.cbrt(np.clip(linear @ np.transpose(eyes, (0, 2, 1)), 0, 1) @ to_xyz.T)
        return min(map(min, map(pdist, roots @ [[0, 500, 0], [116, -500, 200], [0, 0, -200]])))

    assert least_difference(PALETTE[:15]) > 15
    assert least_difference(PALETTE) > 11
    assert least_difference(np.array([to_rgb(f"C{k}") for k in range(10)])) < 5


NEEDS = {
    SOM: {
        "u_matrix": (), "component_planes": (), "unit_values": (Y,), "hits": (X,), "rows": (X,),
        "label_map": (X, Y), "pies": (X, Y), "codes": (), "star_tree": (), "boundaries": (),
        "path": (X,), "history": (), "prototypes": (),
    },
    LVQ: {"relevances": (), "learned_plane": (X,)},
}  # fmt: skip


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in NEEDS for name in NEEDS[kind]])
def test_a_wrong_model_is_told_what_to_pass(kind, name):
    draw, arguments = getattr(plot, name), NEEDS[kind][name]
    with pytest.raises(NotFittedError, match="Call fit first"):
        draw(kind(), *arguments)
    with pytest.raises(TypeError, match=r"pipeline\[-1\]"):
        draw(make_pipeline(StandardScaler(), kind()), *arguments)
    with pytest.raises(TypeError, match="best_estimator_"):
        draw(GridSearchCV(kind(), {}), *arguments)
    with pytest.raises(TypeError, match="not DataFrame"):
        draw(X, *arguments)
    assert not plt.get_fignums()


def test_prototypes_need_two_features():
    model = KMeans(3).fit(X.iloc[:, :2])
    drawn = plot.decision_regions(model, X.iloc[:, :2]).collections[-1].get_offsets()
    assert_array_equal(drawn, model.cluster_centers_)
    assert len(plot.prototypes(SOM((2, 2)).fit(X.iloc[:, :2])).collections[0].get_segments()) == 5
    with pytest.raises(ValueError, match="2 features"):
        plot.prototypes(KMeans(3).fit(X))


@pytest.mark.parametrize(
    "y", [["a", None, "b", "a"], pd.array(["a", None, "b", "a"]), pd.cut([1, 9, 3, 1], [0, 2.5, 4])]
)
def test_rows_may_lack_labels(line_map, y):
    assert len(plot.pies(line_map, LINE, y).collections[-1].get_paths()) == 3
    assert legend_of(plot.rows(line_map, LINE, y)) == [str(y[0]), str(y[2]), "no label"]


def test_unit_values_may_hold_the_nulls_of_pandas(line_map):
    shaded = plot.unit_values(line_map, [1, pd.NA, 2, 3]).collections[0].get_array()
    assert shaded.tolist() == [1, None, 2, 3]
    flags = pd.array([True, None, False, True])
    assert legend_of(plot.unit_values(line_map, flags)) == ["False", "True"]
