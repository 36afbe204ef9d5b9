"""Tests and docstring examples draw off screen, and leave no figure open."""

import os
import signal
import sys

import pytest

os.environ["MPLBACKEND"] = "agg"
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _close_figures() -> object:
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
