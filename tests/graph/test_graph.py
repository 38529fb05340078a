import pickle

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import sparsesop as sop
from sparsesop import Graph

FORK = np.array([[0, 1, 0.5], [1, 0, 0], [0.5, 0, 0]])
inf, nan = np.inf, np.nan


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.float32,
        sp.csr_array,
        sp.csc_matrix,
        sp.coo_array,
        sp.lil_array,
        sp.dok_array,
        sp.dia_array,
        sp.bsr_array,
        nx.from_numpy_array,
        lambda matrix: nx.from_numpy_array(matrix, create_using=nx.DiGraph),
        lambda matrix: igraph.Graph.Weighted_Adjacency(matrix.tolist(), mode="undirected"),
        lambda matrix: nx.to_pandas_edgelist(nx.from_numpy_array(matrix)),
        Graph,
    ],
)
def test_every_source_gives_one_graph(convert):
    graph = Graph(convert(FORK))
    assert (graph.names, graph.n_edges, graph.directed) == ([0, 1, 2], 2, False)
    assert np.array_equal(graph.adjacency.toarray(), FORK)
    assert graph.costs.data.tolist() == [1, 2, 1, 2]


def test_costs_alone_and_with_affinities():
    costs = np.array([[0, 1, 2], [1, 0, inf], [2, inf, 0]])
    assert np.array_equal(Graph(costs=costs).adjacency.toarray(), FORK)
    both = Graph(3 * FORK, costs=costs)
    assert both.adjacency.data.tolist() == [3, 1.5, 3, 1.5]
    assert both.costs.data.tolist() == [1, 2, 1, 2]


def test_a_stored_zero_cost_is_an_edge():
    graph = Graph(costs=sp.csr_array(([0.0, 2.0], ([0, 1], [1, 2])), shape=(3, 3)))
    assert graph.arc_affinities.tolist() == [inf, 0.5]


def test_sinks_loops_and_isolated_nodes_stay():
    graph = Graph.from_edges(["a", "a"], ["a", "b"], directed=True, names=["z", "b", "a"])
    assert graph.adjacency.toarray().tolist() == [[0, 0, 0], [0, 0, 0], [0, 1, 1]]


def test_the_callers_arrays_are_neither_changed_nor_shared():
    matrix = sp.csr_array(([0.5, 1, 1, 0.5], [2, 1, 0, 0], [0, 2, 3, 4]))
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    assert np.array_equal(Graph(matrix).adjacency.toarray(), FORK)
    assert matrix.indices.tolist() == [2, 1, 0, 0]
    columns = np.int32([5, 9]), np.int32([9, 70]), np.array([2.0, 3.0])
    graph = Graph.from_edges(*columns, directed=True)
    assert [column.tolist() for column in columns] == [[5, 9], [9, 70], [2, 3]]
    columns[2][:] = 0
    assert graph.arc_affinities.tolist() == [2, 3]
    with pytest.raises(ValueError, match="read-only"):
        graph.adjacency.data[0] = 1


def test_small_integer_types_do_not_overflow():
    assert Graph.from_edges([0, 0], [1, 1], np.uint8([200, 200])).adjacency[0, 1] == 400
    nodes = np.arange(50_000, dtype=np.int32)
    graph = Graph.from_edges(nodes, np.roll(nodes, -1), directed=True)
    assert np.array_equal(graph.indices, np.roll(nodes, -1))


@pytest.mark.parametrize(
    "names",
    [
        [5, -3, 2**40],
        ["Zoë", "NA", ""],
        [(0, 1), (0, 0), (2, "x")],
        [1, "1", True],
        [2**70, 0.5, 3],
    ],
)
def test_names_of_any_kind_survive(names):
    graph = Graph(FORK, names=names)
    for copy in (graph, pickle.loads(pickle.dumps(graph)), Graph.from_arrays(*graph.to_arrays())):
        assert copy.names == names
        assert [copy.index(name) for name in names] == copy.indices_of(names).tolist() == [0, 1, 2]
        assert copy.fingerprint() == graph.fingerprint() != Graph(FORK).fingerprint()


def test_an_integer_name_is_not_a_position():
    graph = Graph(nx.Graph([(2, 0), (0, 1)]))
    assert np.diff(graph.indptr)[graph.index(0)] == 2
    assert graph.parse_name("2") == 2


