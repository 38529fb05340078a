"""Small theta, all of diag(Z), and the choice of solver, on one thread."""

import sys
from importlib.util import find_spec

import numpy as np

import sparsesop as sop
from benchmarks.harness import best_time, memory_bytes, print_header, print_row, seconds
from benchmarks.peers import BEST_SPLU, SciPyRows
from benchmarks.queries import generated, sample

BATCH = 256  # rows held at one time


def _compare(work, ours, peer, theirs):
    print_row(work, seconds(ours), peer, seconds(theirs), f"{theirs / ours:,.1f}x")


def _factor_then_rows(factorise, n, nodes):
    """Time a peer's factorisation and 32 of its solves, scaled to all the rows."""
    setup, solve = best_time(factorise, 1)
    units = [np.eye(1, n, node)[0] for node in nodes[:32]]
    return setup + best_time(lambda: [solve(unit) for unit in units], 1)[0] * len(nodes) / 32


def lattice():
    graph = sop.datasets.lattice(600)
    nodes, peer = sample(graph, 1024), SciPyRows(graph, 1e-4)
    print_header("600 x 600 lattice, set-up included", "Time", "Peer", "Its time", "Ratio")

    def all_rows():
        model = sop.SumOverPaths(graph, 1e-4)
        return [model.z_rows(nodes[i : i + BATCH]).shape for i in range(0, len(nodes), BATCH)]

    ours = best_time(all_rows, 2)[0]
    peers = {"`splu`, best settings": lambda: peer.factor(**BEST_SPLU).solve}
    if find_spec("sksparse"):
        from sksparse import cholmod

        if hasattr(cholmod, "cho_factor"):
            peers["CHOLMOD"] = lambda: cholmod.cho_factor(peer.matrix.tocsc()).solve
        else:
            peers["CHOLMOD"] = lambda: cholmod.cholesky(peer.matrix.tocsc())
    for name, factorise in peers.items():
        theirs = _factor_then_rows(factorise, graph.n_nodes, nodes)
        _compare("1,024 rows, theta 1e-4", ours, name, theirs)
    ours = best_time(lambda: sop.SumOverPaths(graph, 1e-3).variance(), 2)[0]
    theirs = best_time(SciPyRows(graph, 1e-3).factor, 1)[0]
    _compare("every variance, theta 1e-3", ours, "default `splu` alone", theirs)


def social():
    print_header("Social graph", "Time", "Peer", "Its time", "Ratio")
    graph = sop.datasets.social(500_000, seed=1)
    model, nodes = sop.SumOverPaths(graph, 0.01), sample(graph, 64)
    ours = best_time(lambda: model.z_rows(nodes).shape, 2)[0]
    theirs = 64 * SciPyRows(graph, 0.01).mean_seconds(model, nodes[:3], 1e-6)
    _compare("64 rows, 500,000 nodes, theta 0.01", ours, "SciPy's CG", theirs)
    graph = sop.datasets.social(200_000, seed=1)
    model = sop.SumOverPaths(graph, 1.0)
    ours = best_time(model.variance, 1)[0]
    theirs = graph.n_nodes * SciPyRows(graph, 1.0).mean_seconds(model, sample(graph, 4), 1e-6)
    _compare("every variance, 200,000 nodes, theta 1", ours, "n SciPy solves", theirs)


def _rows_seconds(graph, theta, solver, nodes):
    """Time a fresh model's rows, and name its solver."""

    def solve():
        model = sop.SumOverPaths(graph, theta, solver=solver)
        model.z_rows(nodes)
        return model.choice.solver

    return best_time(solve, 3 if len(nodes) == 1 else 2)


def _could_win(graph, theta, solver, nodes, to_beat):
    """Spare the whole run of a solver whose rate on 16 rows makes it three times too slow."""
    model = sop.SumOverPaths(graph, theta, solver=solver)
    return best_time(lambda: model.z_rows(nodes[:16]), 2)[0] * (len(nodes) // 16) < 3 * to_beat


def auto():
    print_header("Graph", "theta", "Rows", "`auto`", "Its time", "Best forced", "Its time", "Ratio")
    for name, graph in (*generated(22_500), ("lattice, 22,500", sop.datasets.lattice(150))):
        # A factor of a graph with hubs takes minutes, and so cannot be the best.
        solvers = ["iterative"] if "social" in name else ["iterative", "direct", "multigrid"]
        for theta in (1e-4, 1e-2, 1.0, 10.0):
            for count in (1, 1000):
                nodes = sample(graph, count)
                ours, picked = _rows_seconds(graph, theta, "auto", nodes)
                best, winner = min(
                    _rows_seconds(graph, theta, solver, nodes)
                    for solver in solvers
                    if solver == picked or _could_win(graph, theta, solver, nodes, ours)
                )
                cells = picked, seconds(ours), winner, seconds(best), f"{ours / best:.2f}"
                print_row(name, f"{theta:g}", count, *cells)


def memory():
    print_header("Factor of the 600 x 600 lattice", "Held", "At the peak")
    setup = (
        "import sparsesop as sop; from benchmarks.peers import *\n"
        "sop.SumOverPaths(sop.datasets.lattice(20), solver='direct').z_rows([0])\n"
        "graph = sop.datasets.lattice(600)\n"
    )
    works = {
        "sparsesop": "kept = sop.SumOverPaths(graph, 1e-4, solver='direct'); kept.z_rows([0])",
        "`splu`, best settings": "kept = SciPyRows(graph, 1e-4).factor(**BEST_SPLU)",
    }
    for name, work in works.items():
        print_row(name, *(f"{size / 1e6:.0f} MB" for size in memory_bytes(setup, work)))


def main(sections=()):
    for _, graph in generated(10_000):  # compiles the kernels
        for solver in ("iterative", "multigrid", "direct"):
            for theta in (1.0, 1e-6):
                model = sop.SumOverPaths(graph, theta, solver=solver)
                if solver == "iterative" or graph.weighted:
                    model.z_rows(range(17)), model.variance([0])
    for section in (lattice, social, auto, memory):
        if not sections or section.__name__ in sections:
            section()


if __name__ == "__main__":
    main(sys.argv[1:])
