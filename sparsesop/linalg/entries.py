"""Rows and columns of Z, each within a tolerance of its largest entry."""

import numpy as np

from sparsesop.linalg.blocks import scale, unpack
from sparsesop.linalg.choice import NARROW, Choice, Work
from sparsesop.linalg.head_start import HeadStart
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.residual import Norms
from sparsesop.linalg.system import Scratch

SAFETY = 0.98  # leaves room for the rounding of the result itself
WORTH_PUSHING = 1000  # nodes; a sweep over fewer costs no more than calling another kernel


def work_of(count: int, tol: float) -> Work:
    """Return the work of `count` rows or columns."""
    return Work(count, 1 - np.log10(tol))


def longest_walk(inverse: Inverse, choice: Choice, columns: int) -> float:
    """Return an upper bound on max(Z 1), and so on every entry of Z.

    A loose bound costs each of the `columns` some digits, and a tight one costs a rough solve.
    """
    least, mean = inverse.matrix.least_leak, inverse.matrix.leak.mean()
    if least > mean / (1e4 if columns <= NARROW or choice.solver == "direct" else 30):
        return 1 / least
    return _largest_sum(inverse, choice, transpose=False)


def _largest_sum(inverse: Inverse, choice: Choice, *, transpose: bool) -> float:
    def solve() -> float:
        ones = np.ones(inverse.matrix.n)
        return float(inverse.apply(ones, tol=0.2, transpose=transpose, choice=choice).max() / 0.8)

    return inverse.memo.get(("largest sum", transpose, choice.solver), solve)


def z_lines(
    inverse: Inverse, nodes: np.ndarray, rank: np.ndarray, *, rows: bool, tol: float
) -> np.ndarray:
    """Return out[i, j] = Z[nodes[i], rank[j]] if `rows`, and otherwise Z[rank[j], nodes[i]]."""
    out, label = np.empty((len(nodes), len(rank))), "Rows of Z" if rows else "Columns of Z"
    if len(nodes) == 0:
        return out
    choice = inverse.choose(work_of(len(nodes), tol))
    remedy = "Ask for fewer nodes, loosen tol or raise theta."
    inverse.runner.require_time(choice.seconds, f"Solving for {len(nodes):,} of the nodes", remedy)
    reach = longest_walk(inverse, choice, len(nodes))
    # A residual that has spread is better bounded by its peak, times the largest entry of Z' 1.
    by_peak = rows and len(nodes) > NARROW and choice.solver != "direct"
    busiest = _largest_sum(inverse, choice, transpose=True) if by_peak else 0.0
    balance = inverse.matrix.balance if rows else None

    def solve_block(lanes: slice, scratch: Scratch) -> None:
        sources = nodes[lanes]
        own = np.ones(len(sources)) if balance is None else balance[sources]

        def shortfall(norms: Norms, x: np.ndarray) -> np.ndarray:
            error = reach * (norms.row_total if rows else norms.peak)
            if by_peak:
                error = np.minimum(error, 2 * busiest * norms.row_peak)
            diagonal = own * x.reshape(len(x), -1)[sources, np.arange(len(sources))]
            largest = np.maximum(scratch.per_lane(diagonal) - error, 1.0)
            return error / (SAFETY * tol * largest)

        def fill() -> np.ndarray:
            return scratch.units(sources, 1 / own)

        start = None
        if not scratch.wide and choice.solver == "iterative" and len(rank) > WORTH_PUSHING:
            start = HeadStart(int(sources[0]), 0.5 * tol / reach)
        x = inverse.solve(fill, shortfall, choice, scratch, transpose=rows, start=start).x
        unpack(x if balance is None else scale(x, x, by_row=balance), rank, out[lanes])

    inverse.in_blocks(len(nodes), solve_block, label)
    return out
