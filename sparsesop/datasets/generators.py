"""Seeded random graphs for tests and benchmarks. Their nodes are the integers from 0."""

import numpy as np

from sparsesop.arguments import whole_number
from sparsesop.errors import InputError
from sparsesop.graph import Graph, NodeNames
from sparsesop.graph.edges import BYTES_PER_EDGE, EdgeList, check_node_count
from sparsesop.memory import require_memory


def social(n: int, *, mean_degree: float = 16, directed: bool = False, seed: int = 0) -> Graph:
    """Return an unweighted graph with heavy-tailed degrees, communities and shuffled ids.

    Degrees follow a power law of exponent 2.5. Communities have 50 nodes or more, and hold up to
    70% of a node's edges. Repeats merge, so the mean degree (out-degree, if directed) falls a few
    percent short of `mean_degree`.

    >>> social(1000).n_nodes
    1000
    """
    _check_size(n, "n", 2)
    if not 0 < mean_degree < np.inf:
        raise InputError(f"mean_degree is {mean_degree!r}. Give a positive number.")
    n_edges = n * mean_degree / (1 if directed else 2)
    require_memory(n_edges * BYTES_PER_EDGE, "This graph", "Lower n or mean_degree.")
    rng = np.random.default_rng(seed)
    weights = np.minimum(1 + rng.pareto(1.5, n), 4 * np.sqrt(n))
    stubs = np.maximum(1, weights * (n_edges / weights.sum()) + rng.random(n)).astype(np.int64)
    sources = np.repeat(np.arange(n, dtype=np.int32), stubs)

    sizes = np.minimum(50 * (1 + rng.pareto(1.5, n // 50 + 1)), 5000).astype(np.int64)
    bounds = np.minimum(np.append(0, np.cumsum(sizes)), n)
    sizes = np.diff(bounds)
    community = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    first_stub = np.append(0, np.cumsum(stubs))[bounds]
    # A target is the owner of a random stub, so it is chosen in proportion to its degree. A hub
    # outgrows its community and sends the surplus outside.
    share_inside = np.minimum(0.7, sizes[community] / (5 * stubs))
    inside = rng.random(len(sources)) < share_inside[sources]
    home = community[sources]
    stub = rng.random(len(sources)) * np.where(inside, np.diff(first_stub)[home], len(sources))
    targets = sources[stub.astype(np.int64) + first_stub[home] * inside]
    del stub, home, inside
    targets = np.where(targets == sources, (sources + 1) % n, targets)
    shuffle = rng.permutation(n).astype(np.int32)
    return _graph(n, shuffle[sources], shuffle[targets], directed=directed)


def road(n: int, seed: int = 0) -> Graph:
    """Return a square lattice of `n` nodes, less 35% of its edges, with log-normal costs.

    >>> road(1000).weights
    'costs'
    """
    _check_size(n, "n", 2)
    rng = np.random.default_rng(seed)
    sources, targets = _grid(n, int(np.ceil(np.sqrt(n))))
    kept = rng.random(len(sources)) >= 0.35
    kept[0] = True  # a graph needs an edge
    return _graph(n, sources[kept], targets[kept], rng.lognormal(size=int(kept.sum())))


def lattice(rows: int, columns: int | None = None, *, spread: float = 0, seed: int = 0) -> Graph:
    """Return a grid whose node ``row * columns + column`` is joined to its four neighbours.

    The logarithms of the costs are normal with standard deviation `spread`.

    >>> lattice(2, 3)
    <Graph: 6 nodes, 7 edges, undirected, unweighted>
    """
    columns = rows if columns is None else columns
    _check_size(rows, "rows", 1)
    _check_size(columns, "columns", 1)
    _check_size(int(rows) * int(columns), "rows * columns", 2)
    if not 0 <= spread < np.inf:
        raise InputError(f"spread is {spread!r}. Give 0 or a positive number.")
    sources, targets = _grid(rows * columns, columns)
    costs = np.random.default_rng(seed).lognormal(0, spread, len(sources)) if spread else None
    return _graph(rows * columns, sources, targets, costs)


def planted(
    n: int = 1000,
    n_clusters: int | None = None,
    *,
    sizes: tuple[int, int] = (8, 20),
    density: float = 0.8,
    noise: float = 0.2,
    seed: int = 0,
) -> tuple[Graph, list[list[int]]]:
    """Return a graph of overlapping clusters, and the members of each.

    There are 120 clusters to a thousand nodes by default, their sizes uniform over `sizes`
    inclusive. Two members are joined with probability `density`; then `noise` times as many edges
    again join random nodes.

    >>> graph, clusters = planted(1000)
    >>> len(clusters)
    120
    """
    _check_size(n, "n", 2)
    n_clusters = max(1, round(0.12 * n)) if n_clusters is None else n_clusters
    _check_size(n_clusters, "n_clusters", 1)
    if not (2 <= sizes[0] <= sizes[1] <= n and 0 < density <= 1 and 0 <= noise < np.inf):
        raise InputError(
            f"sizes is {sizes}, density {density} and noise {noise}. Give sizes between 2 and "
            f"n ({n}), a density above 0 and at most 1, and a noise of 0 or more."
        )
    n_edges = n_clusters * (sum(sizes) / 2) ** 2 / 2 * (1 + noise)
    require_memory(n_edges * BYTES_PER_EDGE, "This graph", "Ask for fewer or smaller clusters.")
    rng = np.random.default_rng(seed)
    drawn = rng.integers(sizes[0], sizes[1] + 1, n_clusters)
    clusters, pairs = [], []
    for size, count in zip(*np.unique(drawn, return_counts=True), strict=True):
        members = np.sort([rng.choice(n, size, replace=False) for _ in range(count)])
        clusters += members.tolist()
        ends = np.stack([members[:, side].ravel() for side in np.triu_indices(size, 1)])
        pairs.append(ends[:, rng.random(ends.shape[1]) < density])
    strays = rng.integers(0, n, (2, round(noise * sum(ends.shape[1] for ends in pairs))))
    sources, targets = np.concatenate([*pairs, strays[:, strays[0] != strays[1]]], axis=1)
    return _graph(n, sources, targets), [clusters[i] for i in rng.permutation(n_clusters)]


def _grid(n: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    require_memory(2 * n * BYTES_PER_EDGE, "This graph", "Ask for fewer nodes.")
    nodes = np.arange(n, dtype=np.int32)
    left, upper = nodes[:-1][nodes[1:] % columns > 0], nodes[: max(0, n - columns)]
    return np.append(left, upper), np.append(left + 1, upper + columns)


def _graph(
    n: int,
    sources: np.ndarray,
    targets: np.ndarray,
    costs: np.ndarray | None = None,
    directed: bool = False,
) -> Graph:
    edges = EdgeList(NodeNames(range(n)), sources, targets, costs=costs)
    arrays, facts = Graph.from_edge_list(edges, bool(directed)).to_arrays()
    return Graph.from_arrays(arrays, facts | {"notes": []})  # chance repeats are no news


def _check_size(size: int, name: str, least: int) -> None:
    check_node_count(whole_number(name, size, least), name)
