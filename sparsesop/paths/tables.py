"""Per-node bounds, built once, that let pushes certify what they have not reached.

With w = W' 1 and a = sqrt(s / r), the symmetric part of diag(a) (I - W) diag(1 / a) is at least
1 / gamma, for gamma = 2 / (1 / r + w / s). So in the norm that gamma weighs, the scaled Z is within
1/2 of I / 2. For a balanced matrix the same holds with sqrt(d) for a and r for gamma.

Pushes work on the scaled entries S[k, l] = c_k Y[k, l] / c_l, where c is a or sqrt(d). With the
tilt q = a / c, which is 1 unless the matrix is balanced,

    cov(k, l) / sqrt(b_k b_l) = S[k, l] q_k / q_l + S[l, k] q_l / q_k - sqrt(b_k b_l).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.products import entries_of, multiply, row_pieces
from sparsesop.linalg.residual import EPS
from sparsesop.paths import push
from sparsesop.paths.marginals import Marginals

UNREACHED = 1e-160  # a node with a smaller s scores below 1e-70 with every other, and is ignored
MARGIN = 1 + 1e-7  # covers the error of the marginals, and rounding, in a bound
PUSH_OVERHEAD = 4  # the cost of starting a push, in arcs
BUCKETS = 48


class Bounds(NamedTuple):
    """Arrays by node. `Tables` describes the first four."""

    pulls: np.ndarray  # as bytes
    reach: np.ndarray
    facts: np.ndarray
    fronts: np.ndarray
    returns: np.ndarray  # (2, n): lower and upper bounds on Y[k, k]
    avoiding: np.ndarray  # a lower bound on the share of paths that never arrive at a node
    scalars: np.ndarray  # Tables.slack and Tables.unseen

    def tables(self, matrix: MMatrix) -> push.Tables:
        """Return the bounds with the arcs, as kernels take them."""
        sides = (matrix.walk, matrix.arcs(transpose=matrix.balance is None))
        arcs = tuple(map(entries_of, sides))
        return push.Tables(arcs, self.pulls.view(push.PULL), *self[1:4], *self.scalars.tolist())


def spread_bounds(
    returns: np.ndarray, betweenness: np.ndarray, avoiding: np.ndarray, error: float
) -> np.ndarray:
    """Return bounds on v = 1 + 2 Y - b, which is at least Y plus the share of avoiding paths."""
    margin = np.array([[-1.0], [1.0]])
    spread = (2 + 8 * EPS * margin) * returns
    spread += 1 + 4 * EPS * margin
    spread -= (1 - (3 * error + 4 * EPS) * margin) * betweenness
    np.maximum(spread[0], returns[0] + avoiding, out=spread[0])
    return spread


def build_bounds(marginals: Marginals) -> Bounds:
    """Compute every table with a few passes over the arcs."""
    r, b = marginals.sums.leaving, marginals.betweenness
    pulls, reach, returns = _norms_and_returns(marginals)
    avoiding = _avoiding(marginals)
    reached = _arriving(marginals) >= UNREACHED
    facts = _facts(marginals, reach, spread_bounds(returns, b, avoiding, marginals.error))
    facts[~reached, push.ROOT :] = 0.0
    slack = 4 * marginals.error + 16 * EPS * (r.max() + 16)
    unseen = 1e-70 * bool((~reached & (marginals.arriving > 0)).any())
    fronts, scalars = _fronts(reach, facts), np.array([slack, unseen])
    return Bounds(pulls.view(np.uint8), reach, facts, fronts, returns, avoiding, scalars)


def _arriving(marginals: Marginals) -> np.ndarray:
    """Return s on its true scale, where it may underflow."""
    return marginals.betweenness / marginals.sums.leaving * marginals.partition


def _scale(marginals: Marginals) -> np.ndarray:
    """Return a."""
    return np.sqrt(np.maximum(_arriving(marginals), UNREACHED) / marginals.sums.leaving)


def _norms_and_returns(marginals: Marginals) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    matrix, r = marginals.walk.matrix, marginals.sums.leaving
    s = _arriving(marginals)
    onward = multiply(matrix.walk, r)  # r - 1, without the cancellation
    if matrix.balance is None:
        pulls, reach, loops = _directed_norms(matrix, r, s, _scale(marginals), onward)
    else:
        pulls, reach, loops = _balanced_norms(matrix, matrix.balance, r, onward)
    for side in range(len(pulls)):
        pulls["ease"][side] = 1 / (np.diff(matrix.arcs(side == 1).indptr) + PUSH_OVERHEAD)
    reach[:, :, push.BY_NORM : push.BY_PEAK + 1] *= MARGIN
    pulls["gamma"] *= 1 + 4e-7  # MARGIN, and two roundings to float32
    ceiling = np.minimum(onward, s, out=s)
    return pulls, reach, _return_bounds(marginals, loops, reach, ceiling)


def _avoiding(marginals: Marginals) -> np.ndarray:
    """Return the share of the paths that are one arc to some other node."""
    first_steps = marginals.share(marginals.walk.arrive(np.ones(marginals.walk.matrix.n)))
    avoiding, busiest = first_steps.sum() - first_steps, first_steps.argmax()
    avoiding[busiest] = first_steps[:busiest].sum() + first_steps[busiest + 1 :].sum()
    return avoiding / MARGIN


def _facts(marginals: Marginals, reach: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return `Tables.facts`, using up `spread`."""
    balanced = marginals.walk.matrix.balance is not None
    tilt = _scale(marginals) * reach[0, :, push.READ] if balanced else 1.0
    np.sqrt(np.maximum(spread, 1e-100, out=spread), out=spread)
    most, least = np.reciprocal(spread, out=spread)
    facts = np.empty((len(most), 4))
    _fill_columns(facts, tilt, np.sqrt(marginals.betweenness), least, most)
    return facts


