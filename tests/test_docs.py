"""The reference pages' examples run, and every link between pages leads somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from conftest import ROOT

from hlpl_core.cli import main

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_command(words, monkeypatch, capsys):
    assert words[0] == "hlpl"
    if words[1] != "app":
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == 0, (words, capsys.readouterr().err)


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "docs/equations.md", *sorted(ROOT.glob("docs/reference/*.md"))],
    ids=lambda page: page.stem,
)
def test_every_example_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    examples, names = FENCED.findall(page.read_text("utf-8")), {}
    assert examples
    for language, code in examples:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":  # its first line is a comment that names the file
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code, "utf-8")
        elif language == "sh":
            for line in code.splitlines():
                run_command(shlex.split(line), monkeypatch, capsys)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_resolves():
    broken = []
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(page)):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken
