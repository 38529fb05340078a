"""The model's results on shapes that nothing was tuned to, beside the best plain method.

The baseline is the least that dense NumPy, SciPy's Krylov solvers or `splu` would need: building
the matrix, and the fewest solves that the result takes. It gets the rest of the formula for free.
"""

import sys

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import bicgstab, cg

import sparsesop as sop
from benchmarks.harness import best_time, print_header, print_row, seconds
from benchmarks.peers import BEST_SPLU, SciPyRows
from benchmarks.queries import query_times, sample

SIZES = (100, 2000, 100_000)
DENSE_UP_TO = 2000
TOL = 1e-6


def _graph(n, sources, targets, values=None, directed=False):
    values = np.ones(len(sources)) if values is None else values
    matrix = coo_array((values, (sources, targets)), shape=(n, n)).tocsr()
    return sop.Graph(matrix if directed else matrix.maximum(matrix.T), directed=directed)


def star(n, rng):
    return _graph(n, np.zeros(n - 1, int), np.arange(1, n))


def path(n, rng):
    order = rng.permutation(n)
    return _graph(n, order[:-1], order[1:])


def bipartite(n, rng):
    items = (n // 5 * rng.random(6 * n) ** 2).astype(int)
    return _graph(n, rng.integers(n // 5, n, 6 * n), items)


def acyclic(n, rng):
    sources = rng.integers(1, n, 8 * n)
    return _graph(n, sources, (sources * rng.random(8 * n)).astype(int), directed=True)


def cube(n, rng):
    side = round(n ** (1 / 3))
    nodes = np.arange(side**3).reshape(side, side, side)
    layers = [np.moveaxis(nodes, axis, 0) for axis in range(3)]
    ends = (np.ravel([layer[part] for layer in layers]) for part in (np.s_[:-1], np.s_[1:]))
    return _graph(side**3, *ends)


def components(n, rng):
    sources = rng.integers(0, n, 3 * n)
    return _graph(n, sources, sources // 20 * 20 + (sources + rng.integers(1, 20, 3 * n)) % 20)


def decades(n, rng):
    edges = sop.datasets.social(n, mean_degree=8, seed=7).edge_list()
    return _graph(n, edges.sources, edges.targets, 10 ** rng.uniform(-3, 3, len(edges.sources)))


SHAPES = (star, path, bipartite, acyclic, cube, components, decades)
FILLS_IN = (bipartite, acyclic, cube, decades)  # `splu` takes minutes on a large one


class Baseline:
    """The seconds that each plain method takes to set up, for a row, and for a full vector."""

    def __init__(self, model, positions, factorable):
        graph = model.graph
        self.build, peer = best_time(lambda: SciPyRows(graph, model.theta), 2)
        ones, krylov = np.ones(graph.n_nodes), bicgstab if graph.directed else cg
        options = {"M": peer.jacobi, "rtol": TOL}
        full = best_time(lambda: krylov(peer.matrix, ones, **options), 1)[0]
        self.methods = {"Krylov": (0.0, peer.mean_seconds(model, positions[:3], TOL), full)}
        if factorable:
            setup, factor = best_time(lambda: peer.factor(**BEST_SPLU), 1)
            self.methods["`splu`"] = setup, *[best_time(lambda: factor.solve(ones))[0]] * 2
        if graph.n_nodes <= DENSE_UP_TO:
            self.methods["dense"] = best_time(lambda: np.linalg.inv(peer.matrix.toarray()))[0], 0, 0

    def best(self, rows, vectors):
        """Return the least time for so many solves, set-up included."""
        return min(
            self.build + setup + rows * row + vectors * full
            for setup, row, full in self.methods.values()
        )


def features(graph, nodes):
    """Return each call, and the rows and full vectors that a plain method must solve for."""
    n, sides = graph.n_nodes, 1 + graph.directed
    x = np.random.default_rng(0).normal(size=n)
    return {
        "1 row of Z": (lambda model: model.z_rows(nodes[:1]), 1, 0),
        "64 rows of Z": (lambda model: model.z_rows(nodes), 64, 0),
        "betweenness": (lambda model: model.betweenness(), 0, 2),
        "64 covariance rows": (lambda model: model.covariance(nodes), 64 * sides, 2),
        "covariance product": (lambda model: model.operator("covariance") @ x, 0, 4),
        "first top 10": (lambda model: model.most_similar(nodes[0]), 11 * sides, 2),
        "64 top 10s": (lambda model: model.neighbors(10, nodes), 64 * 11 * sides, 2),
        "every variance": (lambda model: model.variance(), n, 2),
    }


def measure(shape, n):
    """Yield each feature, with its speed-up over the baseline and its time from a fresh model."""
    graph = shape(n, np.random.default_rng(11))
    positions, model = sample(graph, 64), sop.SumOverPaths(graph)
    nodes = graph.names_at(positions)
    baseline = Baseline(model, positions, n <= DENSE_UP_TO or shape not in FILLS_IN)
    for feature, (call, *solves) in features(graph, nodes).items():
        repeats = 1 if n > DENSE_UP_TO and solves[0] > 200 else 2
        try:
            ours = best_time(lambda: call(sop.SumOverPaths(graph, time_budget=30)), repeats)[0]
        except sop.BudgetError:
            ours = np.inf
        yield feature, (baseline.best(*solves) / ours, ours)
    ours = np.median(query_times(model.prepare().most_similar, nodes[:15]))
    yield "a later top 10", (baseline.methods["Krylov"][1] / ours, ours)


def _cell(ratio, ours):
    return "over budget" if ours == np.inf else f"{float(f'{ratio:.2g}'):,g}x, {seconds(ours)}"


def main(chosen=()):
    sizes = [int(word) for word in chosen if word.isdigit()] or SIZES
    shapes = [shape for shape in SHAPES if shape.__name__ in chosen] or SHAPES
    for shape in (acyclic, cube):  # compiles the kernels
        graph = shape(5000, np.random.default_rng(0))
        for solver in ("iterative", "direct"):
            for call, *_ in features(graph, range(64)).values():
                call(sop.SumOverPaths(graph, solver=solver))
    for n in sizes:
        print_header(f"{n:,} nodes", *(shape.__name__ for shape in shapes))
        columns = [dict(measure(shape, n)) for shape in shapes]
        for feature in sorted(columns[0], key=lambda name: min(c[name][0] for c in columns)):
            print_row(feature, *(_cell(*column[feature]) for column in columns))


if __name__ == "__main__":
    main(sys.argv[1:])
