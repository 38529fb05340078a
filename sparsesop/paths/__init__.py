"""The sum-over-paths model of Mantrach, Saerens and Yen."""

from sparsesop.paths.model import SumOverPaths, as_model
from sparsesop.paths.settings import Settings

__all__ = ["Settings", "SumOverPaths", "as_model"]
