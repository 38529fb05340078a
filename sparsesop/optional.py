"""Imports of optional packages, which say what to install when one is missing."""

from importlib import import_module
from typing import Any

from sparsesop.errors import MissingPackageError


def require(module: str, *, extra: str, purpose: str) -> Any:
    """Import `module`, or raise an error that names the extra which provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingPackageError(
            f"{purpose} needs the package {module.partition('.')[0]}, which could not be "
            f"imported ({error}). Install the '{extra}' extra: run "
            f'pip install ".[{extra}]" in the sparsesop folder{_without_a_clone(extra)}.'
        ) from error


def _without_a_clone(extra: str) -> str:
    """Return the command that names the extra's own packages, if sparsesop is installed."""
    from importlib.metadata import PackageNotFoundError, requires

    try:
        parts = [line.partition(";") for line in requires("sparsesop") or ()]
    except PackageNotFoundError:
        return ""
    wanted = [f'"{package}"' for package, _, marker in parts if extra in marker.split("'")]
    return f", or anywhere, pip install {' '.join(wanted)}" if wanted else ""
