"""The Graph class: a checked, read-only sparse matrix with named nodes."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sparsesop.errors import InputError
from sparsesop.graph.assembly import Pattern, assemble, counted
from sparsesop.graph.edges import EdgeList, check_options
from sparsesop.graph.frames import frame_edges
from sparsesop.graph.matrices import matrix_edges
from sparsesop.graph.names import NodeNames
from sparsesop.graph.numbering import number_nodes
from sparsesop.graph.objects import library_of, object_edges
from sparsesop.optional import require
from sparsesop.views import frozen

_ARRAYS = ("indptr", "indices", "affinities", "costs")


class Graph:
    """A directed or undirected graph whose edges have an affinity and a cost.

    Parameters
    ----------
    adjacency : sparse or dense matrix, networkx or igraph graph, or data frame of edges
        Affinities: larger is closer, and zero is no edge. Alone, they give cost = 1 / affinity.
    costs : the same kinds, optional
        Larger is farther, and infinity is no edge. Alone, they give affinity = 1 / cost.
    directed : bool, optional
        By default the graph is directed unless every arc has its reverse at the same weight.
        With False, the two orders of a pair merge: affinities add and the cheapest cost wins.
    names : sequence, optional
        A distinct name for each node. By default a matrix's names are its positions.
    attribute : str or None
        The attribute that holds a graph object's edge values; None ignores them.

    Examples
    --------
    >>> graph = Graph([[0, 2, 0], [2, 0, 4], [0, 4, 0]], names=["a", "b", "c"])
    >>> graph
    <Graph: 3 nodes, 2 edges, undirected, affinities>
    >>> float(graph.costs[graph.index("b"), graph.index("c")])
    0.25
    """

    def __init__(
        self,
        adjacency: Any = None,
        *,
        costs: Any = None,
        directed: bool | None = None,
        names: Iterable[Any] | None = None,
        attribute: str | None = "weight",
    ) -> None:
        check_options(directed)
        edges = _edges_of(adjacency, costs, names, attribute)
        if isinstance(adjacency, Graph) and directed is None:
            directed = adjacency.directed
        self._adopt(assemble(edges, directed), edges.names, edges.node_attributes)

    @classmethod
    def from_edges(
        cls,
        sources: Any,
        targets: Any,
        values: Any = None,
        *,
        weights: str = "affinity",
        directed: bool | None = None,
        names: Iterable[Any] | None = None,
    ) -> "Graph":
        """Build a graph from the names at the two ends of each edge.

        `weights` says whether `values` are each an ``"affinity"`` or a ``"cost"``. The nodes are
        the names that occur, sorted, unless `names` lists them, isolated ones included.

        >>> Graph.from_edges(["b", "b"], ["a", "c"], [5, 2], weights="cost", directed=True)
        <Graph: 3 nodes, 2 edges, directed, costs>
        """
        check_options(directed, weights)
        if names is None:
            names, (sources, targets) = number_nodes([sources, targets])
        else:
            names = NodeNames(names)
            sources, targets = names.indices_of(sources), names.indices_of(targets)
        edges = EdgeList(names, sources, targets)
        if values is not None:
            edges.set_values(values, weights or "affinity")
        given = [a for a in (sources, targets, edges.affinities, edges.costs) if a is not None]
        if any(array.shape != sources.shape for array in given):
            raise InputError(
                "sources, targets and values must have one item for each edge, but their shapes "
                f"are {', '.join(str(array.shape) for array in given)}."
            )
        return cls.from_edge_list(edges, directed)

    @classmethod
    def from_edge_list(cls, edges: EdgeList, directed: bool | None = None) -> "Graph":
        """Build a graph from what a reader found, whose rows are used up."""
        graph = cls.__new__(cls)
        graph._adopt(assemble(edges, directed), edges.names, edges.node_attributes)
        return graph

    @property
    def names(self) -> NodeNames:
        """The nodes' names, in the order that every array follows."""
        return self._names

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self._names)

    @property
    def n_edges(self) -> int:
        """The number of distinct arcs if directed, else of pairs. A loop counts once."""
        return self._pattern.n_edges

    @property
    def directed(self) -> bool:
        """Whether arcs have a direction. If not, both arcs of each pair are stored."""
        return self._pattern.directed

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or merged in making the graph."""
        return self._pattern.notes

    @property
    def weights(self) -> str:
        """What was given: ``"affinities"``, ``"costs"``, both, or ``"unweighted"``."""
        given = [kind for kind in _ARRAYS[2:] if getattr(self._pattern, kind) is not None]
        return " and ".join(given) or "unweighted"

    @property
    def weighted(self) -> bool:
        """Whether any affinity or cost differs from 1."""
        return self.weights != "unweighted"

    @property
    def indptr(self) -> np.ndarray:
        """Node i's outgoing arcs are those from ``indptr[i]`` up to ``indptr[i + 1]``."""
        return self._pattern.indptr

    @property
    def indices(self) -> np.ndarray:
        """Each arc's target, sorted within each source."""
        return self._pattern.indices

    @cached_property
    def arc_affinities(self) -> np.ndarray:
        """Each arc's affinity. If the graph is unweighted, this is one 1 with a stride of zero."""
        return self._values(self._pattern.affinities, self._pattern.costs)

    @cached_property
    def arc_costs(self) -> np.ndarray:
        """Each arc's cost. If the graph is unweighted, this is one 1 with a stride of zero."""
        return self._values(self._pattern.costs, self._pattern.affinities)

    @property
    def adjacency(self) -> csr_array:
        """The affinities as a read-only matrix, with inf where a cost given alone is 0."""
        return self._matrix(self.arc_affinities)

    @property
    def costs(self) -> csr_array:
        """The costs as a read-only matrix, on the same pattern as `adjacency`."""
        return self._matrix(self.arc_costs)

    def index(self, name: Any) -> int:
        """Return a node's position, or raise an UnknownNodeError that suggests near names."""
        return self._names.index(name)

    def indices_of(self, names: Iterable[Any]) -> np.ndarray:
        """Return the positions of many nodes, as an int64 array."""
        return self._names.indices_of(names)

    def names_at(self, positions: Any) -> list[Any]:
        """Return the names at `positions`, as plain Python values."""
        return self._names.at(positions)

    def parse_name(self, text: str) -> Any:
        """Return the name that a user means by `text`, so that ``"7"`` finds the integer 7."""
        return self._names.parse(text)

    def arc_sources(self) -> np.ndarray:
        """Return each arc's source, as `indices` holds its target."""
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(self.indptr))

    def pattern(self) -> csr_array:
        """Return a matrix with True for each arc, whatever its weight."""
        marks = np.ones(len(self.indices), np.bool_)
        return csr_array((marks, self.indices, self.indptr), shape=(self.n_nodes, self.n_nodes))

    def edge_list(self) -> EdgeList:
        """Return each edge once, by position, with the kinds of value that were given."""
        sources = self.arc_sources()
        rows = slice(None) if self.directed else sources <= self.indices
        affinities, costs = (None if v is None else v[rows] for v in self._pattern[2:4])
        return EdgeList(
            self._names,
            sources[rows],
            self.indices[rows],
            affinities,
            costs,
            directed=self.directed,
            two_way=not self.directed,
            notes=list(self.notes),
            node_attributes=dict(self.node_attributes),
        )

    def to_undirected(self) -> "Graph":
        """Return the graph with the two orders of each pair merged."""
        return Graph(self, directed=False) if self.directed else self

    def to_networkx(self) -> Any:
        """Return a networkx graph whose edges have the affinity as ``weight``, and ``cost``."""
        networkx = require("networkx", extra="formats", purpose="Graph.to_networkx")
        graph = networkx.DiGraph() if self.directed else networkx.Graph()
        names, edges = self._names.tolist(), self.edge_list()
        graph.add_nodes_from(names)
        for key, values in self.node_attributes.items():
            for name, value in zip(names, values.tolist(), strict=True):
                if value is not None and not (isinstance(value, float) and np.isnan(value)):
                    graph.nodes[name][key] = value
        affinities = self._values(edges.affinities, edges.costs)[: self.n_edges].tolist()
        costs = self._values(edges.costs, edges.affinities)[: self.n_edges].tolist()
        rows = zip(edges.sources.tolist(), edges.targets.tolist(), affinities, costs, strict=True)
        graph.add_edges_from((names[i], names[j], {"weight": a, "cost": c}) for i, j, a, c in rows)
        return graph

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """Return the graph, less its node attributes, as plain arrays and JSON-able facts."""
        arrays, names = self._names.to_arrays()
        held = zip(_ARRAYS, self._pattern[:4], strict=True)
        arrays |= {key: array for key, array in held if array is not None}
        facts = {"directed": self.directed, "n_edges": self.n_edges, "names": names}
        return arrays, facts | {"notes": list(self.notes)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> "Graph":
        """Undo `to_arrays` without checking or reading the arrays, which may be memory maps."""
        pattern = Pattern(
            arrays["indptr"],
            arrays["indices"],
            arrays.get("affinities"),
            arrays.get("costs"),
            facts["directed"],
            facts["n_edges"],
            tuple(facts["notes"]),
        )
        graph = cls.__new__(cls)
        graph._adopt(pattern, NodeNames.from_arrays(arrays, facts["names"]), {})
        return graph

    def fingerprint(self) -> str:
        """Return a SHA-256 digest of the names, direction, edges and weights."""
        arrays, facts = self.to_arrays()
        sizes = {key: len(arrays[key]) for key in sorted(arrays)}
        digest = hashlib.sha256(json.dumps([self.directed, facts["names"], sizes]).encode())
        for key in sizes:
            digest.update(np.ascontiguousarray(arrays[key]).data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        sizes = f"{counted(self.n_nodes, 'node')}, {counted(self.n_edges, 'edge')}"
        summary = f"{sizes}, {'directed' if self.directed else 'undirected'}, {self.weights}"
        return f"<Graph: {'; '.join([summary, *self.notes])}>"

    def __getstate__(self) -> tuple[Any, ...]:
        return self._pattern, self._names, self.node_attributes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._adopt(*state)

    def _adopt(self, pattern: Pattern, names: NodeNames, attributes: dict[str, np.ndarray]) -> None:
        held = zip(_ARRAYS, pattern[:4], strict=True)
        views: dict[str, Any] = {key: frozen(a) for key, a in held if a is not None}
        self._pattern = pattern._replace(**views)
        self._names = names
        self.node_attributes = attributes

    def _values(self, given: np.ndarray | None, inverse: np.ndarray | None) -> np.ndarray:
        if given is not None:
            return given
        if inverse is None:
            return np.broadcast_to(1.0, len(self.indices))
        with np.errstate(divide="ignore", over="ignore"):
            return frozen(1 / abs(inverse))  # the cost -0.0 is 0 too

    @cached_property
    def _ones(self) -> np.ndarray:
        return frozen(np.ones(len(self.indices)))

    def _matrix(self, values: np.ndarray) -> csr_array:
        arrays = (values if self.weighted else self._ones, self.indices, self.indptr)
        matrix = csr_array(arrays, shape=(self.n_nodes, self.n_nodes))
        matrix.has_canonical_format = True
        return matrix


def as_graph(graph: Any) -> Graph:
    """Return a Graph as it is, and make one of anything else that `Graph` takes."""
    return graph if isinstance(graph, Graph) else Graph(graph)


def _edges_of(adjacency: Any, costs: Any, names: Any, attribute: str | None) -> EdgeList:
    given = costs if adjacency is None else adjacency
    if given is None:
        raise InputError("Graph needs affinities, costs or both: pass a matrix or a graph object.")
    library = "sparsesop" if isinstance(given, Graph) else library_of(given)
    if library is None:
        return matrix_edges(adjacency, costs, names)
    if adjacency is not None and costs is not None:
        raise InputError("To give both affinities and costs, pass two SciPy or NumPy matrices.")
    if library in ("networkx", "igraph"):
        return object_edges(given, attribute, adjacency is None, names)
    if library == "pandas" and not hasattr(given, "columns"):
        raise InputError(f"A {type(given).__name__} is not a graph. Pass a data frame of edges.")
    weights = "ignore" if attribute is None else "cost" if adjacency is None else None
    edges = (
        frame_edges(given, None, weights, attribute) if library == "pandas" else given.edge_list()
    )
    if names is not None:
        if len(names := NodeNames(names)) != len(edges.names) or library == "pandas":
            raise InputError("names does not fit: give one for each node of a matrix or a graph.")
        edges.names = names
    return edges
