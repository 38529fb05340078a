"""Graph formats: round trips, each one's own features, and damaged files."""

import io
import subprocess
import sys

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sparsesop as sop
from benchmarks.sample_files import WRITERS
from sparsesop.io import lines, source

PAIRS = st.tuples(st.integers(1, 20), st.integers(1, 20)).filter(lambda pair: pair[0] > pair[1])
RING = [(2, 1, 2.0), (3, 2, 0.5), (4, 3, 7.0), (5, 4, 1.25), (5, 1, 3.0)]
LINE_FORMATS = (".mtx", ".net", ".graph", ".clq", ".gr", ".tntp")
BANNER = "%%MatrixMarket matrix "
XML = '<graphml><graph edgedefault="directed"><node id="a"/><node id="b"/>%s</graph></graphml>'


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(weights=st.dictionaries(PAIRS, st.floats(1e-9, 1e3), min_size=1))
def test_round_trip(read, edges_of, name, weights):
    graph = read(WRITERS[name](20, [(*pair, w) for pair, w in weights.items()]), name)
    shift, weighted = name.endswith((".npz", ".mat")), not name.endswith(".b")
    expected = {(v - shift, u - shift): w if weighted else 1 for (u, v), w in weights.items()}
    assert (edges_of(graph), graph.directed) == (expected, False)
    assert (graph.weights == "costs") == (name.endswith((".gr", ".tntp")) and graph.weighted)


