import pytest

from fastpr.backend.markov import emissions, forward_backward


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(emissions, "LATTICE_VALUES", 128)
    monkeypatch.setattr(forward_backward, "MAX_KEPT_VALUES", 1200)
