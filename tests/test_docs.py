"""Runs each page's examples in order, in one folder, but for the `bash` blocks that set up."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, nsg, monkeypatch):
    if page.name == "tracking.md":
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            Path(code.split()[1]).write_text(code)
        for program, *arguments in map(shlex.split, code.splitlines() if language == "sh" else ()):
            if program == "nsg":
                assert nsg(*arguments)
            else:
                assert subprocess.check_output(
                    [sys.executable, ROOT / arguments[0], *arguments[1:]]
                )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        target = (page.parent / path).read_text(errors="replace")  # It may be a picture.
        headings = re.findall(r"^#+ (.+)", target, re.MULTILINE)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings),
        ]
