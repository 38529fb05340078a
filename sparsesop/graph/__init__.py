"""Checked sparse graphs and the names of their nodes."""

from sparsesop.graph.graph import Graph, as_graph
from sparsesop.graph.names import NodeNames

__all__ = ["Graph", "NodeNames", "as_graph"]
