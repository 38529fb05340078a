"""The tutorial needs public data, so it runs here rather than as a doctest."""

import re
from pathlib import Path

TUTORIAL = Path(__file__).parents[3] / "docs" / "covariance-tutorial.md"


def test_the_tutorial_prints_what_it_shows(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, namespace = TUTORIAL.read_text(encoding="utf-8"), {}
    steps = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", text, re.DOTALL)
    assert len(steps) == text.count("```python")
    for code, shown in steps:
        exec(code, namespace)
        assert capsys.readouterr().out == shown
