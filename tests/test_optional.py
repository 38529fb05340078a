from importlib import metadata

import pytest

import sparsesop as sop
from sparsesop.optional import require


def test_a_missing_package_comes_with_a_command_that_needs_no_clone(monkeypatch):
    lines = ["numpy>=2.0", "pyamg>=5.2; extra == 'all'", "pyamg>=5.2; extra == 'solvers'"]
    monkeypatch.setattr(metadata, "requires", lambda name: lines)
    with pytest.raises(sop.MissingPackageError, match=r'anywhere, pip install "pyamg>=[\d.]+"\.$'):
        require("absent_package", extra="solvers", purpose="This")


def test_a_checkout_that_is_not_installed_names_the_extra(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", absent)
    with pytest.raises(sop.MissingPackageError, match=r'"\.\[plot\]" in the sparsesop folder\.$'):
        require("absent_package", extra="plot", purpose="This")
