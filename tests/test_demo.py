import re

from fastpr.cli import main


def test_demo_reports_a_good_result_for_each_loop_and_family(capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    loops = re.findall(r"^\S.*? ([\d.]+)% .* ms +[\d,]+x$", printed, re.MULTILINE)
    estimators = re.findall(r"^\w+ +([\d.]+)% .* ms$", printed, re.MULTILINE)
    assert (len(loops), len(estimators)) == (5, 8)
    assert min(map(float, loops + estimators)) > 80
