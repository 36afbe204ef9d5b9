import io
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone

import fastpr

from ..test_saving import RELEASED, as_bytes, entries, write
from ..zoo import ZOO, X, Y, answers, waves

WIDE, WIDE_Y = waves(9, 101)


def reloaded(model, path):
    fastpr.save(model, path)
    return fastpr.load(path)


@pytest.mark.parametrize(
    ("model", "name", "spoil"),
    [
        (fastpr.LDA(), "priors", lambda values: values[1:]),
        (fastpr.LDA(), "factor", lambda values: values[:, 1:]),
        (fastpr.PCA(), "factor", lambda values: values[:, 1:]),
        (fastpr.HebbianPCA(), "weights", lambda values: values[:1]),
        (fastpr.HebbianPCA(), "weights", lambda values: values[:, 1:]),
        (fastpr.HebbianPCA(), "variance_ratio", lambda values: values[1:]),
    ],
)
def test_damaged_fields_are_refused(model, name, spoil, tmp_path):
    fastpr.save(model.fit(WIDE, WIDE_Y), path := tmp_path / "model")
    whole = entries(path)
    entry = json.loads(whole["model.json"])["model"]["state"][name]["array"]
    write(path, whole | {entry: as_bytes(spoil(np.load(io.BytesIO(whole[entry]))))})
    with pytest.raises(ValueError, match="do not fit together"):
        fastpr.load(path)


@pytest.mark.parametrize(
    "model",
    [fastpr.PCA(2, whiten=True), fastpr.LDA(), fastpr.HebbianPCA(learning_rate=0.001)],
    ids=repr,
)
@pytest.mark.parametrize("data", [(X, Y), (WIDE, WIDE_Y)], ids=["tall", "wide"])
def test_a_stream_goes_on_from_a_file_with_a_new_class(model, data, tmp_path):
    rows, y = data
    model = clone(model).partial_fit(rows[y > 0], y[y > 0])
    loaded = reloaded(model, tmp_path / "model")
    ours, theirs = (answers(each.partial_fit(rows, y), rows) for each in (loaded, model))
    assert_equal(ours, theirs)


@pytest.mark.parametrize("whiten", [False, True])
def test_whitening_is_as_it_was_last_set(whiten, tmp_path):
    model = fastpr.PCA(2, whiten=not whiten).fit(X).set_params(whiten=whiten)
    expected = fastpr.PCA(2, whiten=whiten).fit_transform(X)
    assert_equal(reloaded(model, tmp_path / "model").transform(X), expected)


def test_format_1_whitens_as_it_was_fitted(tmp_path):
    whole = entries(RELEASED / "pca.fastpr")
    edited = whole["model.json"].replace(b'"whiten": true', b'"whiten": false')
    assert edited != whole["model.json"]
    write(tmp_path / "model", whole | {"model.json": edited})
    assert_allclose(fastpr.load(tmp_path / "model").transform(X).std(axis=0, ddof=1), 1)


def test_the_rows_of_format_1_become_a_factor():
    (rows,), model = ZOO["pca-wide"][1], fastpr.load(RELEASED / "pca-wide.fastpr")
    assert all(row.tobytes() not in pickle.dumps(model) for row in rows)
    expected = fastpr.PCA(2).fit_transform(np.vstack([rows, WIDE]))[len(rows) :]
    assert_allclose(model.partial_fit(WIDE).transform(WIDE), expected, atol=1e-10)


@pytest.mark.parametrize("kind", [fastpr.PCA, fastpr.LDA])
@pytest.mark.parametrize("batch_rows", [1, 5, None])
def test_other_rows_with_the_same_scatter_are_stored_alike(kind, batch_rows):
    """So what is stored cannot say which rows it came from."""
    rng, y = np.random.default_rng(0), np.arange(20) % 2
    rows = rng.normal(size=(20, 150))
    # An orthogonal matrix that leaves the class means alone.
    basis = np.linalg.qr(np.c_[y, 1 - y, rng.normal(size=(20, 18))])[0]
    others = (basis * np.append([1, 1], rng.choice([-1, 1], 18))) @ basis.T @ rows
    factors = []
    for table in (rows, others):
        model = kind() if batch_rows else kind().fit(table, y)
        for at in np.arange(20).reshape(-1, batch_rows) if batch_rows else []:
            model.partial_fit(table[at], y[at])
        stored = pickle.loads(pickle.dumps(model))._statistics
        assert stored.blocks == ()
        factors.append(stored.factor)
    assert_allclose(*factors, atol=1e-9)


@pytest.mark.parametrize("model", [fastpr.PCA(5), fastpr.LDA()], ids=repr)
def test_a_stream_that_is_stored_after_each_batch_equals_one_fit(model):
    rng, y = np.random.default_rng(0), np.arange(140) % 3
    rows = rng.normal(size=(140, 110)) * np.geomspace(1e-6, 1e6, 110)
    streamed = clone(model)
    for stop in range(7, 141, 7):
        batch = slice(stop - 7, stop)
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(rows[batch], y[batch])))
        if stop in (70, 140):
            expected = clone(model).fit(rows[:stop], y[:stop]).transform(rows)
            assert_allclose(streamed.transform(rows), expected, atol=1e-7 * abs(expected).max())
