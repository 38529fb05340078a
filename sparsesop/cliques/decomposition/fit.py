"""One run of the inference on one graph: a rounded search for columns, then mean-field sweeps."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import betaln

from sparsesop.cliques.compiled import lengthened, random_state
from sparsesop.cliques.decomposition.draft import place_columns
from sparsesop.cliques.decomposition.links import LearnedLink, SigmoidLink
from sparsesop.cliques.decomposition.model import (
    COLUMN,
    ENTRY,
    FACTS,
    NODE,
    PRIOR_A,
    PRIOR_B,
    Model,
)
from sparsesop.cliques.decomposition.moves import FOUND, MERGE, REFIT, SPLIT, UNEXPLAINED, revise
from sparsesop.cliques.decomposition.sweep import sweep
from sparsesop.cliques.sets import NodeSets
from sparsesop.cliques.topology import Topology
from sparsesop.spans import spans

RESTLESS_SHARE = 1e-3  # of the memberships, that may still move in a model at rest
RUN_LENGTH = 4096


class Fit:
    """A model of `graph` with at most `most_columns` columns. It starts with none.

    `pulse` is called every few hundredths of a second, and may raise to stop the work.
    """

    def __init__(
        self,
        graph: Topology,
        link: SigmoidLink | LearnedLink,
        most_columns: int,
        seed: tuple[int, ...],
        pulse: Callable[[], None] = lambda: None,
    ) -> None:
        self._graph, self._link, self._pulse = graph, link, pulse
        self._random = np.random.default_rng(seed)
        facts, n = np.zeros(1, FACTS), graph.n_nodes
        self.facts = facts[0]
        self.facts["most_columns"] = most_columns
        link.start(self.facts)
        self.model = Model(
            pairs=link.blank_pairs(self.facts),
            columns=np.zeros(0, COLUMN),
            entries=np.zeros(0, ENTRY),
            nodes=np.zeros(n, NODE),
            members=np.zeros(n + 1, np.int32),
            near=np.zeros(n + 1, np.int32),
            seen=np.zeros(n + 1, np.int32),
            links=np.zeros(n, np.int32),
            partners=np.zeros(n + 1, np.int32),
            slots=np.zeros(n + 1, np.int32),
            inner=np.zeros(graph.n_edges + 1, np.int32),
            random=random_state(*seed),
            facts=facts,
        )
        self.score = -np.inf
        self._moves = [FOUND, REFIT] if link.strict else [FOUND, REFIT, MERGE, SPLIT]

    def search_round(self) -> bool:
        """Try each move that still pays, then re-estimate the link. Say whether any is left.

        No move is judged by the first round, whose link is a guess.
        """
        rises = {move: self._revise(move) for move in self._moves}
        live, most = self._live(), int(self.facts["most_columns"])
        self._link.learn(self.model, self.model.columns[live])
        best = np.sort(live[np.argsort(-self.model.columns["worth"][live], kind="stable")[:most]])
        self.load(self.model.columns[best], self.model.entries[self._positions(best)])
        prior = betaln(PRIOR_A + len(best), PRIOR_B + most - len(best))
        first = self.score == -np.inf
        self.score = self._link.score(self.model, self.model.columns) + prior
        least = self._link.smallest_rise * abs(self.score)
        self._moves = [move for move, rise in rises.items() if first or rise > least]
        return bool(self._moves)

    def sweep(self, order: np.ndarray | None = None) -> bool:
        """Update the probabilities, by default in random order. Say whether they still move."""
        self.facts["n_changes"] = 0
        self._run(sweep, self._shuffled(self._live()) if order is None else order)
        return bool(self.facts["n_changes"] > RESTLESS_SHARE * self.model.columns["length"].sum())

    def load(self, columns: np.ndarray, entries: np.ndarray) -> None:
        """Replace the columns by these, whose members follow one another in `entries`."""
        columns["start"] = np.cumsum(columns["length"]) - columns["length"]
        self.facts["n_columns"], self.facts["n_entries"] = len(columns), len(entries)
        self.model = self.model._replace(columns=columns, entries=entries)
        self._count_overlaps()

    def memberships(self) -> tuple[NodeSets, np.ndarray]:
        """Return the stored members of each column, and the probability m t of each."""
        live = self._live()
        columns, entries = self.model.columns[live], self.model.entries[self._positions(live)]
        sets = NodeSets.of_sizes(columns["length"], entries["node"])
        return sets, entries["t"] * columns["in_use"][sets.labels]

    def _live(self) -> np.ndarray:
        return np.flatnonzero(self.model.columns["length"][: self.facts["n_columns"]])

    def _positions(self, chosen: np.ndarray) -> np.ndarray:
        return spans(self.model.columns["start"][chosen], self.model.columns["length"][chosen])

    def _unexplained_edges(self) -> np.ndarray:
        """Return the edges that may found a column, in a random order that favours sure ones.

        The learned link expects most of them to stay unexplained, so it tries one for each node.
        """
        pairs = self.model.pairs[: self._graph.n_edges]
        edges = np.flatnonzero(pairs["overlap"] - pairs["background"] < UNEXPLAINED)
        if isinstance(self._link, SigmoidLink):
            return self._shuffled(edges)
        waits = self._random.exponential(size=len(edges)) / self._link.confidences[edges]
        tails, soonest = self._graph.tails[edges], np.full(self._graph.n_nodes, np.inf)
        np.minimum.at(soonest, tails, waits)
        first = waits == soonest[tails]
        return self._shuffled(edges[first], waits[first])

    def _shuffled(self, targets: np.ndarray, waits: np.ndarray | None = None) -> np.ndarray:
        """Shuffle runs of targets, whose memory fits the cache; order each by its random waits."""
        waits = self._random.random(len(targets)) if waits is None else waits
        runs = np.array_split(np.arange(len(targets)), len(targets) // RUN_LENGTH + 1)
        runs = [runs[i] for i in self._random.permutation(len(runs))]
        return targets[np.concatenate([run[np.argsort(waits[run])] for run in runs])]

    def _revise(self, move: int) -> float:
        """Try a move on all its targets, and return the rise in the log posterior."""
        targets = self._unexplained_edges() if move == FOUND else self._shuffled(self._live())
        by_node = NodeSets.none()
        if move == MERGE:
            sets = self.memberships()[0]
            rows = sets.as_matrix(self._graph.n_nodes, np.ones(len(sets.members), np.bool_)).tocsr()
            by_node = NodeSets.of_sizes(np.diff(rows.indptr), self._live()[rows.indices])
        votes = np.zeros(self.facts["n_columns"])
        self._run(partial(revise, move=move, by_node=by_node, votes=votes), targets)
        rise, self.facts["rise"], self.facts["head_start"] = self.facts["rise"], 0, 0
        return float(rise)

    def _run(self, work: Callable[..., int], targets: np.ndarray) -> None:
        while len(targets):
            self._pulse()
            self._make_room()
            targets = targets[work(self._graph, self.model, targets) :]

    def _make_room(self) -> None:
        columns, entries, n = self.model.columns, self.model.entries, self._graph.n_nodes
        if self.facts["n_columns"] + 2 > len(columns):
            columns = lengthened(columns, len(columns) + 256)
        if self.facts["n_entries"] + 2 * n > len(entries):
            entries = lengthened(entries, len(entries) + 3 * n)
        self.model = self.model._replace(columns=columns, entries=entries)
        if self._link.is_crowded(self.facts):
            self._count_overlaps()

    def _count_overlaps(self) -> None:
        self.model = self.model._replace(pairs=self._link.blank_pairs(self.facts))
        self.facts["n_hashed"] = self.facts["n_in_use"] = done = 0
        while done < self.facts["n_columns"]:
            self._pulse()
            done = place_columns(self._graph, self.model, done)
        if self._link.is_crowded(self.facts):
            self._count_overlaps()