@pytest.mark.parametrize(
    ("names", "wanted", "advice"),
    [
        (["tomato", "basil", "rice"], "Tomatto", "Did you mean 'tomato'"),
        ([10, 20, 30], "20", "Did you mean 20"),
        (range(3), -1, "from 0 to 2"),
    ],
)
def test_unknown_nodes_get_suggestions(names, wanted, advice):
    with pytest.raises(sop.UnknownNodeError, match=advice):
        Graph(FORK, names=names).index(wanted)


def test_graph_objects():
    roads = nx.MultiGraph([("a", "b", {"length": 5}), ("b", "a", {"length": 3})])
    roads.nodes["a"]["x"] = 1.5
    graph = Graph(roads, attribute="length")
    assert graph.costs[0, 1] == 3
    back = graph.to_networkx()
    assert dict(back.nodes(data=True)) == {"a": {"x": 1.5}, "b": {}}
    assert back["a"]["b"] == {"weight": 1 / 3, "cost": 3}
    assert not Graph(nx.karate_club_graph(), attribute=None).weighted


def test_a_labelled_data_frame_is_a_matrix():
    frame = pd.DataFrame(FORK, index=list("abc"), columns=list("abc"))[list("cab")]
    assert np.array_equal(Graph(frame).adjacency.toarray(), FORK)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Graph([[0, nan], [1, 0]]), "from 0 to 1 has affinity NaN"),
        (lambda: Graph([[0, -1], [1, 0]]), "negative"),
        (lambda: Graph(costs=[[0, -1], [1, 0]]), "negative"),
        (lambda: Graph([[0, inf], [1, 0]]), "must be finite"),
        (lambda: Graph([[0, 1j], [1, 0]]), "real numbers"),
        (lambda: Graph(np.ones((2, 3))), "square"),
        (lambda: Graph(np.zeros((3, 3))), "no edge"),
        (lambda: Graph(np.zeros((0, 0))), "no edge"),
        (lambda: Graph(nx.empty_graph(3)), "no edge"),
        (lambda: Graph.from_edges([], []), "no edge"),
        (lambda: Graph(), "needs affinities"),
        (lambda: Graph("edges.csv"), "read_graph"),
        (lambda: Graph(costs=FORK), "cost 0 in a dense array"),
        (lambda: Graph(FORK, names=["a", "b"]), "2 names for 3 nodes"),
        (lambda: Graph(FORK, names=["a", "b", "a"]), "Two nodes are named 'a'"),
        (lambda: Graph(FORK, directed="yes"), "directed is 'yes'"),
        (lambda: Graph(sp.coo_array((10**10, 10**10))), "limit"),
        (lambda: Graph(nx.Graph([(0, 1, {"weight": 2}), (1, 2, {})])), "1 of 2 edges lack it"),
        (lambda: Graph(nx.path_graph(3), attribute="wieght"), "has no 'wieght'"),
        (lambda: Graph.from_edges([0, 1], [1]), "one item for each edge"),
        (lambda: Graph.from_edges(["a", None], ["b", "c"]), "Edge 1 lacks an end"),
        (lambda: Graph.from_edges([0, 0], [1, 1], [1e308, 1e308]), "add up to infinity"),
        (lambda: Graph.from_edges([0], [1], [1], weights="length"), "weights is 'length'"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(sop.InputError, match=message):
        make()


@pytest.mark.parametrize("padded", ["b ", " b", "b\xa0"])
def test_a_frame_that_has_a_name_with_and_without_padding_is_refused(padded):
    with pytest.raises(sop.InputError, match=r"both 'b' and .*\.str\.strip"):
        Graph(pd.DataFrame({"from": ["a", padded], "to": ["b", "c"]}))
    assert padded in Graph(pd.DataFrame({"from": ["a", padded], "to": ["à", "c"]})).names


@pytest.mark.parametrize("cells", [["7", "1,204"], ["5%", "7%"], ["$5", "$7"]])
def test_a_frames_formatted_numbers_are_not_passed_over(cells):
    frame = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "sent": cells})
    with pytest.raises(sop.InputError, match="Convert them"):
        Graph(frame)
    assert not sop.read_graph(frame, weights="ignore").weighted
    assert not Graph(frame.assign(sent=["007", "12"])).weighted


def test_a_list_of_named_edges_is_sent_to_from_edges():
    edges = [("a", "b", 1), ("b", "c", 2), ("c", "d", 4)]
    with pytest.raises(sop.InputError, match=r"from_edges\(\*zip"):
        Graph(edges)
    assert Graph.from_edges(*zip(*edges, strict=True)).adjacency.sum() == 14
