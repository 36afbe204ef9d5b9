import json

import numpy as np
import pytest

import fastpr

from ..test_saving import as_bytes, entries, write
from ..zoo import fitted


@pytest.mark.parametrize(
    ("field", "values"),
    [
        *(
            (field, np.full(5, index))
            for field in ("feature", "left", "right")
            for index in (-1, 99)
        ),
        ("feature", np.zeros(5)),
        ("threshold", np.zeros(4)),
        ("missing_left", np.full(5, 2)),
    ],
)
def test_damaged_stumps_are_refused(field, values, tmp_path):
    fastpr.save(fitted("adaboost"), path := tmp_path / "model")
    whole = entries(path)
    stumps = json.loads(whole["model.json"])["model"]["state"]["estimators"]["fields"]
    write(path, whole | {stumps[field]["array"]: as_bytes(values)})
    with pytest.raises(ValueError, match=f"do not fit together: estimators {field}"):
        fastpr.load(path)
