"""Restarts on groups of components, spread over threads, and the best of them put together."""

from collections.abc import Callable
from threading import Event, Lock
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from sparsesop.cliques.decomposition.fit import Fit
from sparsesop.cliques.decomposition.links import LearnedLink, SigmoidLink
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, build_topology, find_edges
from sparsesop.parallel import run_tasks
from sparsesop.progress import Progress

PART_EDGES = 20_000  # enough to learn a link from
RESTARTS = (5_000, 4), (50_000, 2)  # the default up to so many edges, and 1 beyond
MOST_ROUNDS = 30


class Settings(NamedTuple):
    beta: float | None
    strict: bool
    max_cliques: int | None
    restarts: int | None
    max_sweeps: int
    seed: int


class Posterior(NamedTuple):
    """Columns with their near misses, and the probability of each entry."""

    sets: NodeSets
    probabilities: np.ndarray
    converged: bool
    link: dict[str, float]
    score: float = 0.0


class _Stopped(Exception):
    """Ends a worker thread whose caller has gone."""


def infer(
    graph: Topology,
    confidences: np.ndarray,
    settings: Settings,
    n_jobs: int | None,
    progress: Progress,
) -> Posterior:
    """Fit each part of `graph` several times, and keep its most probable fit.

    The parts and the seeds do not depend on the number of workers, so neither does the result.
    """
    groups = _groups(graph, PART_EDGES if settings.max_cliques is None else graph.n_edges)
    parts = [build_topology(graph.indptr, graph.indices, nodes) for nodes in groups]
    restarts = settings.restarts or next((k for most, k in RESTARTS if graph.n_edges <= most), 1)
    tasks = [(part, restart) for part in range(len(parts)) for restart in range(restarts)]
    shares, lock, stop = dict.fromkeys(tasks, 0.0), Lock(), Event()

    def work(task: tuple[int, int]) -> Posterior:
        def report(share: float) -> None:
            with lock:
                if stop.is_set():
                    raise _Stopped
                shares[task] = share * part.n_edges / (graph.n_edges * restarts)
                progress("Fitting cliques", round(100 * sum(shares.values())), 100)

        part = parts[task[0]]
        edges = find_edges(graph, part.nodes[part.tails], part.nodes[part.heads])
        return _fit_once(part, confidences[edges], settings, task, report)

    best: dict[int, Posterior] = {}
    try:
        fits = run_tasks(work, tasks, n_jobs=n_jobs, shared_memory=True)
        for (part, _), fit in zip(tasks, fits, strict=True):
            if part not in best or fit.score > best[part].score:
                best[part] = fit
    finally:
        stop.set()
    return Posterior(
        NodeSets.joined([fit.sets for fit in best.values()]),
        np.concatenate([fit.probabilities for fit in best.values()]),
        all(fit.converged for fit in best.values()),
        best[0].link,
    )


def _groups(graph: Topology, least: int) -> list[np.ndarray]:
    """Gather the components, largest first, into groups of at least `least` edges."""
    pattern = csr_array(
        (np.ones(len(graph.indices), np.bool_), graph.indices, graph.indptr),
        shape=(graph.n_nodes, graph.n_nodes),
    )
    # Strong components of a symmetric pattern are the same, and need no transpose.
    count, labels = connected_components(pattern, connection="strong")
    edges = np.bincount(labels[graph.tails], minlength=count)
    order = np.argsort(-edges, kind="stable")[: np.count_nonzero(edges)]
    totals, group = np.append(0, np.cumsum(edges[order])), np.full(count, -1)
    first = n_groups = 0
    while first < len(order):
        last = int(np.searchsorted(totals, totals[first] + least))
        if last >= len(order) or totals[-1] - totals[last] < least:
            last = len(order)
        group[order[first:last]] = n_groups
        first, n_groups = last, n_groups + 1
    return [np.flatnonzero(group[labels] == g) for g in range(n_groups)]


def _fit_once(
    graph: Topology,
    confidences: np.ndarray,
    settings: Settings,
    task: tuple[int, int],
    report: Callable[[float], None],
) -> Posterior:
    link: SigmoidLink | LearnedLink
    if settings.beta is None:
        # A strong and a weak background each have traps, so restarts try both.
        link = LearnedLink(graph, confidences, sceptical=task[1] % 2 == 0)
    else:
        link = SigmoidLink(graph, settings.beta, settings.strict)
    most, share, moving = settings.max_cliques or graph.n_edges, 0.0, True
    fit = Fit(graph, link, most, (settings.seed, *task), lambda: report(share))
    for done in range(1, MOST_ROUNDS + 1):
        moving = fit.search_round()
        share = 0.7 * done / (done + 2)  # nobody knows how many rounds or sweeps there will be
        if not moving:
            break
    for done in range(0 if settings.strict else settings.max_sweeps):
        share = 0.7 + 0.3 * done / (done + 5)
        if not (moving := fit.sweep()):
            break
    report(1.0)
    sets, probabilities = fit.memberships()
    parameters = link.parameters(fit.facts)
    return Posterior(sets.renamed(graph.nodes), probabilities, not moving, parameters, fit.score)
