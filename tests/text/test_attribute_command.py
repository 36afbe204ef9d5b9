import html
import json
import shutil
import textwrap
import unicodedata
from pathlib import Path

import pytest

from fastpr.cli import main
from fastpr.cli._corpus import work_of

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


@pytest.mark.parametrize("method", ["default", "delta", "svm", "stm"])
def test_the_report_and_its_json_say_the_same(capsys, method):
    status, report, errors = attribute(capsys, "--method", method)
    result = json.loads(attribute(capsys, "--json", "--method", method)[1])
    (text,), check = result["texts"], result["cross_validation"]
    assert (status, text["author"], check["tested"]) == (0, "Zoë", 5)
    assert errors == f"fastpr: {result['notes'][0]}\n"
    assert "Only one work is known by Bo" in errors
    row = ["letter.txt", "Zoë", text["runner_up"], f"{text['margin']:.3f}"]
    assert report.splitlines()[1].split()[:4] == row
    for part in (f"{check['accuracy']:.1%}", "one work, not tested", "among the candidates"):
        assert part in report


@pytest.mark.parametrize(
    ("encoding", "options"),
    [("utf-8-sig", []), ("utf-16", []), ("utf-16-be", ["--encoding", "utf-16-be"])],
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
    assert "no author has two works" in report
    assert "notes.docx: not a .txt file" in errors


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda: Path("known/Bo/0.txt").write_bytes(b"caf\xe9"), "0.txt: is not utf-8"),
        (lambda: Path("letter.txt").write_text("the day", "utf-16-le"), "letter.txt: is not utf-8"),
        (lambda: Path("letter.txt").write_text(" \n", "utf-8-sig"), "letter.txt: is empty"),
        (lambda: Path("letter.txt").write_bytes(b"\xff\xfea\0b"), "letter.txt: is not utf-16"),
        (lambda: shutil.copy("known/Bo/0.txt", "known/Ann/9.txt"), "under two authors"),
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


def test_one_corpus_may_mix_encodings(capsys):
    expected = attribute(capsys, "--json")
    for name, encoding in (("known/Zoë/0.txt", "cp1252"), ("letter.txt", "utf-16")):
        Path(name).write_bytes(Path(name).read_text("utf-8").encode(encoding))
    assert attribute(capsys, "--json", "--encoding", "cp1252") == expected


def test_a_flat_folder_is_a_corpus_too(capsys):
    expected = attribute(capsys, "--json")
    for path in list(Path("known").glob("*/*.txt")):
        path.rename(f"known/{path.parent.name}_{'ABC'[int(path.stem)]}.txt")
    for author in HABITS:
        Path("known", author).rmdir()
    assert attribute(capsys, "--json") == expected
    shutil.copy("letter.txt", "known/Anon_Letter.txt")
    _, report, errors = attribute(capsys, unknown="known/Anon_Letter.txt")
    assert report.splitlines()[1].split()[1] == "Zoë"
    assert "in question" in errors


@pytest.mark.parametrize(
    ("titles", "n_works"),
    [
        (["Emma", "Emma_1", "emma-02", "Emma3", "Emma ch. 4", "Emma_ch5_Box Hill", "Emma_IV"], 1),
        (["Emma_Volume_ii", "06_Emma", "Emma (7)"], 1),
        (["chapter1", "Chapter_02", "ch3"], 1),
        (["Emma_1", "Persuasion_1"], 2),
        (["fp01", "fp02", "1", "2", "letter_1", "letter_2", "Diary_1811", "Diary_1812"], 8),
    ],
)
def test_a_title_with_a_chapter_number_is_one_work(titles, n_works):
    assert len(set(map(work_of, titles))) == n_works


def test_works_stay_together_and_copies_count_once(capsys):
    Path("known/Ann/Emma").mkdir()
    for path in list(Path("known/Ann").glob("*.txt")):
        path.rename(f"known/Ann/Emma/{path.name}")
    shutil.copy("known/Zoë/0.txt", "known/Zoë/again.txt")
    result = json.loads(attribute(capsys, "--json", unknown="known/Bo")[1])
    counts = result["cross_validation"]["by_author"]
    assert counts["Ann"] == {"texts": 3, "works": 1, "right": None}
    assert counts["Zoë"]["texts"] == 2
    for part in ("again.txt", "one work is known by Ann, Bo", "overlaps a known text by Bo"):
        assert part in " ".join(result["notes"])


@pytest.mark.parametrize(("text", "said"), [("It was day", "too short"), ("中文" * 99, "none of")])
def test_no_name_is_given_without_grounds(capsys, text, said):
    Path("letter.txt").write_text(text, "utf-8")
    assert attribute(capsys)[1].splitlines()[1].startswith(f"letter.txt  {said}")


@pytest.mark.parametrize("method", ["default", "delta", "svm"])
def test_the_page_holds_names_and_texts_as_text(capsys, method):
    name, text = "<b>$x^$&", "<script>alert(1)</script> "
    Path("known/Zoë").rename(f"known/{name}")
    Path("letter.txt").write_text(text + written_by("Zoë", 99, 600), "utf-8")
    options = "--json", "--rolling", "--report", "page.html", "--method", method
    (found,) = json.loads(attribute(capsys, *options)[1])["texts"]
    assert (found["passages"][0]["start"], found["passages"][-1]["stop"]) == (0, 601)
    page = Path("page.html").read_text("utf-8")
    for part in (html.escape(name), "data:image/svg+xml", "Settings to cite", "Zeta", "déjà"):
        assert part in page
    assert ("<mark>déjà</mark>" in page) == (method != "svm")
    assert not any(part in page for part in ("<b>", "<script", "://"))


@pytest.mark.parametrize("path", ["letter.txt", "known", "absent/page.html"])
def test_a_page_that_cannot_or_must_not_be_written_is_refused_at_once(capsys, path):
    status, report, errors = attribute(capsys, "--report", path)
    assert (status, report) == (1, "")
    assert path in errors
