"""Exact covers of a graph's edges by few cliques."""

from typing import Any

from sparsesop.arguments import is_number, whole_number
from sparsesop.cliques.checks import undirected
from sparsesop.cliques.compiled import random_state
from sparsesop.cliques.cover.passes import exact_cover, made_maximal
from sparsesop.cliques.cover.search import CoverSearch
from sparsesop.cliques.matrix import CliqueMatrix
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import build_topology
from sparsesop.errors import InputError
from sparsesop.progress import Progress, silent


def clique_cover(
    graph: Any,
    *,
    time_limit: float = 0,
    maximal: bool = False,
    seed: int = 0,
    steps: int = 0,
    progress: Progress = silent,
) -> CliqueMatrix:
    """Cover every edge with few cliques, so that H(Z Z') is exactly the adjacency matrix.

    Parameters
    ----------
    graph : Graph, or anything that `Graph` takes
        Undirected. Loops and weights are ignored; an isolated node gets a column of its own.
    time_limit : float
        Seconds of search after the fast pass. The search ends early if the cover is proved
        optimal. Ctrl-C ends it too, and the best cover so far is returned as ``interrupted``.
    maximal : bool
        Grow each clique until no node can join it. By default each keeps only the members that
        the cover needs, for the fewest non-zeros.
    seed : int
        Without a time limit, one seed always gives the same cover.
    steps : int
        Moves of search before the timed ones: a budget that does not depend on the machine.
    progress : callable
        Called as ``progress(task, done, total)``.

    Returns
    -------
    CliqueMatrix
        Largest clique first, with ``lower_bound`` and ``optimal``.

    Examples
    --------
    >>> cover = clique_cover([[0, 1, 1, 0], [1, 0, 1, 1], [1, 1, 0, 1], [0, 1, 1, 0]])
    >>> list(cover), cover.optimal
    ([[0, 1, 2], [1, 2, 3]], True)
    """
    if not is_number(time_limit) or not time_limit >= 0:
        raise InputError(f"time_limit is {time_limit!r}. Give seconds, or 0 for the fast pass.")
    seed, steps = whole_number("seed", seed, 0), whole_number("steps", steps, 0)
    graph = undirected(graph)
    topology = build_topology(graph.indptr, graph.indices)
    search = CoverSearch(topology, random_state(seed), progress)
    interrupted = False
    try:
        search.run(steps, progress)
        search.run_for(float(time_limit), progress)
    except KeyboardInterrupt:
        interrupted = True
    cliques = exact_cover(topology, search.best(), n_forced=search.n_forced)
    if maximal:
        cliques = exact_cover(topology, made_maximal(topology, cliques), trimmed=False)
    alone = NodeSets.singles(topology.isolated)
    cliques = NodeSets.joined([cliques, alone]).renamed(topology.nodes)
    cover = CliqueMatrix.from_positions(cliques.select(cliques.largest_first()), graph.names)
    cover.lower_bound, cover.interrupted = search.lower_bound + alone.n_sets, interrupted
    return cover
