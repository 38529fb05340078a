"""Overlapping clusters by variational Bayes over a sparse clique matrix."""

from typing import Any

import numpy as np

from sparsesop.arguments import is_number, whole_number
from sparsesop.cliques.checks import undirected
from sparsesop.cliques.decomposition.exact import repaired
from sparsesop.cliques.decomposition.links import confidences_of
from sparsesop.cliques.decomposition.runs import Posterior, Settings, infer
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, build_topology, find_edges
from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.memory import require_memory
from sparsesop.parallel import check_n_jobs
from sparsesop.progress import Progress, silent

STEEPEST = 1e6  # past this beta, rounding errors in the overlaps would decide memberships
_BYTES_PER_EDGE = 200


def clique_decomposition(
    graph: Any,
    *,
    beta: float | None = None,
    max_cliques: int | None = None,
    exact: bool = False,
    seed: int = 0,
    weighted: bool = True,
    restarts: int | None = None,
    max_sweeps: int = 50,
    steps: int | None = None,
    n_jobs: int | None = None,
    progress: Progress = silent,
) -> CliqueMatrix:
    """Find overlapping, well-connected clusters, and how many there are.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        Undirected. Loops are ignored; an isolated node gets a column of its own.
    beta : float, optional
        The steepness of Barber's sigmoid link; a smaller one gives larger, looser clusters. By
        default the link is learned, and edges that chance explains stay outside every cluster.
    max_cliques : int, optional
        The most columns, besides those of isolated nodes. By default, the number of edges.
    exact : bool
        Repair the columns until H(Z Z') is exactly the adjacency matrix.
    seed : int
        One seed gives the same result with any `n_jobs`.
    weighted : bool
        Whether the learned link reads the affinities as confidences. The sigmoid never does.
    restarts : int, optional
        Independent fits, of which the most probable is kept. By default 4 up to 5,000 edges, 2 up
        to 50,000, and 1 beyond.
    max_sweeps : int
        The most mean-field sweeps of one fit.
    steps : int, optional
        With `exact`, moves of `clique_cover`'s search for fewer columns; 0 only repairs. By
        default, up to half a million, and fewer where they are costly. Ctrl-C ends the search, and
        the best result so far is returned as ``interrupted``.
    n_jobs : int, optional
        Threads for the restarts and the components, as in joblib.
    progress : callable
        Called as ``progress(task, done, total)``.

    Returns
    -------
    CliqueMatrix
        The memberships more probable than not, largest column first, with ``probabilities``,
        ``converged`` and ``link``.

    Examples
    --------
    >>> graph = Graph.from_edges(list("aaabbcdeeeffg"), list("bcdcddefghghh"))
    >>> list(clique_decomposition(graph))
    [['a', 'b', 'c', 'd'], ['e', 'f', 'g', 'h']]
    >>> list(clique_decomposition(graph, beta=10, exact=True))
    [['a', 'b', 'c', 'd'], ['e', 'f', 'g', 'h'], ['d', 'e']]
    """
    if beta is not None and not (is_number(beta) and 0 < beta <= STEEPEST):
        raise InputError(
            f"beta is {beta!r}. Give a positive number up to {STEEPEST:,.0f} (the paper uses 10), "
            "or leave it out to learn the link."
        )
    if max_cliques is not None:
        max_cliques = whole_number("max_cliques", max_cliques, 1)
    settings = Settings(
        beta=None if beta is None else float(beta),
        strict=bool(exact),
        max_cliques=None if exact else max_cliques,
        restarts=None if restarts is None else whole_number("restarts", restarts, 1),
        max_sweeps=whole_number("max_sweeps", max_sweeps, 1),
        seed=whole_number("seed", seed, 0),
    )
    steps = None if steps is None else whole_number("steps", steps, 0)
    check_n_jobs(n_jobs)
    graph = undirected(graph)
    require_memory(_BYTES_PER_EDGE * graph.n_edges, "This decomposition", "Try clique_cover.")
    topology = build_topology(graph.indptr, graph.indices)
    found = Posterior(NodeSets.none(), np.empty(0), True, {})
    if topology.n_edges:
        found = infer(topology, _confidences(graph, topology, weighted), settings, n_jobs, progress)
    interrupted = False
    if exact:
        sets, interrupted = repaired(topology, found.sets, steps, max_cliques, seed, progress)
        found = found._replace(sets=sets, probabilities=np.ones(len(sets.members)))
    cliques = _rounded(graph, topology, found)
    cliques.interrupted = interrupted
    return cliques


def _confidences(graph: Graph, topology: Topology, weighted: bool) -> np.ndarray:
    if not (weighted and graph.weighted):
        return np.ones(topology.n_edges)
    places = np.argsort(topology.nodes)
    edges = find_edges(topology, np.repeat(places, np.diff(graph.indptr)), places[graph.indices])
    weights = np.empty(topology.n_edges)
    weights[edges[edges >= 0]] = graph.arc_affinities[edges >= 0]
    return confidences_of(weights)


def _rounded(graph: Graph, topology: Topology, found: Posterior) -> CliqueMatrix:
    """Keep the likely members, and one copy of each column that has two. Add the isolated nodes."""
    alone = NodeSets.singles(topology.isolated)
    stored = NodeSets.joined([found.sets, alone]).renamed(topology.nodes)
    probabilities = np.append(found.probabilities, np.ones(alone.n_sets))
    likely = probabilities > 0.5
    sizes = np.bincount(stored.labels[likely], minlength=stored.n_sets)
    columns = np.flatnonzero((sizes > 1) | (np.arange(len(sizes)) >= found.sets.n_sets))
    sets = NodeSets.of_sizes(sizes, stored.members[likely]).select(columns)
    order = sets.largest_first()
    order = order[sets.is_first_copy(graph.n_nodes)[order]]
    cliques = CliqueMatrix.from_positions(sets.select(order), graph.names)
    cliques.probabilities = stored.as_matrix(graph.n_nodes, probabilities)[:, columns[order]]
    cliques.converged, cliques.link = found.converged, found.link
    return cliques