@pytest.mark.parametrize("name", [name for name in WRITERS if name.endswith(LINE_FORMATS)])
def test_as_a_file_too_large_for_narrow_places(read, monkeypatch, name):
    """int8 stands in for int32, and the kernels read many blocks."""
    content = WRITERS[name](99, [(node, node // 2, node / 8) for node in range(2, 100)])
    expected = read(content, name).fingerprint()
    monkeypatch.setattr(lines, "NARROW_PLACE", np.int8)
    monkeypatch.setattr(source, "LARGE_FILE", 0)
    monkeypatch.setattr(source, "BLOCK_SIZE", 50)
    assert read(content, name).fingerprint() == expected


@pytest.mark.parametrize("name", [name for name in WRITERS if name != "metis.graph"])
def test_the_content_shows_the_format(read, name):
    content = WRITERS[name](5, RING)
    assert read(content, "nameless").fingerprint() == read(content, name).fingerprint()


@pytest.mark.parametrize("name", WRITERS)
def test_damage_raises_only_our_errors(name):
    content, rng = WRITERS[name](5, RING), np.random.default_rng(0)
    refused = 0
    for _ in range(40):
        start, stop = np.sort(rng.integers(0, len(content), 2))
        stream = io.BytesIO(content[:start] + rng.bytes(rng.integers(2)) + content[stop:])
        stream.name = name
        try:
            sop.read_graph(stream)
        except sop.SparseSopError:
            refused += 1
    assert refused


@pytest.mark.parametrize("directed", [False, True])
def test_what_other_libraries_write(tmp_path, directed):
    graph = nx.gnm_random_graph(30, 80, seed=0, directed=directed)
    nx.set_edge_attributes(graph, {edge: 1 + i / 4 for i, edge in enumerate(graph.edges)}, "weight")
    graph = nx.relabel_nodes(graph, lambda node: f"Zoë & {node}")
    matrix, other = nx.to_scipy_sparse_array(graph), igraph.Graph.from_networkx(graph)
    other.vs["name"] = other.vs["_nx_name"]
    del other.vs["_nx_name"]
    writers = [
        *(
            lambda path, w=w: w(graph, path)
            for w in (nx.write_gml, nx.write_graphml, nx.write_pajek)
        ),
        other.write_gml,
        other.write_graphml,
        other.write_pajek,
        lambda path: scipy.io.mmwrite(path, matrix),
        lambda path: scipy.io.mmwrite(path, matrix.toarray()),
    ]
    for index, write in enumerate(writers):
        write(path := str(tmp_path / f"{index}.mtx"))
        found = sop.read_graph(path)
        assert (found.adjacency != matrix).nnz == 0
        assert found.directed == directed
        assert index > 5 or found.names == list(graph)


@pytest.mark.parametrize(
    ("name", "text", "n_nodes", "edges"),
    [
        ("a.mtx", f"{BANNER}coordinate pattern general\n3 3 1\n2 1\n", 3, {(2, 1): 1}),
        ("a.mtx", f"{BANNER}coordinate pattern symmetric\n% 3 3 1\n2 1\n", 3, {(1, 2): 1}),
        ("a.mtx", f"{BANNER}coordinate pattern symmetric\n9 0\n", 2, {(0, 9): 1}),
        ("a.mtx", f"{BANNER}coordinate unsigned-integer general\n2 2 1\n2 1 7\n", 2, {(2, 1): 7}),
        ("a.mtx", "0 9\n", 2, {(0, 9): 1}),
        ("a.net", "*Vertices 4\n*Arcslist\n2 1 3\n", 4, {(2, 1): 1, (2, 3): 1}),
        ("a.net", '*Vertices 2\n1 "a b"\n2 c\n*Arcs\n*Edgeslist\n2 1\n', 2, {("a b", "c"): 1}),
        ("a.net", "*Vertices 3\n*Arcs\n1 2 4\n*Edges\n2 3\n", 3, {(1, 2): 4, (2, 3): 1, (3, 2): 1}),
        ("a.net", '*Vertices 2\n2 "a\\" b " 1\n1 "c\\"\n*Arcs\n2 1\n', 2, {('a" b', "c\\"): 1}),
        ("a.net", '*Vertices 2\n1 "a\n2\n*Arcs\n2 1\n', 2, {(2, 1): 1}),
        ("a.net", "*Vertices 2\n*Matrix\n0 0\n3 0\n", 2, {(2, 1): 3}),
        ("a.graph", "% c\n4 1\n3\n\n1\n", 4, {(1, 3): 1}),
        ("a.graph", "2 1 011\n9 2 5\n8 1 5\n", 2, {(1, 2): 5}),
        ("a.gr", "a 0 7 3\na 0 7 0\n", 2, {(0, 7): 0}),
        ("a.col", "p edge 3 2\ne 1 2\ne 2 1\n", 3, {(1, 2): 1}),
        ("a.cites", "1\t2\n", 2, {(2, 1): 1}),
        ("a.graphml", XML % '<edge source="b" target="a"/>', 2, {("b", "a"): 1}),
        (
            "a.gml",
            "graph [ directed 1 node [ id 1 ] node [ id 0 ]"
            + " edge [ source 0 target 1 value 2 ]" * 2
            + "]",
            2,
            {(0, 1): 4},
        ),
    ],
)
def test_features(read, edges_of, name, text, n_nodes, edges):
    graph = read(text, name)
    assert (graph.n_nodes, edges_of(graph)) == (n_nodes, edges)


def test_node_attributes_stay(read):
    graph = read(WRITERS["pajek.net"](5, RING))
    assert graph.node_attributes["y"].tolist() == [0.25] * 5
    text = "graph [ node [ id 1 graphics [ x 2.5 ] ] edge [ source 1 target 1 ] ]"
    assert read(text).node_attributes["graphics.x"].tolist() == [2.5]


def test_one_matrix_among_several(tmp_path):
    path = tmp_path / "several.mat"
    scipy.io.savemat(path, {"A": np.uint8([[0, 200], [200, 0]]), "B": np.eye(2), "class": [1, 2]})
    with pytest.raises(sop.InputError, match="--variable"):
        sop.read_graph(path)
    graph = sop.read_graph(path, variable="A")
    assert (graph.adjacency.sum(), graph.node_attributes["class"].tolist()) == (400, [1, 2])


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
@pytest.mark.parametrize("kind", [np.float64, np.int16, bool])
@pytest.mark.parametrize("store", [np.array, scipy.sparse.csc_array])
def test_what_scipy_saves_for_matlab(tmp_path, options, kind, store):
    matrix = np.array([[0, 2, 0], [0, 0, 300], [1, 4, 0]]).astype(kind)
    variables = {"A": store(matrix), "title": "A graph", "names": np.array(["ab", "c", "def"])}
    if "format" not in options:
        variables = {"Problem": variables | {"notes": np.array([1, "x"], object)}}
    scipy.io.savemat(tmp_path / "graph.mat", variables, **options)
    graph = sop.read_graph(tmp_path / "graph.mat")
    assert np.array_equal(graph.adjacency.toarray(), matrix)
    (names,) = graph.node_attributes.values()
    assert [name.strip() for name in names] == ["ab", "c", "def"]


def test_pickles_are_not_loaded(tmp_path):
    np.savez(tmp_path / "objects.npz", A=np.array([[0, 1], [1, 0]], object))
    with pytest.raises(sop.InputError, match="allow_pickle"):
        sop.read_graph(tmp_path / "objects.npz")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.mtx", f"{BANNER}coordinate real general\n3 3 2\n1 2 1\n", "truncated"),
        ("a.mtx", f"{BANNER}coordinate real general\n3 3 1\n1 4 1\n", "line 3: node 4"),
        ("a.mtx", f"{BANNER}coordinate real general\n3 4 1\n1 2 1\n", "square"),
        ("a.mtx", f"{BANNER}coordinate real general\n3 3 1\n1 2 x\n", "line 3: .* not a number"),
        ("a.mtx", f"{BANNER}coordinate complex general\n3 3 1\n1 2 1 1\n", "real, integer"),
        ("a.mtx", f"{BANNER}coordinate real general\n{10**12} {10**12} 1\n1 2 1\n", "limit"),
        ("a.net", f"*Vertices {10**12}\n*Edges\n1 2\n", "limit"),
        ("a.graph", f"{10**12} 1\n2\n1\n", "limit"),
        ("a.clq", f"p edge {10**12} 1\ne 1 2\n", "limit"),
        ("a.net", "*Vertices 2\n*Edges\n1\n", "line 3: expected two nodes"),
        ("a.graph", "3 3\n2 3\n1 3\n", "truncated"),
        ("a.clq", "p edge 9 7\ne 1 2\n", "truncated"),
        ("a.clq.b", "11\np edge 9 1\n\0\0", "truncated"),
        ("a.tntp", "<NUMBER OF LINKS> 2\n1 2 9 3 ;\n", "truncated"),
        ("a.gml", "graph [\nnode [ id 1 ]\nedge [ source 1", "truncated"),
        ("a.gml", "graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "line 3: .* '2'"),
        ("a.graphml", (XML % "")[:-9], "truncated"),
        ("a.graphml", '<!DOCTYPE a [<!ENTITY b "c">]>' + XML % "", "entities"),
        ("a.lgl", "# a\nb 1\n", "adjacency list"),
        ("a.parquet", "PAR1", "truncated"),
        ("a.mat", "MATLAB 7.3 MAT-file", "-v7"),
    ],
)
def test_bad_files(read, name, text, message):
    with pytest.raises(sop.InputError, match=f"{name}.*{message}"):
        read(text, name)


def test_more_nodes_than_memory_holds(read, monkeypatch):
    monkeypatch.setattr("sparsesop.memory.available_bytes", lambda: 10**9)
    with pytest.raises(sop.BudgetError, match="1 GB of memory"):
        read("p edge 900000000 1\ne 1 2\n")


def test_running_out_of_memory_is_a_budget_error(read, monkeypatch):
    def fail(*arguments):
        raise MemoryError

    monkeypatch.setattr(sop.Graph, "from_edge_list", fail)
    with pytest.raises(sop.BudgetError, match=r"graph\.txt does not fit"):
        read("a,b\n")


def test_small_files_load_neither_numba_nor_pandas(saved):
    paths = [str(saved(write(5, RING), name)) for name, write in WRITERS.items()]
    code = (
        f"import sys, sparsesop as sop; [sop.read_graph(path) for path in {paths}]; "
        "sop.io.write_graph(sop.datasets.example(), sys.stderr); sop.datasets.example_labels(); "
        "print({'numba', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
