"""Patterns of many shapes, M-matrices on them, and dense references."""

import numpy as np
from scipy import sparse

from sparsesop.linalg.direct import analyse, factorise
from sparsesop.linalg.matrix import MMatrix


def from_arcs(n, sources, targets):
    return sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(n, n))


def path(n):
    return from_arcs(n, np.arange(n - 1), np.arange(1, n))


def mesh(*sides):
    pattern = path(sides[0])
    for side in sides[1:]:
        pattern = sparse.kronsum(pattern, path(side), format="csr")
    return sparse.csr_array(pattern)


def star(n, hubs=1):
    leaves = np.arange(hubs, n)
    return from_arcs(n, np.repeat(np.arange(hubs), n - hubs), np.tile(leaves, hubs))


def tree(n):
    children = np.arange(1, n)
    return from_arcs(n, children, np.random.default_rng(0).integers(children))


def scattered(n, arcs, seed=0):
    return from_arcs(n, *np.random.default_rng(seed).integers(n, size=(2, arcs)))


def social(n, degree=16):
    weight = (np.arange(n) + 10.0) ** -0.6
    rng = np.random.default_rng(0)
    ends = rng.choice(n, (2, n * degree // 2), p=weight / weight.sum())
    return from_arcs(n, *rng.permutation(n)[ends])


def islands(pattern, count):
    return sparse.csr_array(sparse.kron(sparse.eye_array(count), pattern, format="csr"))


SHAPES = {
    "one node": from_arcs(1, [], []),
    "one loop": from_arcs(1, [0], [0]),
    "no arcs": from_arcs(5, [], []),
    "path": path(50),
    "star": star(300),
    "three hubs": star(400, 3),
    "tree": tree(200),
    "lattice": mesh(23, 19),
    "cube": mesh(8, 8, 7),
    "islands": islands(mesh(3, 4), 20),
    "acyclic": sparse.csr_array(sparse.triu(scattered(150, 900), 1)),
    "random": scattered(400, 2400),
    "social": social(500, 6),
    "complete": sparse.csr_array(np.ones((150, 150))),
}


def walk_on(pattern, *, symmetric, theta=0.1, decades=1.0, seed=0):
    """Return a damped random walk. A directed one follows only the pattern's own arcs."""
    affinity = sparse.csr_array(pattern, dtype=float, copy=True)
    affinity.data = 10 ** np.random.default_rng(seed).uniform(0, decades, affinity.nnz)
    if symmetric:
        affinity = sparse.csr_array(affinity + affinity.T)
    degree = affinity.sum(axis=1)
    leak = np.where(degree > 0, -np.expm1(-theta), 1.0)
    degree[degree == 0] = 1.0
    affinity.data *= np.exp(-theta) / np.repeat(degree, np.diff(affinity.indptr))
    return MMatrix(affinity, leak, degree if symmetric else None)


def factor_of(matrix):
    return factorise(matrix, analyse(matrix.walk, symmetric=matrix.balance is not None))


def solved(factor, rhs, **options):
    x = np.array(rhs, dtype=float, order="C")
    factor.solve(x, **options)
    return x