class _Loops(NamedTuple):
    """The walks of one and two arcs from each node back to it."""

    single: np.ndarray
    double: np.ndarray
    weighted: np.ndarray  # `double`, weighted by gamma at the middle node


def _balanced_norms(
    matrix: MMatrix, d: np.ndarray, r: np.ndarray, onward: np.ndarray
) -> tuple[np.ndarray, np.ndarray, _Loops]:
    pulls, reach = np.empty((1, matrix.n), push.PULL), np.empty((1, matrix.n, 4))
    weighted, root = d * _squares_times(matrix.walk, r / d), np.sqrt(d)
    pulls["scale"], pulls["gamma"] = 1 / d, r
    # rho <= peak d gives rho' Y <= peak d (r - 1).
    _fill_columns(reach[0], 1 / root, np.sqrt(weighted), root * onward, 1 / d)
    double = d * _squares_times(matrix.walk, 1 / d)
    return pulls, reach, _Loops(matrix.walk.diagonal(), double, weighted)


def _directed_norms(
    matrix: MMatrix, r: np.ndarray, s: np.ndarray, a: np.ndarray, onward: np.ndarray
) -> tuple[np.ndarray, np.ndarray, _Loops]:
    pulls, reach = np.empty((2, matrix.n), push.PULL), np.empty((2, matrix.n, 4))
    w = matrix.inflow
    gamma = 2 / (1 / r + w / np.maximum(s, UNREACHED))
    pulls["scale"], pulls["gamma"] = (1 / a**2, a**2), gamma
    forwards, backwards = gamma * pulls["scale"]
    # rho <= peak (w + c) gives rho' Y <= peak (s - w + c s), and sigma <= peak gives peak (r - 1).
    c = max(w.mean(), UNREACHED)
    by_peak = np.maximum((1 + c) * MARGIN * s - w, 0.0) / a
    by_norm = np.sqrt(_squares_times(matrix.transposed, backwards)) / a
    _fill_columns(reach[0], 1 / a, by_norm, by_peak, 1 / (w + c))
    _fill_columns(reach[1], a, np.sqrt(_squares_times(matrix.walk, forwards)) * a, a * onward, 1.0)
    del forwards, backwards, by_norm, by_peak
    mutual = matrix.mutual()
    return pulls, reach, _Loops(matrix.walk.diagonal(), mutual @ np.ones(len(r)), mutual @ gamma)


def _return_bounds(
    marginals: Marginals, loops: _Loops, reach: np.ndarray, ceiling: np.ndarray
) -> np.ndarray:
    matrix, r = marginals.walk.matrix, marginals.sums.leaving
    first_return = np.minimum(loops.single + loops.double - loops.single**2, 1.0) / MARGIN
    low = first_return / (1 - first_return)
    if (d := matrix.balance) is not None:
        # Z[k, k] / d_k is the maximum of 2 x_k - x' (D - S) x; try x in the span of r and one step.
        near = (1 + low) * (2 - matrix.leak - loops.single)
        low += d * np.maximum(r / MARGIN - near, 0.0) ** 2 / (MARGIN * (d @ r))
    np.maximum(low, marginals.betweenness / MARGIN - 1, out=low)
    norms = reach[0, :, push.BY_NORM] * reach[-1, :, push.BY_NORM]
    high = np.minimum(loops.single + (loops.weighted + norms) / 2, ceiling) * MARGIN
    return np.array([low, np.maximum(low, high)])


def _fronts(reach: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """Group nodes by the ratio of their two error factors, and keep each group's largest."""
    fronts = np.zeros((2, 2, BUCKETS, 2))
    for term, side in enumerate((0, -1)):
        by_norm, by_peak = reach[side, :, push.BY_NORM], reach[side, :, push.BY_PEAK]
        octaves = np.log2((by_peak + 1e-150) / (by_norm + 1e-150))
        middle = np.median(octaves[:: max(1, len(octaves) // 1000)])
        bucket = np.clip(2 * (octaves - middle) + BUCKETS / 2, 0, BUCKETS - 1).astype(np.intp)
        tilt = facts[:, push.TILT] if term else 1 / facts[:, push.TILT]
        for measure, column in enumerate((push.MOST, push.ROOT)):
            factor = tilt * facts[:, column]
            for kind, errors in enumerate((by_norm, by_peak)):
                largest = np.zeros(BUCKETS)
                np.maximum.at(largest, bucket, factor * errors)
                fronts[measure, term, :, kind] = largest
    return fronts


def _squares_times(walk: csr_array, x: np.ndarray) -> np.ndarray:
    """Return the product of x with W's squared entries, which are never all held at once."""
    out = np.zeros(len(x))
    for rows, arcs in row_pieces(walk.indptr):
        indptr = walk.indptr[rows.start : rows.stop + 1] - arcs.start
        squares = (walk.data[arcs] ** 2, walk.indices[arcs], indptr)
        out[rows] = csr_array(squares, shape=(len(indptr) - 1, len(x))) @ x
    return out


def _fill_columns(table: np.ndarray, *columns: np.ndarray | float) -> None:
    for position, column in enumerate(columns):
        table[:, position] = column
