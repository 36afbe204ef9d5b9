import json

import numpy as np
import pytest

import fastpr
from fastpr.saving._models import put_together, take_apart

from ..test_saving import entries
from ..zoo import fitted


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("is_categorical_", np.ones_like),
        ("categories_", lambda columns: [values[1:] for values in columns]),
        ("category_count_", lambda tables: [table[:, 1:] for table in tables]),
        ("category_count_", lambda tables: [table[1:] for table in tables]),
        ("theta_", lambda means: means[:, 1:]),
        ("moments", lambda _: None),
        ("moments", lambda moments: moments | {"mean": moments["mean"][1:]}),
        ("smoothing", str),
    ],
)
def test_damaged_fields_are_refused(name, spoil):
    parts = take_apart(fitted("bayes-mixed"))
    parts["state"][name] = spoil(parts["state"][name])
    with pytest.raises(ValueError, match="do not fit together"):
        put_together(fastpr.NaiveBayes, **parts)


def test_a_loaded_model_scores_with_the_settings_of_its_fit(tmp_path):
    X, y = [["a", 1.0, 7], ["b", 2.0, 7], ["a", 4.0, 7]], [0, 0, 1]
    model = fastpr.NaiveBayes().fit(X, y).set_params(m=50, var_smoothing=3)
    fastpr.save(model, path := tmp_path / "model")
    np.testing.assert_array_equal(fastpr.load(path).class_scores(X), model.class_scores(X))
    state = json.loads(entries(path)["model.json"])["model"]["state"]
    own = {name for name in state if not name.endswith("_")}
    assert own == {"smoothing", "moments", "more_classes", "n_rows"}
