import pytest

from . import race


def pytest_configure(config):
    # Peers' warnings are their own affair.
    config.addinivalue_line("filterwarnings", "ignore")


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("best times")
    for line in race.table():
        terminalreporter.line(line)
