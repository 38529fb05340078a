"""Steps on each node's row of class scores, for all the trials of a batch at once.

Arrays are float32 blocks, in which each node has one vector, or several in turn. A trial's row
takes a power of two of a vector's lanes, or else all the node's vectors. So every step, even a sum
along each row, is on whole vectors.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from sparsesop.kernel import lean_kernel, lean_step
from sparsesop.linalg.lanes import LANES, empty_block, like, load, maximum, prefetch, store
from sparsesop.linalg.prefetching import GATHER_AHEAD, entries_ahead, rows_ahead

TINY = 1e-30  # a row with a smaller total has heard of no label
ROUNDING = 1e-10  # a row with a smaller squared length has no direction
CERTAINTY = 3.0  # of a guessed label: the logit that a row of unit length gives


class Lanes(NamedTuple):
    """Which lanes hold what, and room for the kernels' sums."""

    stride: int  # from one trial's first lane to the next one's
    used: np.ndarray  # for each of a node's vectors, 1 in the lanes that hold a class
    means: np.ndarray

    @classmethod
    def of(cls, n_classes: int) -> "Lanes":
        """Return the tightest layout."""
        size = -(-n_classes // LANES)
        stride = size * LANES if size > 1 else 1 << (n_classes - 1).bit_length()
        used = np.arange(size * LANES).reshape(size, LANES) % stride < n_classes
        return cls(stride, used.astype(np.float32), empty_block(size + 1))


class Mixer(NamedTuple):
    """A sparse matrix: each row's `scale` times the arcs' `values`, which may be left out."""

    indptr: np.ndarray
    indices: np.ndarray
    scale: np.ndarray
    values: np.ndarray


@intrinsic
def _root(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(args[0].type, [args[0].type]), f"llvm.sqrt.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), emit


@intrinsic
def _row_sums(typing: Any, vector: Any, stride: Any) -> Any:
    """Give each lane the sum of its run of `stride` lanes, by adding ever more distant partners."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, run = args
        for distance in (1 << bit for bit in range(LANES.bit_length() - 1)):
            partners = ir.VectorType(ir.IntType(32), LANES)([i ^ distance for i in range(LANES)])
            wider = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
            sums = builder.select(builder.icmp_signed(">", run, run.type(distance)), wider, sums)
        return sums

    return vector(vector, stride), emit


@lean_step
def _lengths(lanes: Lanes, x: np.ndarray, i: int) -> Any:
    size, squares = len(lanes.used), like(x, 0.0)
    for row in range(i * size, (i + 1) * size):
        squares += load(x, row) * load(x, row)
    return _root(_row_sums(squares, lanes.stride) + ROUNDING)


@lean_kernel
def mix(matrix: Mixer, x: np.ndarray, out: np.ndarray, weight: float) -> None:
    """Set out = weight * matrix @ x + (1 - weight) * out."""
    indptr, indices, scale, values = matrix
    size, last = len(x) // len(scale), len(indices) - 1
    for i in range(len(scale)):
        entries_ahead(indices, values, load(indptr, i))
        for k in range(size):
            rows_ahead(i * size + k, 1, out)
            total = like(x, 0.0)
            for p in range(load(indptr, i), load(indptr, i + 1)):
                prefetch(x, load(indices, min(p + GATHER_AHEAD, last)) * size + k)
                other = load(x, load(indices, p) * size + k)
                total += load(values, p) * other if len(values) else other
            total *= weight * load(scale, i)
            if weight != 1:
                total += (1 - weight) * load(out, i * size + k)
            store(out, i * size + k, total)


@lean_kernel
def impose(
    x: np.ndarray, positions: np.ndarray, labels: np.ndarray, weights: np.ndarray, kept: Any
) -> None:
    """Add weighted labels to their nodes' rows, after scaling those by `kept` if that is given."""
    size = len(labels) // len(positions)
    for j, i in enumerate(positions):
        prefetch(x, positions[min(j + 16, len(positions) - 1)] * size)
        for k in range(size):
            row = load(x, i * size + k)
            if kept is not None:
                row *= load(kept, j)
            store(x, i * size + k, row + weights[j] * load(labels, j * size + k))


@lean_kernel
def standardise(lanes: Lanes, x: np.ndarray, heard: np.ndarray) -> None:
    """Turn each row into shares of its total, less their mean; set `heard` to 1 where it has any.

    Rows then go halfway to unit length, so that a strong signal counts for more, but not in
    proportion. The last of `lanes.means` becomes their mean length before that.
    """
    size, means = len(lanes.used), lanes.means
    n, count, lengths = len(x) // size, like(means, TINY), like(means, 0.0)
    for k in range(size):
        store(means, k, 0.0)
    for i in range(n):
        total = like(x, 0.0)
        for row in range(i * size, (i + 1) * size):
            rows_ahead(row, 1, x, heard)
            total += maximum(load(x, row), 0.0)
        total = _row_sums(total, lanes.stride)
        per_total = 1.0 / (total + TINY)
        store(heard, i, total * per_total)
        count += total * per_total
        for k in range(size):
            shares = maximum(load(x, i * size + k), 0.0) * per_total
            store(x, i * size + k, shares)
            store(means, k, load(means, k) + shares)
    for k in range(size):
        store(means, k, load(means, k) / count)
    for i in range(n):
        for k in range(size):
            rows_ahead(i * size + k, 1, x, heard)
            usual = load(heard, i) * like(x, load(means, k))
            store(x, i * size + k, load(x, i * size + k) - usual)
        length = _lengths(lanes, x, i)
        lengths += length
        for row in range(i * size, (i + 1) * size):
            store(x, row, load(x, row) / _root(length))
    store(means, size, lengths / n)


@lean_kernel
def guess(
    lanes: Lanes, first: np.ndarray, second: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Set each row of `out` to its node's weight times the softmax of two rows' directions."""
    size = len(lanes.used)
    for i in range(len(weights)):
        one, other = CERTAINTY / _lengths(lanes, first, i), CERTAINTY / _lengths(lanes, second, i)
        total = like(out, 0.0)
        for row in range(i * size, (i + 1) * size):
            rows_ahead(row, 1, first, second, out)
            small = (one * load(first, row) + other * load(second, row)) * (1 / 32)
            odds = 1.0 + small * (1.0 + small * (1 / 2 + small * (1 / 6 + small * (1 / 24))))
            for _ in range(5):  # exp(x) = exp(x / 32)^32
                odds *= odds
            store(out, row, odds * load(lanes.used, row - i * size))
            total += load(out, row)
        scale = weights[i] / (_row_sums(total, lanes.stride) + TINY)
        for row in range(i * size, (i + 1) * size):
            store(out, row, load(out, row) * scale)
