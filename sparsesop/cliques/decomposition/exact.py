"""From nearly exact columns to an exact clique matrix."""

from sparsesop.cliques.compiled import random_state
from sparsesop.cliques.cover.passes import exact_cover
from sparsesop.cliques.cover.search import CoverSearch
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology
from sparsesop.errors import InputError
from sparsesop.progress import Progress

STEPS_PER_EDGE, MOST_STEPS = 50, 500_000  # by default, for the edges that no forced clique covers
MOST_WORK = 500_000_000  # by default, a second or two: a move costs more among large cliques


def repaired(
    graph: Topology,
    sets: NodeSets,
    steps: int | None,
    max_cliques: int | None,
    seed: int,
    progress: Progress,
) -> tuple[NodeSets, bool]:
    """Evict clashing members, cover the missing edges, and search `steps` moves for fewer columns.

    Once the matrix must be exact the likelihood is constant, and the prior asks for few columns.
    Return the cliques, and whether Ctrl-C ended the search.
    """
    cliques = exact_cover(graph, sets)
    if steps == 0 and cliques.n_sets <= (max_cliques or cliques.n_sets):
        return cliques, False
    search = CoverSearch(graph, random_state(seed), progress, start=cliques)
    if max_cliques is not None and search.lower_bound > max_cliques:
        raise InputError(
            f"max_cliques is {max_cliques:,}, but an exact result needs at least "
            f"{search.lower_bound:,} cliques. Raise it, leave it out, or use exact=False."
        )
    interrupted = False
    try:
        if steps is None:
            search.run(min(STEPS_PER_EDGE * search.n_open_edges, MOST_STEPS), progress, MOST_WORK)
        else:
            search.run(steps, progress)
    except KeyboardInterrupt:
        interrupted = True
    cliques = exact_cover(graph, search.best())
    if max_cliques is not None and cliques.n_sets > max_cliques:
        if interrupted:
            raise KeyboardInterrupt
        raise InputError(
            f"max_cliques is {max_cliques:,}, but the smallest exact result found has "
            f"{cliques.n_sets:,} cliques. Raise it, search for more steps, or use exact=False."
        )
    return cliques, interrupted
