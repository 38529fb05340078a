"""Lower bounds on the number of cliques that the open edges need.

Edges of which no two fit in one clique each need a clique of their own. On a small problem, linear
programming gives the best fractional version of that argument.
"""

import numpy as np

from sparsesop.cliques.compiled import WORK_PER_CALL, wide
from sparsesop.cliques.maximal import list_maximal
from sparsesop.cliques.topology import Topology, common_neighbors, degree, edge_between, head
from sparsesop.kernel import lean_kernel
from sparsesop.progress import Progress

MOST_PRICED_EDGES, MOST_PRICED_CLIQUES = 500, 1000  # the linear programme takes milliseconds


def count_triangles(graph: Topology, edges: np.ndarray, progress: Progress) -> np.ndarray:
    """Return the number of triangles on each of `edges`."""
    counts, near = np.empty(len(edges), np.int32), np.empty(graph.n_nodes + 1, np.int32)
    done = 0
    while done < len(edges):
        progress("Counting triangles", done, len(edges))
        done += _count_triangles(graph, edges[done:], near, counts[done:])
    progress("Counting triangles", done, done)
    return counts


def independent_edges(graph: Topology, edges: np.ndarray) -> int:
    """Choose, greedily and in order, `edges` of which no two fit in one clique; count them."""
    blocked, near = np.zeros(graph.n_edges, np.bool_), np.empty(graph.n_nodes + 3, np.int32)
    done = chosen = 0
    while done < len(edges):
        seen, more = _choose(graph, edges[done:], blocked, near)
        done, chosen = done + seen, chosen + more
    return chosen


def priced_edges(graph: Topology, edges: np.ndarray) -> int:
    """Return the bound from prices on `edges` under which no clique holds more than 1.

    Each connected part of the problem needs its total price, rounded up. A large problem gives 0.
    """
    small = len(edges) <= MOST_PRICED_EDGES
    cliques = list_maximal(graph.indptr, graph.indices, MOST_PRICED_CLIQUES) if small else None
    if cliques is None:
        return 0
    from scipy.optimize import linprog
    from scipy.sparse.csgraph import connected_components

    nodes = cliques.as_matrix(graph.n_nodes, np.ones(len(cliques.members))).tocsr()
    holds = nodes[graph.tails[edges]] * nodes[graph.heads[edges]]  # edges x cliques
    solution = linprog(-np.ones(len(edges)), A_ub=holds.T, b_ub=np.ones(cliques.n_sets))
    if not solution.success:
        return 0
    prices = solution.x.clip(0)
    prices /= max(1.0, (holds.T @ prices).max())  # the proof does not rest on the solver
    parts = connected_components(holds @ holds.T, directed=False)[1]
    return int(np.ceil(np.bincount(parts, prices) - 1e-9).sum())


@lean_kernel
def _count_triangles(graph: Topology, edges: np.ndarray, near: np.ndarray, out: np.ndarray) -> int:
    done = work = 0
    while done < len(edges) and work < WORK_PER_CALL:
        u = wide(graph.tails[edges[done]])
        out[done] = common_neighbors(graph, u, head(graph, edges[done]), near)
        done, work = done + 1, work + degree(graph, u)
    return done


@lean_kernel
def _choose(
    graph: Topology, edges: np.ndarray, blocked: np.ndarray, near: np.ndarray
) -> tuple[int, int]:
    done = work = chosen = 0
    while done < len(edges) and work < WORK_PER_CALL:
        if not blocked[edges[done]]:
            u, v = wide(graph.tails[edges[done]]), head(graph, edges[done])
            count = common_neighbors(graph, u, v, near)
            near[count], near[count + 1] = u, v
            for i in range(count + 2):
                for j in range(i):
                    e = edge_between(graph, wide(near[i]), wide(near[j]))
                    if e >= 0:
                        blocked[e] = True
            chosen, work = chosen + 1, work + degree(graph, u) + count * count
        done += 1
    return done, chosen
