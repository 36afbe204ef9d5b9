import json

import numpy as np
import pytest

import fastpr

from ..test_saving import as_bytes, entries, write
from ..zoo import X, Y, fitted


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastpr"


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("perceptron", ["weights"]),
        ("perceptron", ["kept_weights"]),
        ("perceptron", ["moments", "fields", "mean"]),
        ("perceptron-trace", ["trace", 0, "fields", "x"]),
        ("perceptron-trace", ["trace", 1, "fields", "weights"]),
        ("two-layer", ["hidden_origins_"]),
        ("two-layer", ["output_classes_"]),
        ("minimum-distance", ["has_prototype"]),
        ("minimum-distance", ["moments", "fields", "weight"]),
    ],
)
@pytest.mark.parametrize("axis", [0, -1])
def test_a_short_array_is_refused(name, keys, axis, path):
    fastpr.save(fitted(name), path)
    whole = entries(path)
    node = json.loads(whole["model.json"])["model"]["state"]
    for key in keys:
        node = node[key]
    with np.load(path) as arrays:
        short = np.delete(arrays[node["array"]], 0, axis)
    write(path, whole | {node["array"]: as_bytes(short)})
    with pytest.raises(ValueError, match=f"do not fit together: {keys[0]}"):
        fastpr.load(path)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_trace_goes_on_after_loading(n_classes, path):
    model = fastpr.Perceptron(trace=True).partial_fit(X, Y % n_classes)
    fastpr.save(model, path)
    loaded = fastpr.load(path).partial_fit(X, Y % n_classes)
    np.testing.assert_equal(loaded.trace_, model.partial_fit(X, Y % n_classes).trace_)
    assert (loaded.trace_[0].epoch, loaded.trace_[-1].epoch) == (0, 1)


def test_a_class_without_rows_is_still_never_predicted(path):
    model = fastpr.MinimumDistanceClassifier().partial_fit([[5], [9]], [1, 2], classes=[0, 1, 2])
    fastpr.save(model, path)
    assert fastpr.load(path).predict([[0]]).tolist() == [1]
