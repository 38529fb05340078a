"""Reading graphs, labels and sets from the files that people have, and writing results."""

from sparsesop.io.atomic import atomic_write
from sparsesop.io.labels import read_labels
from sparsesop.io.name_checks import lookalikes
from sparsesop.io.nodes import read_nodes
from sparsesop.io.reading import read_graph
from sparsesop.io.results import NamesAt, format_of, table_writer, write_table
from sparsesop.io.sets import read_sets
from sparsesop.io.writing import write_graph

__all__ = [
    "NamesAt",
    "atomic_write",
    "format_of",
    "lookalikes",
    "read_graph",
    "read_labels",
    "read_nodes",
    "read_sets",
    "table_writer",
    "write_graph",
    "write_table",
]
