"""The kernels that the sum-over-paths paper compares itself with, as products with a block.

Each function takes the affinities A and returns ``x -> K x`` in their numbering. L = D - A is the
Laplacian, P = D^-1 A the walk and pi its stationary distribution. On a directed graph the walk
jumps to a random node with probability `TELEPORT`, and always from a sink, so that pi exists.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sparsesop.learn.affinities import Affinities, centred, product, reciprocal, scaled
from sparsesop.linalg.inverse import Inverse
from sparsesop.linalg.matrix import MMatrix, usable_balance
from sparsesop.linalg.runner import Runner
from sparsesop.linalg.system import Scratch

Product = Callable[[np.ndarray], np.ndarray]

TELEPORT = 0.01


class Solving(NamedTuple):
    """How linear systems are solved."""

    tol: float
    solver: str
    runner: Runner

    def inverse(self, matrix: MMatrix, pivot: np.ndarray) -> Product:
        """Return the product with the inverse of diag(pivot) (I - W)."""
        inverse = Inverse(matrix, self.solver, self.runner)
        return lambda x: inverse.apply(x / pivot[:, None], tol=self.tol)


class _Chain(NamedTuple):
    """A walk `steps` + `jump` 1' / n, and its stationary distribution."""

    steps: csr_array
    jump: np.ndarray
    stationary: np.ndarray


def regularised_laplacian(affinities: Affinities, alpha: float, solving: Solving) -> Product:
    """(I + alpha L)^-1, with out-degrees on a directed graph."""
    matrix, pivot = affinities.grounded(np.full(affinities.graph.n_nodes, 1 / alpha))
    return solving.inverse(matrix, alpha * pivot)


def commute_time(affinities: Affinities, _: None, solving: Solving) -> Product:
    """The pseudo-inverse of an undirected graph's L.

    Grounding one node of each component makes L invertible, and changes the solution for a
    centred right-hand side only by a constant on each component.
    """
    degree, component = affinities.degree, affinities.component
    by_degree = np.argsort(-degree, kind="stable")
    hubs = by_degree[np.unique(component[by_degree], return_index=True)[1]]
    ground, ones = np.zeros(len(degree)), np.ones(len(degree))
    ground[hubs] = np.where(degree[hubs] > 0, degree[hubs], degree.max())
    solve = solving.inverse(*affinities.grounded(ground))
    return lambda x: centred(solve(centred(x, component, ones)), component, ones)


def normalised_commute_time(affinities: Affinities, alpha: float, solving: Solving) -> Product:
    """(I - alpha T)^-1, where T is the symmetric part of pi^1/2 P pi^-1/2.

    That is pi^1/2 (diag(pi) - alpha F)^-1 pi^1/2, where F is the symmetric part of diag(pi) P.
    Jumps add a term of rank two to F, which Woodbury's identity takes out.
    """
    steps, jump, pi = _chain(affinities, solving)
    pi = np.where(pi > 0, pi, pi.max())  # any weight suits an isolated node
    n, root = len(pi), np.sqrt(pi)[:, None]
    if affinities.graph.directed:
        flow = scaled(steps, pi)
        steps = scaled(csr_array(flow + flow.T), 0.5 / pi)
    leak = np.maximum(1 - alpha * steps.sum(axis=1), 1 - alpha)
    solve = solving.inverse(MMatrix(alpha * steps, leak, usable_balance(pi)), pi)
    if not affinities.graph.directed:
        return lambda x: root * solve(root * x)
    ends = np.column_stack([pi * jump, np.full(n, alpha / (2 * n))])
    solved, others = solve(ends), ends[:, ::-1].T
    solved = solved @ np.linalg.inv(np.eye(2) - others @ solved)

    def apply(x: np.ndarray) -> np.ndarray:
        y = solve(root * x)
        return root * (y + solved @ (others @ y))

    return apply


def uncentred_diffusion_map(affinities: Affinities, length: int, solving: Solving) -> Product:
    """P^t diag(1 / pi) P^t' for walks of t = `length` steps. An isolated node's row is zero."""
    steps, jump, pi = _chain(affinities, solving)
    backwards, per_visit = csr_array(steps.T), reciprocal(pi)[:, None]

    def apply(x: np.ndarray) -> np.ndarray:
        scratch = Scratch(len(x), wide=True)
        for _ in range(length):
            x = product(backwards, x, scratch) + jump @ x / len(x)
        x = x * per_visit
        for _ in range(length):
            x = product(steps, x, scratch) + np.outer(jump, x.mean(axis=0))
        return x

    return apply


def diffusion_map(affinities: Affinities, length: int, solving: Solving) -> Product:
    """H P^t diag(1 / pi) P^t' H, where H subtracts the mean."""
    uncentred = uncentred_diffusion_map(affinities, length, solving)

    def apply(x: np.ndarray) -> np.ndarray:
        y = uncentred(x - x.mean(axis=0))
        return y - y.mean(axis=0)

    return apply


def _chain(affinities: Affinities, solving: Solving) -> _Chain:
    degree = affinities.degree
    if not affinities.graph.directed:
        return _Chain(affinities.steps, np.zeros(len(degree)), degree / degree.sum())
    steps, jump = (1 - TELEPORT) * affinities.steps, np.where(degree > 0, TELEPORT, 1.0)
    inverse = Inverse(MMatrix(steps, jump), solving.solver, solving.runner)
    visits = inverse.apply(np.ones(len(degree)), tol=TELEPORT * solving.tol, transpose=True)
    return _Chain(steps, jump, visits / visits.sum())
