"""Coordinates in which nodes that share paths attract, and random pairs repel.

This is stochastic gradient descent on the negative-sampling loss of LargeVis and UMAP, with the
similarity 1 / (1 + distance^2). Their attracting pairs come from a nearest-neighbour graph. Here
they are the ends of paths drawn from the damped walk, so no neighbours have to be found.
"""

from typing import NamedTuple

import numpy as np

from sparsesop.kernel import lean_kernel, lean_part, lean_step
from sparsesop.linalg.lanes import prefetch
from sparsesop.progress import Progress

REPELLED = 5  # random nodes for each path
PATHS_PER_CALL = 1 << 19
BATCH = 64
LONGEST_PATH = 16
SOFT = 0.3  # keeps the repulsion of two close nodes finite
TRAVEL = 64.0  # the first step size times the number of paths from each node, in one dimension


class Steps(NamedTuple):
    """Each node's arcs: the running sum of their chances, and exp(-theta cost)."""

    indptr: np.ndarray
    indices: np.ndarray
    cumulative: np.ndarray
    survival: np.ndarray


class Batch(NamedTuple):
    """Work arrays for the paths that are drawn together."""

    starts: np.ndarray
    ends: np.ndarray
    arcs: np.ndarray
    walking: np.ndarray  # the paths that have not ended
    others: np.ndarray  # the nodes that repel each start


@lean_kernel
def accumulate(indptr: np.ndarray, weights: np.ndarray) -> None:
    """Turn each row's weights into the running sum of their shares."""
    for i in range(len(indptr) - 1):
        total = 0.0
        for p in range(indptr[i], indptr[i + 1]):
            total += weights[p]
            weights[p] = total
        for p in range(indptr[i], indptr[i + 1]):
            weights[p] /= total


@lean_step
def _uniform(state: np.ndarray) -> float:
    """Knuth's 64-bit linear congruence, of which only the high bits are used."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(state[0] >> np.uint64(11)) * 2.0**-53


@lean_step
def _random_arc(steps: Steps, node: int, state: np.ndarray) -> np.intp:
    low, high = np.intp(steps.indptr[node]), np.intp(steps.indptr[node + 1] - 1)
    chance = _uniform(state)
    while low < high:
        middle = (low + high) >> 1
        if steps.cumulative[middle] <= chance:
            low = middle + 1
        else:
            high = middle
    return low


@lean_step
def _squared_distance(x: np.ndarray, i: int, j: int) -> np.float32:
    total = np.float32(0.0)
    for axis in range(x.shape[1]):
        total += (x[i, axis] - x[j, axis]) ** 2
    return total


@lean_part
def _walk(steps: Steps, batch: Batch, count: int, state: np.ndarray) -> None:
    """Move the first `count` of `batch.ends` along paths, in step, so that cache misses overlap."""
    ends, arcs, walking = batch.ends, batch.arcs, batch.walking
    for path in range(count):
        walking[path] = path
    for length in range(LONGEST_PATH):
        for k in range(count):
            prefetch(steps.cumulative, steps.indptr[ends[walking[k]]])
        for k in range(count):
            arcs[k] = _random_arc(steps, ends[walking[k]], state)
            prefetch(steps.indices, arcs[k])
            prefetch(steps.survival, arcs[k])
        alive = 0
        for k in range(count):
            if length == 0 or _uniform(state) < steps.survival[arcs[k]]:
                walking[alive] = walking[k]
                ends[walking[k]] = steps.indices[arcs[k]]
                prefetch(steps.indptr, steps.indices[arcs[k]])
                alive += 1
        count = alive


@lean_part
def _move(x: np.ndarray, batch: Batch, path: int, step: float) -> None:
    i, j = batch.starts[path], batch.ends[path]
    pull = np.float32(step / (1 + _squared_distance(x, i, j)))
    for axis in range(x.shape[1]):
        move = pull * (x[j, axis] - x[i, axis])
        x[i, axis] += move
        x[j, axis] -= move
    for other in range(REPELLED * path, REPELLED * (path + 1)):
        k = batch.others[other]
        square = _squared_distance(x, i, k)
        push = np.float32(step / ((SOFT + square) * (1 + square)))
        for axis in range(x.shape[1]):
            x[i, axis] += push * (x[i, axis] - x[k, axis])


@lean_kernel
def _descend(
    steps: Steps,
    points: tuple[np.ndarray, np.ndarray],
    batch: Batch,
    turns: tuple[int, int, int],
    rate: float,
    state: np.ndarray,
) -> None:
    (x, flat), (first, last, total) = points, turns
    n, width = x.shape
    for turn in range(first, last, BATCH):
        count, i = 0, turn % n
        for _ in range(min(BATCH, last - turn)):
            batch.starts[count] = batch.ends[count] = i
            count += steps.indptr[i] < steps.indptr[i + 1]
            i = i + 1 if i + 1 < n else 0
        for other in range(REPELLED * count):
            batch.others[other] = int(_uniform(state) * n)
            prefetch(flat, batch.others[other] * width)
            prefetch(flat, batch.others[other] * width + width - 1)
        _walk(steps, batch, count, state)
        for path in range(count):
            prefetch(flat, batch.ends[path] * width)
        for path in range(count):
            _move(x, batch, path, rate * (1 - turn / total))


def settle(steps: Steps, start: np.ndarray, seed: int, progress: Progress) -> np.ndarray:
    """Return the coordinates that the descent reaches from `start`, on an undirected graph."""
    x = np.array(start, np.float32, order="C")
    state = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    # A small graph can afford more and shorter steps, which leave less noise.
    paths_per_node = int(np.clip(4e6 / len(x), 200, 3000))
    total, rate = paths_per_node * len(x), min(TRAVEL * np.cbrt(x.shape[1]) / paths_per_node, 0.5)
    batch = Batch._make(np.empty(size * BATCH, np.intp) for size in (1, 1, 1, 1, REPELLED))
    for first in range(0, total, PATHS_PER_CALL):  # Ctrl-C lands between calls
        last = min(first + PATHS_PER_CALL, total)
        _descend(steps, (x, x.ravel()), batch, (first, last, total), rate, state)
        progress("Embedding", last, total)
    return x.astype(np.float64)
