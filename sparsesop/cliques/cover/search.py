"""The way to a small cover: forced cliques, a greedy pass over the rest, then local search."""

import time

import numpy as np

from sparsesop.cliques.cover import moves
from sparsesop.cliques.cover.bound import count_triangles, independent_edges, priced_edges
from sparsesop.cliques.cover.forced import forced_cliques
from sparsesop.cliques.cover.ledger import Ledger, new_ledger, save, saved_cover, with_room
from sparsesop.cliques.cover.passes import cover_greedily, loaded
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology, build_topology, find_edges
from sparsesop.orders import stable_order
from sparsesop.progress import Progress, silent

POLISH_SWEEPS = 4  # regrowths of each greedy clique, on average, in the fast pass
REPAIR_SHARE = 0.1  # of the moves in a search
WORK_PER_LOOK = 2_000_000  # a few milliseconds between looks at the clock
SEARCHING = "Searching"  # the task during which an interrupt still leaves a cover
_NEVER = 1 << 62


class CoverSearch:
    """A cover of every edge, made by the fast pass, which `run` and `run_for` improve.

    The search sees only the *core*: the subgraph on the ends of the edges that no forced clique
    covers. Its course depends on `random` alone; a time limit merely decides where it stops.
    The fast pass completes the sets `start`, if there are any.
    """

    def __init__(
        self,
        graph: Topology,
        random: np.ndarray,
        progress: Progress = silent,
        start: NodeSets | None = None,
    ) -> None:
        self._forced, is_open = forced_cliques(graph, progress)
        self._core, is_open = _core_of(graph, is_open)
        start = NodeSets.none() if start is None else start.within(self._core.nodes, graph.n_nodes)
        edges = np.flatnonzero(is_open).astype(np.int32)
        self.n_forced, self.n_open_edges = self._forced.n_sets, len(edges)
        self._ledger: Ledger = new_ledger(self._core, is_open, random, start.n_sets)
        self._ledger = loaded(self._core, self._ledger, start)
        edges = edges[stable_order(count_triangles(self._core, edges, progress))]
        self._needed = independent_edges(self._core, edges)
        self._ledger = cover_greedily(self._core, self._ledger, edges, progress)
        save(self._ledger)
        self._move(POLISH_SWEEPS * self._read("best"), 0.0, "Polishing the cover", progress)
        if not self.optimal:
            self._needed = max(self._needed, priced_edges(self._core, edges))

    @property
    def lower_bound(self) -> int:
        """A number of cliques that every cover of the edges needs."""
        return self.n_forced + self._needed

    @property
    def optimal(self) -> bool:
        """Whether the best cover meets the bound."""
        return self._read("best") <= self._needed

    def run(self, steps: int, progress: Progress = silent, most_work: int = _NEVER) -> None:
        """Make `steps` moves, or fewer if the cover is proved optimal or `most_work` is spent."""
        self._move(min(steps, _NEVER), REPAIR_SHARE, SEARCHING, progress, most_work)

    def run_for(self, seconds: float, progress: Progress = silent) -> None:
        """Search for `seconds`, or less if the cover is proved optimal. Progress is in ms."""
        start, total = time.perf_counter(), int(min(1000 * seconds, _NEVER))
        while not self.optimal and (spent := time.perf_counter() - start) < seconds:
            progress(SEARCHING, int(1000 * spent), total)
            self._advance(_NEVER, REPAIR_SHARE)
        if total:
            progress(SEARCHING, total, total)

    def best(self) -> NodeSets:
        """Return the smallest cover so far. Some of its members may be redundant."""
        return NodeSets.joined([self._forced, saved_cover(self._ledger).renamed(self._core.nodes)])

    def _move(
        self, steps: int, repair_share: float, task: str, progress: Progress, work: int = _NEVER
    ) -> None:
        start = self._read("clock")
        while work > 0 and not self.optimal and (done := self._read("clock") - start) < steps:
            progress(task, done, steps)
            self._advance(start + steps, repair_share)
            work -= self._read("work")
        if steps:
            progress(task, steps, steps)

    def _advance(self, until: int, repair_share: float) -> None:
        self._ledger = with_room(self._ledger)
        moves.search(self._core, self._ledger, until, WORK_PER_LOOK, repair_share)

    def _read(self, field: str) -> int:
        return int(self._ledger.tally[0][field])


def _core_of(graph: Topology, is_open: np.ndarray) -> tuple[Topology, np.ndarray]:
    """Return the subgraph on the ends of the open edges, and which of its edges are open."""
    ends = np.zeros(graph.n_nodes, np.bool_)
    ends[graph.tails[is_open]] = ends[graph.heads[is_open]] = True
    core = build_topology(graph.indptr, graph.indices, np.flatnonzero(ends))
    nodes = core.nodes.astype(np.int32)
    return core, is_open[find_edges(graph, nodes[core.tails], nodes[core.heads])]
