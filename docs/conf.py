"""Sphinx's settings for `make docs`."""

import re
from typing import Any

import fastpr

project = "fastpr"
release = fastpr.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.viewcode",
]
html_theme = "furo"
html_title = f"fastpr {release}"
html_show_copyright = False
templates_path = ["_templates"]
myst_heading_anchors = 3
smartquotes = False  # a quoted option must stay fit to paste

default_role = "py:obj"
autosummary_ignore_module_all = False
autodoc_mock_imports = ["onnx", "skl2onnx"]
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
numpydoc_show_class_members = False
numpydoc_attributes_as_param_list = True


def escape_formulas(
    _app: Any, _what: str, _name: str, _obj: Any, _options: Any, lines: list
) -> None:
    """Keep |x| and n_iter_ as text: docstrings are written for `help`, which shows escapes."""
    in_example = False
    for at, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line))
        if not in_example:
            lines[at] = re.sub(r"(`+)[^`]*\1|^:[^:]*:|(\||(?<=\w)_\b)", escape, line)


def escape(match: re.Match) -> str:
    """Escape a bare character, and leave code and field names as they are."""
    return f"\\{match[2]}" if match[2] else match[0]


def show_examples(_app: Any, page: str, source: list[str]) -> None:
    """End each section of the gallery with the code of the example that it links to."""
    if page == "examples":
        section = r"(?s)(\]\((\.\./examples/\w+\.py)\).*?)(?=\n## )"
        source[0] = re.sub(section, r"\1\n```{literalinclude} \2\n```\n", source[0])


def setup(app: Any) -> None:
    """Register the hooks above."""
    app.connect("autodoc-process-docstring", escape_formulas, priority=600)
    app.connect("source-read", show_examples)
