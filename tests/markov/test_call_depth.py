import numpy as np
import pytest

from fastpr import GaussianHMM
from fastpr._kernels.markov import extended_range, forward_backward
from fastpr.backend.markov import forward_backward as passes

from ..kernel_calls import calls_to


@pytest.mark.parametrize("lengths", [[80_000], [20] * 4000, [40_000] * 2], ids=len)
@pytest.mark.parametrize(
    ("topology", "kernels"), [("ergodic", forward_backward), ("left-right", extended_range)]
)
def test_fit_reaches_the_forward_kernel_in_five_calls(lengths, topology, kernels, monkeypatch):
    # Long sequences are then run forward again on the way back.
    monkeypatch.setattr(passes, "MAX_KEPT_VALUES", 1)
    X = np.random.default_rng(0).normal(size=(80_000, 2))
    model = GaussianHMM(3, topology=topology, n_iter=1, random_state=0)
    calls = calls_to(kernels.forward, lambda: model.fit(X, lengths=lengths))
    assert len(calls) <= 5, calls
