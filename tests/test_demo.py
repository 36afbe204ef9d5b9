import re

from fastpr.cli import main


def test_demo_reports_a_good_result_for_each_loop(capsys):
    assert main(["demo"]) == 0
    results = re.findall(r"^\S.*? ([\d.]+)% .* ms +[\d,]+x$", capsys.readouterr().out, re.MULTILINE)
    assert len(results) == 5
    assert min(map(float, results)) > 80
