"""Large, well-connected clusters in a social network."""

import argparse

import sparsesop as sop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="dblp", help="a graph of the catalogue")
    parser.add_argument("--plot", help="draw the histogram of sizes to this file")
    options = parser.parse_args()
    graph = sop.datasets.load(options.name, directed=False)
    found = sop.clique_decomposition(graph, n_jobs=-1)
    held = 1 - found.differences(graph)[0].nnz / graph.n_edges
    print(f"{graph}\n{found}\nThe clusters hold {held:.0%} of the edges. The largest:")
    print("nodes  density")
    for members in found[:10]:
        rows = graph.indices_of(members)
        inside = graph.adjacency[rows][:, rows]
        arcs = inside.nnz - (inside.diagonal() != 0).sum()
        print(f"{len(rows):5} {arcs / max(len(rows) * (len(rows) - 1), 1):8.2f}")
    if options.plot:
        sop.plot.save(sop.plot.clique_sizes(found), options.plot)


if __name__ == "__main__":
    main()
