"""``fastpr compile``. It shares the suite's cache, so nothing is compiled twice."""

import pytest

from fastpr import backend
from fastpr._kernels.compiler import cache
from fastpr.backend.core.compile_cache import count_stored

from ..helpers import run_python, start_python


def test_afterwards_every_kernel_is_compiled_and_new_data_needs_no_more():
    printed = run_python("""
        from fastpr.backend.core.compile_cache import all_kernels, count_stored
        from fastpr.cli import main
        from tests import zoo
        from tests.kernel_calls import compiled_kernels

        assert main(["compile"]) == 0
        print("idle:", *(k.__name__ for k in all_kernels() - compiled_kernels(all_kernels())))
        before = count_stored()
        for name, (_, data) in zoo.ZOO.items():
            zoo.answers(zoo.fitted(name), data[0])
        for n_states in (1, 5, 9, 17, 70):
            model = zoo.fastpr.CategoricalHMM(n_states, n_iter=1, random_state=0)
            zoo.quietly(model.fit, zoo.SYMBOLS).predict(zoo.SYMBOLS)
        print("added:", count_stored() - before)
    """)
    *_, summary, idle, added = printed.splitlines()
    assert "kernel variants are ready. The cache is " in summary
    assert idle == "idle:"
    assert added == "added: 0"


def test_an_unwritable_cache_gets_one_line(tmp_path):
    # A file where a folder should be stops even root from writing.
    (blocked := tmp_path / "file").touch()
    code = "from fastpr.cli import main; raise SystemExit(main(['compile']))"
    process = start_python(code, NUMBA_CACHE_DIR=blocked)
    output, errors = process.communicate(timeout=600)
    assert (process.returncode, output, errors.count("\n")) == (1, "", 1)
    assert f"cannot write to {blocked}" in errors


def test_an_entry_that_is_not_stored_is_reported(monkeypatch, tmp_path):
    backend.nearest([[0.0]], [[1.0]])
    monkeypatch.setattr(cache, "_folders", lambda: [tmp_path])
    with pytest.raises(OSError, match="not every kernel could be stored"):
        count_stored()
