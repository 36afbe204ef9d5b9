import os
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import fastpr

ROOT = Path(__file__).parent.parent
FAMILIES = (
    "core",
    "linear",
    "competitive",
    "features",
    "margin",
    "text",
    "markov",
    "bayes",
    "boosting",
)


def start_python(code, *, cwd=ROOT, **environment):
    """Start a new interpreter. A variable given as None is removed."""
    variables = {**os.environ, **environment}
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=cwd,
        env={name: str(value) for name, value in variables.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output.strip()


def run_python(code, **options):
    return output_of(start_python(code, **options))


def peak_bytes(call):
    """Return a call's result and its peak allocations on two threads, compiling aside."""
    with fastpr.threads(2):
        call()
        tracemalloc.start()
        try:
            return call(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
