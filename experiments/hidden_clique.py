"""Barber's Figure 3: an exact clique matrix of brock200_2, which hides one clique of 12."""

import argparse

import sparsesop as sop


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", help="draw the three panels to this file")
    options = parser.parse_args()
    graph = sop.datasets.load("brock200_2")
    found = sop.clique_decomposition(graph, beta=10, exact=True, seed=options.seed)
    print(f"{found}, exact: {found.is_exact(graph)}\nLargest clique: {found[0]}\nsize cliques")
    for size, count in found.size_histogram().items():
        print(f"{size:4} {count:7} {'#' * 4 * count.bit_length()}")
    if options.plot:
        sop.plot.save(sop.plot.clique_overview(graph, found), options.plot)


if __name__ == "__main__":
    main()
