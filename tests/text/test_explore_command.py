import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import zscore
from sklearn.feature_extraction.text import CountVectorizer

from fastpr import plot
from fastpr.cli import main

from .test_attributor import HABITS, written_by


@pytest.fixture(autouse=True)
def _corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts").mkdir()
    for author in HABITS:
        for seed, title in enumerate("AB"):
            Path(f"texts/{author}_{title}.txt").write_text(written_by(author, seed, 3000), "utf-8")


def explore(capsys, *options):
    return main(["explore", "texts", *options]), *capsys.readouterr()


@pytest.mark.parametrize(("distance", "metric"), [("cosine", "cosine"), ("burrows", "cityblock")])
def test_the_distances_are_deltas(capsys, distance, metric):
    result = json.loads(explore(capsys, "--json", "--distance", distance)[1])
    counter = CountVectorizer(input="filename", token_pattern=r"\w+")
    counts = counter.fit_transform(sorted(Path("texts").iterdir())).toarray()
    Z = zscore(counts / counts.sum(axis=1, keepdims=True), ddof=1)
    expected = squareform(pdist(Z, metric)) / (Z.shape[1] if distance == "burrows" else 1)
    np.testing.assert_allclose(result["distances"], expected, atol=1e-12)


def test_clear_branches_have_full_support(capsys):
    for path in Path("texts").iterdir():
        own = " ".join(f"{path.name[0]}{k}" for k in range(60))
        path.write_text(f"{path.read_text('utf-8')} {own}", "utf-8")
    result = json.loads(explore(capsys, "--json")[1])
    assert all(one["name"][:-1] == one["nearest"][:-1] for one in result["texts"])
    assert result["support"][:3] == [1, 1, 1]
    assert result["support"][3] < 1


def test_names_stay_text_in_the_page_and_the_table(capsys):
    Path("texts/Bo_B.txt").rename('texts/=1+1,"<i>$_^$ 中.txt')
    status, report, _ = explore(
        capsys, "--csv", "d.csv", "--report", "p.html", "--zeta", "Ann", "Bo"
    )
    with open("d.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert (status, header[1], len(rows), rows[0][1]) == (0, "'=1+1,\"<i>$_^$ 中", 6, "0.000000")
    page = Path("p.html").read_text("utf-8")
    assert (page.count("<img"), "<i>" in page) == (3, False)
    assert "whilst" in page
    assert "whilst" in report


def test_texts_need_no_labels_and_may_be_alike(capsys):
    for number, path in enumerate(list(Path("texts").iterdir())):
        path.unlink()
        Path(f"texts/{number}.txt").write_text("one and the same", "utf-8")
    status, _, errors = explore(capsys, "--report", "p.html")
    assert status == 0
    assert "Copies" in errors
    assert "by chance" in errors


def test_faults_get_one_line(capsys):
    assert "--zeta Cy: no such author" in explore(capsys, "--zeta", "Ann", "Cy")[2]
    for path in list(Path("texts").iterdir())[2:]:
        path.unlink()
    assert explore(capsys) == (1, "", "fastpr: texts: needs 3 to 1,000 .txt files, but has 2\n")


def test_a_dendrogram_keeps_branches_together():
    ax = plot.dendrogram([[0, 2, 1, 2], [1, 3, 2, 3]], ["a", "b", "c"], support=[0.5, 1])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a", "c"]
    assert [text.get_text() for text in ax.texts] == ["50"]
    with pytest.raises(ValueError, match="names must have 3"):
        plot.dendrogram([[0, 2, 1, 2], [1, 3, 2, 3]], ["a"])
