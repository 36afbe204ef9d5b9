import io
import json

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.base import clone

import fastpr

from ..test_saving import as_bytes, entries, write
from ..zoo import X, Y, answers, waves

WIDE, WIDE_Y = waves(9, 101)


def reloaded(model, path):
    fastpr.save(model, path)
    return fastpr.load(path)


@pytest.mark.parametrize(
    ("model", "name", "spoil"),
    [
        (fastpr.LDA(), "labels", lambda values: values + 1),
        (fastpr.LDA(), "labels", lambda values: values - 1),
        (fastpr.LDA(), "rows", lambda values: values[1:]),
        (fastpr.PCA(), "rows", lambda values: values[:, 1:]),
        (fastpr.PCA(), "labels", lambda values: values + 1),
        (fastpr.PCA(), "weights", lambda values: values[1:]),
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
def test_whitening_is_as_it_was_fitted(whiten, tmp_path):
    model = fastpr.PCA(2, whiten=whiten).fit(X)
    expected = model.transform(X)
    loaded = reloaded(model.set_params(whiten=not whiten), tmp_path / "model")
    assert_equal(loaded.transform(X), expected)
