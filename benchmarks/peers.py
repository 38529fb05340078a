"""What users would otherwise run to get a row of Z."""

from contextlib import suppress

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array
from scipy.sparse.linalg import bicgstab, cg, splu

from benchmarks.harness import best_time

BEST_SPLU = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "options": {"SymmetricMode": True},
}


class SciPyRows:
    """Jacobi-preconditioned CG on D - S, or BiCGSTAB on I - W' if the graph is directed.

    Each solve stops at the first step whose true error is within tol, which no rule can beat.
    """

    def __init__(self, graph, theta):
        adjacency, self.directed = graph.adjacency, graph.directed
        strength = adjacency.sum(axis=1)
        self.strength = np.where(strength > 0, strength, 1.0)
        damped = adjacency.data * np.exp(-theta * graph.costs.data)
        damped = csr_array((damped, adjacency.indices, adjacency.indptr), shape=adjacency.shape)
        if self.directed:
            walk = diags_array(1 / self.strength) @ damped
            self.matrix = (eye_array(graph.n_nodes) - walk).T.tocsr()
        else:
            self.matrix = (diags_array(self.strength) - damped).tocsr()
        self.jacobi = diags_array(1 / self.matrix.diagonal())

    def row(self, node, steps, callback=None):
        rhs = np.zeros(self.matrix.shape[0])
        rhs[node] = 1.0
        options = {"rtol": 1e-15, "maxiter": steps, "callback": callback}
        if self.directed:  # from a zero start it breaks down on a unit vector
            start = rhs + 1e-9 * (np.arange(len(rhs)) % 7)
            return bicgstab(self.matrix, rhs, start, **options)[0]
        return self.finish(node, cg(self.matrix, rhs, M=self.jacobi, **options)[0])

    def finish(self, node, x):
        return x if self.directed else x * self.strength

    def seconds(self, node, exact, tol):
        """Time the fewest steps that bring a row within tol of `exact`."""
        errors = []

        def watch(x):
            errors.append(np.abs(self.finish(node, x) - exact).max())
            if errors[-1] <= tol * exact.max():
                raise StopIteration

        with suppress(StopIteration):
            self.row(node, 100_000, watch)
            errors.append(0.0)  # it ended by itself, within a step that it did not report
        seconds, row = best_time(lambda: self.row(node, len(errors)), 1)
        assert np.abs(row - exact).max() <= tol * exact.max()
        return seconds

    def mean_seconds(self, model, positions, tol):
        """Return the mean time of a row, judged against the model's rows at a finer tol."""
        exact = model.with_options(tol=tol / 1000).z_rows(model.graph.names_at(positions))
        return np.mean([self.seconds(*pair, tol) for pair in zip(positions, exact, strict=True)])

    def factor(self, **options):
        return splu(self.matrix.tocsc(), **options)


def igraph_seconds(graph, theta, node):
    """Time igraph's personalised PageRank, which is a row of Z up to scale if costs are 1."""
    import igraph

    edges = graph.edge_list()
    peer = igraph.Graph(graph.n_nodes, np.c_[edges.sources, edges.targets], graph.directed)
    options = {"damping": np.exp(-theta), "reset_vertices": [node]}
    return best_time(lambda: peer.personalized_pagerank(**options), 1)[0]


def networkit_push(graph, theta):
    """Return a function that runs NetworKit's uncertified push from a node, built anew."""
    import networkit

    networkit.setNumberOfThreads(1)
    edges = graph.edge_list()
    ends = edges.sources.astype(np.uint64), edges.targets.astype(np.uint64)
    peer = networkit.GraphFromCoo(ends, n=graph.n_nodes, directed=graph.directed)
    return lambda node: networkit.scd.ApproximatePageRank(peer, 1 - np.exp(-theta), 1e-5).run(node)
