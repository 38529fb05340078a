"""The multigrid solver: PyAMG builds the hierarchy, and the vector kernels cycle through it.

Only arrays are kept from PyAMG, so the system pickles, threads share it, and a cycle serves a
whole block.
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from sparsesop.errors import BudgetError
from sparsesop.kernel import lean_kernel
from sparsesop.lazy import lazy
from sparsesop.linalg.blocks import along_rows
from sparsesop.linalg.krylov import bicgstab, shadow_weights
from sparsesop.linalg.lanes import load, store
from sparsesop.linalg.matrix import MMatrix
from sparsesop.linalg.ordering import column_counts
from sparsesop.linalg.products import Entries, entries_of, multiply
from sparsesop.linalg.system import Scratch, System
from sparsesop.memory import require_memory
from sparsesop.optional import require

COARSEST = 200  # rows of the level that is inverted densely
BYTES_PER_ARC = 150  # PyAMG's peak on meshes
MAX_CYCLES = 1000
HUB_FILL = 50  # past this many two-step paths per arc, smoothed coarse levels turn dense


class Level(NamedTuple):
    """One grid: its matrix as a diagonal less a coupling, and the maps to and from the next."""

    diagonal: np.ndarray
    coupling: csr_array
    restriction: csr_array
    prolongation: csr_array

    def transposed(self) -> "Level":
        """Return the level of the transposed matrix."""
        matrices = (self.coupling, self.prolongation, self.restriction)
        return Level(self.diagonal, *(matrix.T.tocsr() for matrix in matrices))


@lean_kernel
def _relax(
    arcs: Entries,
    diagonal: np.ndarray,
    rhs: np.ndarray,
    x: np.ndarray,
    forwards: bool,
) -> None:
    indptr, indices, values = arcs
    for position in range(len(x)):
        i = position if forwards else len(x) - 1 - position
        total = load(rhs, i)
        for p in range(indptr[i], indptr[i + 1]):
            total += load(values, p) * load(x, load(indices, p))
        store(x, i, total * (1.0 / diagonal[i]))


class Cycle(NamedTuple):
    """The matrix, preconditioned on the right by one V-cycle."""

    levels: list[Level]
    coarsest_inverse: np.ndarray | None
    weight: np.ndarray

    def apply(self, p: np.ndarray, t: np.ndarray, s: np.ndarray) -> np.ndarray:
        """Fill t and s. With q = t + s, return the inner products (p, q), (q, q) and (1, q)."""
        top = self.levels[0]
        self._descend(0, p, t)
        image = along_rows(top.diagonal, t) * t - multiply(top.coupling, t, s)
        np.subtract(image, t, out=s)
        weighted = along_rows(self.weight, t) * image
        products = [np.einsum("i...,i...->...", weighted, other) for other in (p, image)]
        return np.array([*products, weighted.sum(axis=0)])

    def _descend(self, depth: int, rhs: np.ndarray, x: np.ndarray) -> None:
        level, last = self.levels[depth], depth + 1 == len(self.levels)
        if last and self.coarsest_inverse is not None:
            np.matmul(self.coarsest_inverse, rhs, out=x)
            return
        arcs = entries_of(level.coupling)
        x.fill(0.0)
        _relax(arcs, level.diagonal, rhs, x, True)
        if not last:
            residual = multiply(level.coupling, x)
            residual += rhs
            residual -= along_rows(level.diagonal, x) * x
            coarse_rhs = multiply(level.restriction, residual)
            coarse = np.empty_like(coarse_rhs)
            self._descend(depth + 1, coarse_rhs, coarse)
            x += multiply(level.prolongation, coarse, residual)
        _relax(arcs, level.diagonal, rhs, x, False)


@dataclass(frozen=True, eq=False)
class MultigridSystem(System):
    """BiCGSTAB, preconditioned by algebraic multigrid."""

    columns: Cycle

    @classmethod
    def of(cls, matrix: MMatrix, diagonal: np.ndarray, *, smoothed: bool) -> "MultigridSystem":
        """Build the hierarchy. `smoothed` aggregates suit a mesh, and fill in elsewhere."""
        pyamg = require("pyamg", extra="solvers", purpose="solver='multigrid'")
        remedy = "Use solver='iterative'."
        if matrix.walk.nnz + matrix.n >= 2**31:
            raise BudgetError(f"PyAMG takes fewer than 2^31 arcs and nodes together. {remedy}")
        require_memory(BYTES_PER_ARC * (matrix.walk.nnz + matrix.n), "Multigrid", remedy)
        scale = np.ones(matrix.n) if matrix.balance is None else matrix.balance
        scaled = (diags_array(scale) @ (diags_array(diagonal) - _coupling(matrix.walk))).tocsr()
        scaled.indptr, scaled.indices = scaled.indptr.astype("i4"), scaled.indices.astype("i4")
        # Local weighting needs no spectral radius, which PyAMG draws from global random state.
        smooth = ("jacobi", {"weighting": "local", "omega": 4 / 3}) if smoothed else None
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            hierarchy = pyamg.smoothed_aggregation_solver(
                scaled,
                symmetry="nonsymmetric" if matrix.balance is None else "symmetric",
                strength=("symmetric", {"theta": 0.02}),
                smooth=smooth,
                improve_candidates=None,
                max_coarse=COARSEST,
                presmoother=None,
                postsmoother=None,
            )
        return cls(_cycle(hierarchy.levels, matrix, diagonal, scale))

    @lazy
    def rows(self) -> Cycle:
        """The cycle of the transposed matrix."""
        levels, inverse, weight = self.columns
        transposed = [level.transposed() for level in levels]
        return Cycle(transposed, None if inverse is None else inverse.T, weight)

    def correct(
        self,
        residual: np.ndarray,
        unit: np.ndarray,
        reduction: np.ndarray,
        transpose: bool,
        scratch: Scratch,
    ) -> np.ndarray:
        """Cycle until the residual has shrunk by `reduction`."""
        cycle = self.rows if transpose else self.columns
        r = np.multiply(residual, 1 / unit, out=scratch.empty("r"))
        sums = np.array([cycle.weight @ r**2, cycle.weight @ r])
        goal = np.maximum(reduction / 3, 1e-13)
        return bicgstab(cycle, r, sums, goal, scratch, MAX_CYCLES)[0]


def has_hubs(matrix: MMatrix) -> bool:
    """Whether degrees are too uneven for smoothed aggregation."""
    degrees = np.diff(matrix.walk.indptr)
    balanced = matrix.balance is not None
    degrees = degrees + (degrees if balanced else column_counts(matrix.walk.indices, matrix.n))
    return bool(np.square(degrees / 2).sum() > HUB_FILL * matrix.walk.nnz)


def _coupling(matrix: csr_array) -> csr_array:
    return csr_array(matrix - diags_array(matrix.diagonal()))


def _cycle(grids: list, matrix: MMatrix, diagonal: np.ndarray, scale: np.ndarray) -> Cycle:
    """Copy PyAMG's levels for diag(scale) (I - W), as far down as their diagonals stay positive."""
    parts = [(diagonal, _coupling(matrix.walk))]
    maps = []
    for depth, (fine, coarse) in enumerate(pairwise(grids)):
        grid = csr_array(coarse.A)
        if not (np.isfinite(grid.data).all() and (grid.diagonal() > 0).all()):
            break
        restriction = csr_array(fine.R @ diags_array(scale) if depth == 0 else fine.R)
        maps.append((restriction, csr_array(fine.P)))
        parts.append((grid.diagonal(), -_coupling(grid)))
    diagonal, coupling = parts[-1]
    maps.append((csr_array((0, len(diagonal))), csr_array((len(diagonal), 0))))
    inverse = None
    if len(diagonal) <= COARSEST:
        with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
            inverse = np.linalg.inv(np.diag(diagonal) - coupling.toarray())
    levels = [Level(*part, *pair) for part, pair in zip(parts, maps, strict=True)]
    return Cycle(levels, inverse, shadow_weights(matrix.n))
