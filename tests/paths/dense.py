"""The model by dense inversion, as the paper states it, and the checks of the accuracy promise."""

import numpy as np


class Dense:
    def __init__(self, graph, theta, reference="natural"):
        self.arcs = graph.costs.copy()
        self.arcs.data = np.ones(self.arcs.nnz)
        self.arcs = self.arcs.toarray() > 0
        self.costs = graph.costs.toarray()
        pull = graph.adjacency.toarray() if reference == "natural" else 1.0 * self.arcs
        strength = pull.sum(axis=1, keepdims=True)
        self.w = pull / np.where(strength > 0, strength, 1) * np.exp(-theta * self.costs)
        y = self.w.copy()
        for k in range(len(y)):  # admitting one stop at a time never subtracts large numbers
            y += np.outer(y[:, k], y[k] / (1 - y[k, k]))
        self.z = np.eye(len(y)) + y
        self.r, s = self.z.sum(axis=1), y.sum(axis=0)
        self.u, self.partition = 1 + s, s.sum()
        self.betweenness = b = self.r * s / self.partition
        ordered = s[:, None] * y * self.r / self.partition
        self.covariance = np.diag(b) + ordered + ordered.T - np.outer(b, b)
        self.variance = np.diag(self.covariance)
        deviation = np.sqrt(np.where(self.variance > 0, self.variance, 1))
        self.correlation = self.covariance / deviation / deviation[:, None]
        np.fill_diagonal(self.correlation, 1)
        self.flow = self.u[:, None] * self.w * self.r / self.partition
        self.expected_cost = (self.flow * self.costs).sum()
        self.entropy = np.log(self.partition) + theta * self.expected_cost

    def arc_covariance(self, tails, heads):
        weight, flow = self.w[tails, heads], self.flow[tails, heads]
        between = self.z[np.ix_(heads, tails)] / self.partition
        ordered = np.outer(self.u[tails] * weight, weight * self.r[heads]) * between
        return np.diag(flow) + ordered + ordered.T - np.outer(flow, flow)


def assert_covariance(found, exact, variances, other_variances, tol):
    allowed = tol * np.outer(np.sqrt(variances), np.sqrt(other_variances)) + 1e-290
    assert (np.abs(found - exact) <= allowed).all()


def assert_top_list(positions, scores, exact, node, k, measure, tol, floor=1e-290):
    """Check one list against the exact row of scores. Below `floor` the row is not exact."""
    exact = np.where(np.arange(len(exact)) == node, -np.inf, exact)
    best = max(exact.max(), 0.0)
    eps = min(tol * (best if measure == "covariance" else 1), best / 100) + floor
    assert len(set(positions)) == len(positions) <= k
    assert (np.diff(scores) <= 0).all()
    assert (np.asarray(scores) > 0).all()
    assert (exact[positions] > -floor).all()
    assert (np.abs(scores - exact[positions]) <= eps).all()
    omitted = np.delete(exact, positions).max()
    assert omitted <= (min(scores[-1], exact[positions[-1]]) + 2 * eps if len(scores) == k else eps)


def assert_all_lists(model, exact, k, measure, floor=1e-290):
    indptr, positions, scores = model.neighbors(k, measure=measure)
    for node, row in enumerate(exact):
        listed = slice(indptr[node], indptr[node + 1])
        tol = model.settings.tol
        assert_top_list(positions[listed], scores[listed], row, node, k, measure, tol, floor)
