"""Labelling and embedding nodes. Only `NodeClassifier` needs scikit-learn."""

from typing import Any

from sparsesop.learn.embedding import embed
from sparsesop.learn.kernels import graph_kernel
from sparsesop.optional import require

__all__ = ["NodeClassifier", "embed", "graph_kernel"]


def __getattr__(name: str) -> Any:
    if name != "NodeClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("sklearn", extra="learn", purpose="NodeClassifier")
    from sparsesop.learn.classifier import NodeClassifier

    return NodeClassifier
