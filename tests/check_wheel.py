"""Run an installed fastpr's commands, away from the checkout. It needs only the plot extra."""

import random
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import fastpr

COMMAND = Path(sysconfig.get_path("scripts"), "fastpr")
WORDS = ["the", "of", "and", "to", "a", "in", "that", "it", "is", "was", "upon", "whilst", "by"]


def write_texts(folder):
    """Write three texts for each of three authors, who favour different words."""
    rng = random.Random(0)
    folder.mkdir()
    for author in ("Ash", "Elm", "Oak"):
        weights = [rng.random() for _ in WORDS]
        for title in range(3):
            text = " ".join(rng.choices(WORDS, weights, k=3000))
            (folder / f"{author}_{title}.txt").write_text(text, encoding="utf-8")


def main():
    assert Path(fastpr.__file__).is_relative_to(sys.prefix), "this fastpr is not an installed one"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_texts(folder / "known")
        (folder / "known/Elm_2.txt").rename(folder / "unknown.txt")
        subprocess.run([COMMAND, "demo"], cwd=folder, check=True)
        for arguments in (["explore", "known"], ["attribute", "known", "unknown.txt", "--rolling"]):
            report = folder / f"{arguments[0]}.html"
            subprocess.run([COMMAND, *arguments, "--report", report], cwd=folder, check=True)
            page = report.read_text(encoding="utf-8")
            assert "Elm" in page
            assert "svg" in page


if __name__ == "__main__":
    main()
