import pytest

import sparsesop as sop


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def save(content, name="graph.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Read a graph from a file's content."""
    return lambda content, name="graph.txt", **options: sop.read_graph(
        saved(content, name), **options
    )


@pytest.fixture(scope="session")
def edges_of():
    """List a graph's edges by name, with their costs if it was given those, else affinities."""

    def listed(graph):
        edges = graph.edge_list()
        values = edges.affinities if edges.costs is None else edges.costs
        values = [1] * graph.n_edges if values is None else values.tolist()
        ends = zip(graph.names_at(edges.sources), graph.names_at(edges.targets), strict=True)
        return dict(zip(ends, values, strict=True))

    return listed
