"""Certified top-k lists from whole rows of K, for the nodes whose pushes spread.

Each row keeps a shortlist. Variances are then narrowed for its contenders only, best first. A row
is solved again if its solve was too loose or its shortlist too short.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparsesop.lazy import lazy
from sparsesop.linalg.system import Scratch
from sparsesop.paths.association import (
    associate,
    bounded_exp,
    choose_solver,
    largest_other,
    outer_of_logs,
)
from sparsesop.paths.engine import Engine
from sparsesop.paths.marginals import FINEST, Marginals, TooCoarseError
from sparsesop.paths.returns import Spreads

SMALLEST_SCORE = 1e-300
SHORTLISTED = 1 << 22  # entries of all the shortlists held at one time
GUESSED = 128  # sources whose arcs are held at one time
TILE = 1 << 15  # scores that are shortlisted at one time, in the cache
MAX_ATTEMPTS = 16
SHORT_WALKS = 2.0  # in nodes visited


class Lists(NamedTuple):
    """Each source's neighbours, in no order: the first `counts` of its row are in use."""

    counts: np.ndarray
    nodes: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls, sources: int, k: int) -> "Lists":
        """Return lists that hold nothing."""
        shape = (sources, k)
        return cls(np.zeros(sources, np.intp), np.zeros(shape, np.intp), np.zeros(shape))

    def put(self, rows: np.ndarray, lists: "Lists") -> None:
        """Overwrite some rows."""
        self.counts[rows], self.nodes[rows], self.scores[rows] = lists


class Shortlists(NamedTuple):
    """The nodes that may score highest. A correlation is a value over sqrt(v_k v_l)."""

    nodes: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    rest: np.ndarray  # by row: the most that any other node's value over sqrt(v_l) can be
    solve_error: np.ndarray  # by row, in K


class Verdict(NamedTuple):
    """Lists, and by row what must improve before they are certain."""

    lists: Lists
    sharpen: np.ndarray  # the factor by which the solve's error must fall, or 1
    lengthen: np.ndarray


