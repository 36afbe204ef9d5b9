import shutil
import subprocess
import sys
import sysconfig

import numpy as np
import pytest

from fastpr import Perceptron, backend, reference

from ..helpers import ROOT

TRACE = (ROOT / "tests/data/or-trace.txt").read_bytes()
X, Y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32), [0, 1, 1, 1]
BITS = [float.fromhex(text) for text in ("0x1.333334p+0", "0x1.333334p+0", "-0x1.199998p+0")]


@pytest.fixture(scope="module")
def c_program(tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "or_gate"
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-o", path, ROOT / "examples/or_gate.c"], check=True
    )
    return path


def test_c_program_prints_the_trace_and_ends_on_the_published_bits(c_program):
    assert subprocess.check_output([c_program]) == TRACE
    printed = subprocess.check_output([c_program, "--bits"], text=True)
    assert [float.fromhex(text) for text in printed.split()] == BITS


@pytest.mark.parametrize("loops", [backend, reference])
def test_kernel_and_reference_follow_the_c_program(c_program, loops):
    weights = np.array([1, 1, -1.5], np.float32)
    lines = subprocess.check_output([c_program], text=True).splitlines()
    for step, line in enumerate(lines[:-1]):
        assert line.startswith("w=({:+.2f} {:+.2f} {:+.2f})".format(*weights))
        weights, errors, _ = loops.perceptron_epoch(
            X, Y, weights, learning_rate=0.2, order=[step % 4]
        )
        assert line.endswith(str(errors == 0))
    printed = subprocess.check_output([c_program, "--bits"], text=True)
    assert weights.tolist() == [float.fromhex(text) for text in printed.split()]


def test_estimator_ends_on_the_same_bits():
    model = Perceptron(learning_rate=0.2, init=[1, 1, -1.5], shuffle=False).fit(X, Y)
    assert [*model.coef_[0].tolist(), *model.intercept_.tolist()] == BITS
    assert (model.n_iter_, model.converged_) == (2, True)


def test_both_commands_print_the_trace():
    script = shutil.which("fastpr", path=sysconfig.get_path("scripts"))
    for command in ([script], [sys.executable, "-m", "fastpr"]):
        assert subprocess.check_output([*command, "or-gate"], cwd=ROOT) == TRACE
