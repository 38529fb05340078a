"""Every result of the model on real graphs, at the default theta and at a hundredth of it."""

import sys

import numpy as np

import sparsesop as sop
from benchmarks.harness import best_time, data_file, print_header, print_row, seconds
from benchmarks.queries import sample

FILES = {
    "Rome": "roads/rome99.gr",
    "Chicago": "roads/ChicagoRegional_net.tntp.gz",
    "Sydney": "roads/Sydney_net.tntp.gz",
    "Bremen": "roads/bremen_time.gr.gz",
    "US airports": "formats/out.opsahl-usairport.gz",
    "STRING": "roads/4932.protein.physical.links.v12.0.txt.gz",
    "Gnutella": "large/p2p-Gnutella31.txt.gz",
    "Slashdot": "large/soc-Slashdot0902.txt.gz",
}
TIME_BUDGET = 60  # longer work is refused, and the table says so


def results(model):
    """Return the calls to time, by the heading of their column."""
    graph = model.graph
    positions = sample(graph, 16)
    nodes = graph.names_at(positions)
    arcs = list(zip(nodes, graph.names_at(graph.indices[graph.indptr[positions]]), strict=True))
    x = np.random.default_rng(0).normal(size=graph.n_nodes)
    return {
        "Set-up": model.prepare,
        "Flows, cost, entropy": lambda: (model.arc_flow(), model.expected_cost, model.entropy),
        "16 rows and columns of Z": lambda: (model.z_rows(nodes), model.z_columns(nodes)),
        "16 top-10 lists": lambda: model.neighbors(10, nodes),
        "16 covariance rows": lambda: model.covariance(nodes),
        "16 x 16 arcs": lambda: model.arc_covariance(arcs),
        "Covariance product": lambda: model.operator("covariance") @ x,
        "Correlation row": lambda: model.correlation(nodes[:1]),
        "Every variance": model.variance,
    }


def timed(call):
    try:
        return seconds(best_time(call, 1)[0])
    except sop.BudgetError:
        return "over budget"


def main(names=()):
    for directed in (False, True):  # compiles the kernels
        for solver in ("iterative", "direct"):
            graph = sop.datasets.social(300, directed=directed)
            calls = results(sop.SumOverPaths(graph, solver=solver))
            for call in calls.values():
                call()
    print_header("Graph", "theta", "Set-up by", *calls)
    for name, file in FILES.items():
        if (path := data_file(file)) and (not names or name in names):
            graph = sop.read_graph(path)
            options = {"reference": "uniform" if name == "Bremen" else "natural"}
            default = sop.SumOverPaths(graph, **options).theta
            for theta in (default, default / 100):
                model = sop.SumOverPaths(graph, theta, time_budget=TIME_BUDGET, **options)
                calls = iter(results(model).values())
                setup, solver = timed(next(calls)), model.choice.solver
                print_row(name, f"{theta:.3g}", solver, setup, *map(timed, calls))


if __name__ == "__main__":
    main(sys.argv[1:])
