"""Covariances with a graph's zeros, as C = U U' with U on the pattern of a clique matrix.

Only `CliqueCovariance` needs scikit-learn, so it is imported on first use.
"""

from importlib import import_module
from typing import Any

from sparsesop.cliques.covariance.gaussian import CliqueGaussian, random_covariance
from sparsesop.optional import require

__all__ = ["CliqueCovariance", "CliqueGaussian", "random_covariance"]


def __getattr__(name: str) -> Any:
    if name != "CliqueCovariance":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("sklearn", extra="learn", purpose=name)
    return import_module(f"{__name__}.estimator").CliqueCovariance
