import pytest

from . import race


def pytest_configure(config):
    # Peers' warnings are their own affair, and our table replaces the plugin's.
    config.addinivalue_line("filterwarnings", "ignore")
    config.option.benchmark_quiet = True


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("best times")
    for line in race.table():
        terminalreporter.line(line)