def rank_globally(
    engine: Engine, marginals: Marginals, sources: np.ndarray, k: int, measure: str
) -> Lists:
    """Return the top k of sources that some arc enters."""
    n = engine.walk.matrix.n
    ranker = Ranker(Spreads(engine, marginals, np.arange(n)), k, measure == "covariance")
    lists, pending = Lists.empty(len(sources), k), np.arange(len(sources))
    allowed, length = ranker.likely_allowance(sources), min(n, 4 * k + 100)
    choose_solver(engine.inverse, marginals, allowed)  # refuses the whole job, if it is too long
    for _ in range(MAX_ATTEMPTS):
        again, lengthen = [], False
        for rows in np.array_split(pending, -(-len(pending) // (SHORTLISTED // length + 1))):
            short = ranker.shortlist(sources[rows], allowed[rows], length)
            verdict = ranker.select(sources[rows], short, allowed[rows] <= ranker.noise)
            lists.put(rows, verdict.lists)
            blurred = verdict.sharpen < 1
            sharper = (short.solve_error * verdict.sharpen)[blurred]
            hopeless = allowed[rows[blurred]] <= ranker.noise
            if hopeless.any() or (marginals.error > FINEST and (sharper <= ranker.noise).any()):
                raise _refusal(engine, sources[rows[blurred][hopeless.argmax()]])
            allowed[rows[blurred]] = np.maximum(sharper, ranker.noise)
            again.append(rows[blurred | verdict.lengthen])
            lengthen |= bool(verdict.lengthen.any())
        pending, length = np.concatenate(again), min(n, 16 * length) if lengthen else length
        if len(pending) == 0:
            return lists
    raise _refusal(engine, sources[pending[0]])


def _refusal(engine: Engine, source: int) -> TooCoarseError:
    (name,) = engine.walk.graph.names_at([engine.walk.numbering.order[source]])
    return TooCoarseError(f"The list of neighbours of {name!r}", engine.tol)


def _highest_others(
    scores: Callable[[slice], np.ndarray], own: np.ndarray, n: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns of each row's `length` highest scores, and the next score, or 0.

    A row's `own` column counts as the lowest.
    """
    rows, step = np.arange(len(own))[:, None], max(TILE // len(own), 4 * length)
    best, columns = np.empty((len(own), 0)), np.empty((len(own), 0), np.intp)
    for start in range(0, n, step):
        tile, places = scores(slice(start, start + step)), np.arange(start, min(start + step, n))
        (inside,) = (own // step == start // step).nonzero()
        tile[inside, own[inside] - start] = -np.inf
        if start > 0:  # most columns beat no row's next score
            rising = (tile > best[:, :1]).any(axis=0)
            tile, places = tile[:, rising], places[rising]
        best = np.hstack([best, tile])
        columns = np.hstack([columns, np.broadcast_to(places, tile.shape)])
        order = np.argpartition(best, max(0, best.shape[1] - length - 1))[:, -length - 1 :]
        best, columns = best[rows, order], columns[rows, order]
    return columns[:, -length:], best[:, 0] if length < n else np.zeros(len(own))


@dataclass(frozen=True, eq=False)
class Ranker:
    """One call's measure and list length, and the variances that it has narrowed so far."""

    spreads: Spreads
    k: int
    covariance: bool

    @property
    def noise(self) -> float:
        """The error that the marginals and rounding leave in K, relative to |K| + 1."""
        return 6 * self.spreads.marginals.error

    @lazy
    def logs(self) -> np.ndarray:
        """ln b for the covariance; for the correlation, upper bounds on ln t from the tables."""
        spreads = self.spreads
        if self.covariance:
            return spreads.sizes.log_mean
        return spreads.engine.memo.get(("log scales", spreads.marginals.error), spreads.log_scales)

    def eps(self, best: np.ndarray) -> np.ndarray:
        """Return the accuracy promised to a list, given its best score."""
        tol = self.spreads.engine.tol
        return best * min(tol, 0.01) if self.covariance else np.minimum(tol, 0.01 * best)

    def likely_allowance(self, sources: np.ndarray) -> np.ndarray:
        """Guess the error in K that each list can bear, from the paths of one arc."""
        tol, logs, best = self.spreads.engine.tol, self.logs, np.zeros(len(sources))
        partner = largest_other(logs, sources, self.spreads.nodes)
        for start in range(0, len(sources), GUESSED):
            some = slice(start, start + GUESSED)
            self._look_one_arc_back(sources[some], best[some], partner[some])
        largest = logs[sources] + partner
        allowed = np.where(best > 0, self.eps(best) / 8 * bounded_exp(-largest), 0.0)
        return np.maximum(allowed, max(1e-3 * tol, 2 * self.noise))

    def shortlist(self, sources: np.ndarray, allowed: np.ndarray, length: int) -> Shortlists:
        """Solve for the rows, and keep the `length` nodes of each that may score highest."""
        spreads, shape = self.spreads, (len(sources), length)
        inverse, marginals = spreads.engine.inverse, spreads.marginals
        sizes = spreads.sizes.log_mean if self.covariance else spreads.sizes.log_root
        noise = self.noise + (0.0 if self.covariance else spreads.engine.dominant.rounding)
        out = Shortlists(np.empty(shape, np.intp), *np.empty((2, *shape)), *np.zeros((2, shape[0])))
        choice, returns = choose_solver(inverse, marginals, allowed), np.empty((2, len(sources)))

        def solve_block(lanes: slice, scratch: Scratch) -> None:
            own = sources[lanes]
            found = associate(inverse, marginals, own, allowed[lanes], choice, scratch)
            out.solve_error[lanes], returns[:, lanes] = found.error, found.returns
            rows, error = found.values.reshape(scratch.n, -1).T[: len(own)], found.error[:, None]

            def high(tile: slice) -> np.ndarray:
                values = np.multiply(rows[:, tile], 1 + noise, order="C")
                values += error + 3 * noise  # K is at least -1
                return values * outer_of_logs(sizes[own], self.logs[tile])

            kept, out.rest[lanes] = _highest_others(high, own, scratch.n, length)
            values = np.take_along_axis(rows, kept, axis=1)
            scale = outer_of_logs(sizes[own], sizes[kept]) * (kept != own[:, None])
            out.nodes[lanes], out.values[lanes] = kept, values * scale
            out.errors[lanes] = (error + noise * (np.abs(values) + 1)) * scale

        inverse.in_blocks(len(sources), solve_block, "Neighbours by global solves")
        own, first = np.unique(sources, return_index=True)
        spreads.returns.record(own, *returns[:, first])
        return out

    def select(self, sources: np.ndarray, short: Shortlists, at_limit: np.ndarray) -> Verdict:
        """Narrow variances until each score is sharp enough to list or low enough to omit.

        In rows `at_limit`, where float64 has no more to give, scores within rounding of 0 are 0.
        """
        tol, batch = self.spreads.engine.tol, self.k + 4
        zero = at_limit[:, None] & (np.abs(short.values) <= short.errors)
        while True:
            least, most, own = self._factors(sources, short.nodes)
            blur = 2 * short.errors * least
            low, high = (short.values - short.errors) * least, (short.values + short.errors) * most
            high[zero & (self.covariance | (high <= tol))] = 0.0
            order = np.argsort(-low, axis=1, kind="stable")[:, : self.k]
            ranked = np.maximum(np.take_along_axis(low, order, axis=1), 0.0)
            eps, entry = np.maximum(self.eps(ranked[:, :1]), SMALLEST_SCORE), ranked[:, -1:]
            cut = np.where(entry > 0, entry + 2 * eps, eps)
            enough = np.where(at_limit[:, None] & (not self.covariance), np.minimum(blur, tol), 0.0)
            listed = (low > 0) & (low >= entry)
            unsure = np.where(listed, high - low > 2 * np.maximum(eps, enough), high > cut)
            goal = np.maximum(0.7 * eps, blur)
            vague = unsure & (high * (1 - least / most) > goal)
            if not vague.any():
                break
            self._narrow(sources, short.nodes, np.where(vague, high, 0.0), goal, batch)
            batch *= 2
        worst = np.where(unsure, blur, 0.0).max(axis=1)
        sharpen = np.clip(eps[:, 0] / 8 / np.maximum(worst, eps[:, 0] / 2), 1e-4, 0.25)
        scores = np.take_along_axis(short.values * (least + most) / 2, order, axis=1)
        nodes = np.take_along_axis(short.nodes, order, axis=1)
        lists = Lists(np.count_nonzero(ranked, axis=1), nodes, scores)
        return Verdict(
            lists, np.where(unsure.any(axis=1), sharpen, 1), short.rest * own > cut[:, 0]
        )

    def _look_one_arc_back(
        self, sources: np.ndarray, best: np.ndarray, partner: np.ndarray
    ) -> None:
        """Raise `best` to the scores that single arcs give, and lower a hub's `partner` scale."""
        marginals, logs = self.spreads.marginals, self.logs
        leaving = marginals.sums.leaving
        rows, tails, weights = marginals.walk.entering(sources)
        heads = sources[rows]
        near = weights * marginals.per_arrival[heads] / leaving[tails]
        scores = (marginals.partition * near - 1) * bounded_exp(logs[heads] + logs[tails])
        np.maximum.at(best, rows, np.where(tails != heads, scores, 0.0))
        is_hub = np.bincount(rows, minlength=len(sources)) > 20 * self.k
        for row in np.flatnonzero(is_hub & (leaving[sources] < SHORT_WALKS)):
            # A hub's list holds its own neighbours. Other hubs need only be ruled out.
            own = np.flatnonzero(rows == row)
            likely = tails[own[np.argpartition(scores[own], -4 * self.k)[-4 * self.k :]]]
            partner[row] = np.clip(logs[likely].max(), partner[row] - 4, partner[row])

    def _factors(self, sources: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return bounds on 1 / sqrt(v_k v_l), and the upper one on 1 / sqrt(v_k)."""
        if self.covariance:
            return np.ones(nodes.shape), np.ones(nodes.shape), np.ones(len(sources))
        own = self.spreads.bounds(sources) ** -0.5
        most, least = (
            own[:, :, None] * self.spreads.bounds(nodes.ravel()).reshape(2, *nodes.shape) ** -0.5
        )
        return least, most, own[0]

    def _narrow(
        self, sources: np.ndarray, nodes: np.ndarray, high: np.ndarray, goal: np.ndarray, batch: int
    ) -> None:
        """Narrow the variances behind each row's `batch` highest vague scores."""
        cutoff = np.sort(high, axis=1)[:, -min(batch, high.shape[1]), None]
        chosen = (high > 0) & (high >= cutoff)
        ends = np.concatenate([nodes[chosen], sources[np.nonzero(chosen)[0]]])
        items, at = np.unique(ends, return_inverse=True)
        widths = np.full(len(items), 1.0)
        np.minimum.at(widths, at, np.tile(0.9 * goal[chosen] / np.minimum(high[chosen], 1.05), 2))
        self.spreads.narrow(items, widths)
