import pytest

import fastpr
from fastpr.saving._models import put_together, take_apart

from ..zoo import fitted


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("covars", lambda covars: covars[1:]),
        ("covars", lambda covars: covars[:, 1:]),
        ("monitor", lambda monitor: monitor | {"history": ["high"]}),
        ("monitor", lambda monitor: {"history": monitor["history"]}),
    ],
)
def test_damaged_fields_are_refused(name, spoil):
    parts = take_apart(fitted("gaussian-hmm"))
    parts["state"][name] = spoil(parts["state"][name])
    with pytest.raises(ValueError, match="do not fit together"):
        put_together(fastpr.GaussianHMM, **parts)


def test_covariances_that_were_assigned_alone_are_kept(tmp_path):
    model = fastpr.GaussianHMM(2)
    model.covars_ = [[1], [2]]
    fastpr.save(model, tmp_path / "model")
    loaded = fastpr.load(tmp_path / "model")
    loaded.means_ = [[0], [1]]
    assert loaded.covars_.ravel().tolist() == [1, 2]
