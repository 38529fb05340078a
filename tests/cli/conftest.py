from typing import NamedTuple

import pytest

from sparsesop.cli.app import run


class Done(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command line in this process, in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def call(*tokens):
        code = run([str(token) for token in tokens])
        return Done(code, *capsys.readouterr())

    return call
