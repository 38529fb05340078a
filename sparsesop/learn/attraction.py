"""Coordinates in which nodes that share paths attract, and random pairs repel.

This is stochastic gradient descent on the negative-sampling loss of LargeVis and UMAP, with the
similarity 1 / (1 + distance^2). Their attracting pairs come from a nearest-neighbour graph. Here
they are the ends of paths drawn from the damped walk, so no neighbours have to be found.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.bits import next_random
from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.linalg.lanes import LANES, like, load, prefetch, store
from sparsesop.progress import Progress

REPULSION = 5.0  # the weight of the random nodes together, against one path's
OTHERS = 8  # random nodes that repel all the starts of a batch
PATHS_PER_CALL = 1 << 20
BATCH = 64
LONGEST_PATH = 16
SOFT = 0.3  # keeps the repulsion of two close nodes finite
TRAVEL = 64.0  # the first step size times the number of paths from each node, in one dimension


class Steps(NamedTuple):
    """Each node's arcs, as Walker's alias table, and exp(-theta cost).

    An arc drawn uniformly is taken with the chance `kept`, and otherwise its `alias` is.
    """

    indptr: np.ndarray
    indices: np.ndarray
    kept: np.ndarray
    alias: np.ndarray
    survival: np.ndarray

    @classmethod
    def of(cls, arcs: csr_array, weights: np.ndarray, survival: np.ndarray) -> "Steps":
        """Return the steps that take arcs in proportion to their weights, which it uses up."""
        indptr, indices = arcs.indptr, arcs.indices
        alias = np.arange(len(indices), dtype=indptr.dtype)
        _pair_up(indptr, weights, alias)
        return cls(indptr, indices, weights.astype(np.float32), alias, survival.astype(np.float32))


class Batch(NamedTuple):
    """Work arrays for the paths that are drawn together."""

    starts: np.ndarray
    ends: np.ndarray
    arcs: np.ndarray
    walking: np.ndarray  # the paths that have not ended
    others: np.ndarray
    places: np.ndarray  # a block with a row for each axis and a lane for each of some starts
    pushes: np.ndarray  # likewise


@lean_kernel
def _pair_up(indptr: np.ndarray, weights: np.ndarray, alias: np.ndarray) -> None:
    """Scale each row to a mean of 1, and top up each light arc from a heavy one."""
    for i in range(len(indptr) - 1):
        first, stop, total = int(indptr[i]), int(indptr[i + 1]), 0.0
        for p in range(first, stop):
            total += weights[p]
        for p in range(first, stop):
            weights[p] = weights[p] / total * (stop - first)
        heavy = first
        for p in range(first, stop):
            light = p
            while light <= p and weights[light] < 1:  # a donor that turns light may lie behind p
                while heavy < stop and weights[heavy] <= 1:
                    heavy += 1
                if heavy == stop:
                    break
                weights[heavy] -= 1 - weights[light]
                alias[light], light = heavy, heavy


@lean_step
def _uniform(state: np.uint64) -> float:
    return np.int64(state >> np.uint64(11)) * 2.0**-53


@lean_part
def _walk(steps: Steps, batch: Batch, count: int, state: np.uint64) -> np.uint64:
    """Move the first `count` of `batch.ends` along paths, in step, so that cache misses overlap."""
    ends, arcs, walking = batch.ends, batch.arcs, batch.walking
    for path in range(count):
        store(walking, path, path)
    for length in range(LONGEST_PATH):
        for k in range(count):
            node, state = load(ends, load(walking, k)), next_random(state)
            first, stop = load(steps.indptr, node), load(steps.indptr, node + 1)
            arc = first + int(_uniform(state) * (stop - first))
            store(arcs, k, arc)
            prefetch(steps.kept, arc)
            prefetch(steps.alias, arc)
        for k in range(count):
            arc, state = load(arcs, k), next_random(state)
            arc += (_uniform(state) >= load(steps.kept, arc)) * (load(steps.alias, arc) - arc)
            store(arcs, k, arc)
            prefetch(steps.indices, arc)
            prefetch(steps.survival, arc)
        alive = 0
        for k in range(count):  # by arithmetic, since a branch here would be a coin's toss
            arc, path, state = load(arcs, k), load(walking, k), next_random(state)
            goes = (length == 0) | (_uniform(state) < load(steps.survival, arc))
            end = load(ends, path) + goes * (load(steps.indices, arc) - load(ends, path))
            store(ends, path, end)
            store(walking, alive, path)
            prefetch(steps.indptr, end)
            alive += goes
        count = alive
    return state


@lean_step
def _attract(x: np.ndarray, width: int, i: int, j: int, step: float) -> None:
    spring = np.float32(1.0)
    for axis in range(width):
        spring += (load(x, j * width + axis) - load(x, i * width + axis)) ** 2
    pull = np.float32(step) / spring
    for axis in range(width):
        one, other = load(x, i * width + axis), load(x, j * width + axis)
        store(x, i * width + axis, one + pull * (other - one))
        store(x, j * width + axis, other - pull * (other - one))


@lean_step
def _repel(x: np.ndarray, batch: Batch, first: int, count: int, step: float) -> None:
    """Push up to LANES starts, from the `first`, away from the others."""
    places, pushes, width = batch.places, batch.pushes, len(batch.places)
    for axis in range(width):
        store(pushes, axis, 0.0)
        for lane in range(count):
            places[axis, lane] = load(x, load(batch.starts, first + lane) * width + axis)
    for other in batch.others:
        square = like(places, 0.0)
        for axis in range(width):
            gap = load(places, axis) - load(x, other * width + axis)
            square += gap * gap
        push = step / ((SOFT + square) * (1.0 + square))
        for axis in range(width):
            gap = load(places, axis) - load(x, other * width + axis)
            store(pushes, axis, load(pushes, axis) + push * gap)
    for axis in range(width):
        for lane in range(count):
            cell = load(batch.starts, first + lane) * width + axis
            store(x, cell, load(x, cell) + pushes[axis, lane])


@lean_kernel
def _descend(
    steps: Steps,
    x: np.ndarray,
    batch: Batch,
    turns: tuple[int, int, int],
    rate: float,
    state: np.uint64,
) -> None:
    (first, last, total), n, width = turns, len(steps.indptr) - 1, len(batch.places)
    for turn in range(first, last, BATCH):
        count, i, step = 0, turn % n, rate * (1 - turn / total)
        for _ in range(min(BATCH, last - turn)):
            batch.starts[count] = batch.ends[count] = i
            count += load(steps.indptr, i) < load(steps.indptr, i + 1)
            i = i + 1 if i + 1 < n else 0
        for other in range(len(batch.others)):
            state = next_random(state)
            batch.others[other] = int(_uniform(state) * n)
            prefetch(x, batch.others[other] * width)
        state = _walk(steps, batch, count, state)
        for path in range(count):
            prefetch(x, load(batch.ends, path) * width)
        for path in range(0, count, LANES):
            _repel(x, batch, path, min(LANES, count - path), step * REPULSION / len(batch.others))
        for path in range(count):
            _attract(x, width, load(batch.starts, path), load(batch.ends, path), step)


def settle(steps: Steps, start: np.ndarray, seed: int, progress: Progress) -> np.ndarray:
    """Return the coordinates that the descent reaches from `start`, on an undirected graph."""
    x, rng = np.array(start, np.float32, order="C"), np.random.default_rng(seed)
    # A small graph can afford more and shorter steps, which leave less noise.
    paths_per_node = int(np.clip(1e6 / len(x), 200, 1000))
    total, rate = paths_per_node * len(x), min(TRAVEL * np.cbrt(x.shape[1]) / paths_per_node, 0.5)
    lists = (np.empty(size, np.intp) for size in (BATCH, BATCH, BATCH, BATCH, OTHERS))
    batch = Batch._make([*lists, *np.zeros((2, x.shape[1], LANES), np.float32)])
    for first in range(0, total, PATHS_PER_CALL):  # Ctrl-C lands between calls
        last = min(first + PATHS_PER_CALL, total)
        state = rng.integers(2**63, dtype=np.uint64)
        _descend(steps, x.ravel(), batch, (first, last, total), rate, state)
        progress("Embedding", last, total)
    return x.astype(np.float64)
