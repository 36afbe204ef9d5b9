import json
import shutil
import textwrap
import unicodedata
from pathlib import Path

import pytest

from fastpr.cli import main

from .test_attributor import HABITS, written_by


@pytest.fixture(autouse=True)
def _corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for author, count in zip(HABITS, (3, 1, 2), strict=True):
        Path("known", author).mkdir(parents=True)
        for seed in range(count):
            Path("known", author, f"{seed}.txt").write_text(written_by(author, seed), "utf-8")
    Path("letter.txt").write_text(written_by("Zoë", 99), "utf-8")


def attribute(capsys, *options, unknown="letter.txt"):
    return main(["attribute", "known", unknown, *options]), *capsys.readouterr()


@pytest.mark.parametrize("method", ["default", "svm", "stm"])
def test_the_report_and_its_json_say_the_same(capsys, method):
    status, report, errors = attribute(capsys, "--method", method)
    result = json.loads(attribute(capsys, "--json", "--method", method)[1])
    (text,), check = result["texts"], result["cross_validation"]
    assert (status, errors, text["author"], check["tested"]) == (0, "", "Zoë", 5)
    row = ["letter.txt", "Zoë", text["runner_up"], f"{text['margin']:.3f}"]
    assert report.splitlines()[1].split() == row
    for part in (f"{check['accuracy']:.1%}", "one text, not tested", "among the candidates"):
        assert part in report


@pytest.mark.parametrize(
    ("encoding", "options"), [("utf-8-sig", []), ("utf-16", ["--encoding", "utf-16"])]
)
@pytest.mark.parametrize("method", ["default", "svm"])
def test_the_form_of_the_files_changes_nothing(capsys, encoding, options, method):
    expected = attribute(capsys, "--json", "--method", method)
    for path in list(Path().rglob("*.txt")):
        text = textwrap.fill(path.read_text("utf-8"), 33).replace("\n", "\r\n")
        text = unicodedata.normalize("NFD", text).replace(" a", "\xa0a") + "\r\n"
        path.write_bytes(text.encode(encoding))
    Path("known/Ann/1.txt").rename("known/Ann/1.TXT")
    Path("known/Zoë").rename("known/Zoe\u0308")
    Path("known/.git").mkdir()
    for hidden in (".DS_Store", "Ann/.DS_Store", "Ann/._0.txt", "Bo/Thumbs.db"):
        Path("known", hidden).write_bytes(b"\xff\0")
    assert attribute(capsys, "--json", "--method", method, *options) == expected


def test_one_text_for_every_author_and_a_folder_of_unknown_texts(capsys):
    for path in Path("known").glob("*/[12].txt"):
        path.unlink()
    Path("known/Bo/notes.docx").touch()
    status, report, errors = attribute(capsys, unknown="known/Ann")
    assert (status, report.splitlines()[1].split()[1]) == (0, "Ann")
    assert "no author has two texts" in report
    assert "notes.docx: not a .txt file" in errors


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path("known/Bo/0.txt").write_bytes(b"caf\xe9"), "0.txt: is not utf-8"),
        (lambda: Path("letter.txt").write_text("the day", "utf-16-le"), "letter.txt: is not utf-8"),
        (lambda: Path("letter.txt").write_text(" \n", "utf-8-sig"), "letter.txt: is empty"),
        (lambda: Path("letter.txt").write_text("中文", "utf-8"), "letter.txt: shares no n-gram"),
        (lambda: Path("letter.txt").write_text("the day\0", "utf-8"), "holds a NUL"),
        (lambda: Path("letter.txt").unlink(), "letter.txt: No such file"),
        (lambda: Path("known/Bo/0.txt").unlink(), "Bo: holds no .txt files"),
        (lambda: shutil.rmtree("known"), "fastpr: known: "),
        (lambda: [shutil.rmtree(f"known/{name}") for name in ("Bo", "Zoë")], "has only Ann"),
    ],
)
def test_a_fault_gets_one_line(capsys, damage, message):
    damage()
    status, report, errors = attribute(capsys)
    assert (status, report, errors.count("\n")) == (1, "", 1)
    assert message in errors


def test_an_unknown_encoding(capsys):
    assert attribute(capsys, "--encoding", "klingon")[::2] == (
        1,
        "fastpr: --encoding klingon: no such text encoding\n",
    )


def test_names_cannot_steer_the_terminal(capsys):
    Path("known/Zoë").rename("known/\x1b[2J\nZ")
    report = attribute(capsys)[1]
    assert r"\x1b[2J\nZ" in report
    assert "\x1b" not in report
