"""The manual's links lead somewhere, and its shell examples on the bundled graph run."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest

from sparsesop.cli.app import run

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("datasets/*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"(?ms)^```.*?^```")
# A command, then the output that is shown for it if it follows a prompt.
COMMAND = re.compile(r"(?m)^(?:\$ sparsesop (.*)\n((?:[^$`\n].*\n)*)|(?: {4})?sparsesop (.*))")


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", text_of(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(page):
    """Return the commands that start from `example`, or from what such a command wrote."""
    found, at_hand = [], {"example"}
    for prompted, shown, bare in COMMAND.findall(text_of(page)):
        tokens = shlex.split(prompted or bare, comments=True)
        if len(tokens) > 1 and tokens[1] in at_hand and tokens[0] != "serve":
            found.append((tokens, shown))
            at_hand.update(b for a, b in pairwise(tokens) if a == "--out")
    return found


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_shell_examples_run_and_print_what_is_shown(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for tokens, shown in examples(page):
        code = run(tokens)
        out, err = capsys.readouterr()
        assert code == 0, err
        assert shown in ("", err + out), err + out


def test_the_examples_are_found():
    assert examples(ROOT / "docs/command-line.md")[0][1].endswith("0.193954\n")
    assert "export" in [tokens[0] for tokens, _ in examples(ROOT / "docs/tutorial.md")]
