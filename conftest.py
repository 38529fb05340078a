"""Fixtures shared by the tests and the examples in the docs."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The first example of a property test compiles kernels, so no deadline can hold.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets; tests that take it are skipped without one."""
    folder = os.environ.get("SPARSESOP_DATA")
    if not folder:
        pytest.skip("SPARSESOP_DATA is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def _examples_write_to_scratch(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture(autouse=True)
def _figures_are_closed():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):  # once imported, it keeps every figure
        pyplot.close("all")
