import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_array

import sparsesop as sop
from sparsesop import plot

GRID = np.column_stack(np.divmod(np.arange(20), 5)).astype(float)


@pytest.fixture(scope="module")
def model():
    return sop.SumOverPaths(sop.datasets.lattice(4, 5, spread=0.5))


@pytest.fixture
def ax():
    return Figure().add_subplot()


def coloured(ax):
    """Return the value of each coloured dot, by its coordinates."""
    (dots,) = (c for c in ax.collections if c.get_array() is not None)
    return dict(zip(map(tuple, dots.get_offsets().tolist()), dots.get_array(), strict=True))


def test_betweenness_is_drawn_at_each_node(model, ax):
    assert plot.betweenness(model, GRID, ax=ax) is ax
    assert coloured(ax) == dict(zip(map(tuple, GRID), model.betweenness(), strict=True))


def test_similarity_shows_the_most_similar(model, ax):
    assert plot.similarity(model, 7, GRID, k=2, zoom=True, ax=ax) is ax
    best = model.most_similar(7, 20)
    assert coloured(ax) == pytest.approx({tuple(GRID[n]): score for n, score in best}, abs=1e-4)
    assert [text.get_text() for text in ax.texts] == ["7", str(best[0][0]), str(best[1][0])]


def test_a_small_patch_of_a_large_map_is_framed():
    model = sop.SumOverPaths(sop.datasets.lattice(2, 500))
    places = np.column_stack(np.divmod(np.arange(1000), 500))
    low, high = plot.similarity(model, 250, places).get_ylim()
    assert 225 < low < 250 < high < 275
    assert np.ptp(plot.similarity(model, 250, places, zoom=False).get_ylim()) > 499


def test_classes_are_drawn_over_the_edges_with_names(model, ax):
    assert plot.node_classes(model.graph, {0: "b", 1: "b", 2: "a"}, GRID, ax=ax) is ax
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b", "no label"]
    assert sum(len(line.get_xdata()) for line in ax.lines) == 3 * model.graph.n_edges
    assert [text.get_text() for text in ax.texts] == [str(node) for node in range(20)]


def test_the_widest_line_has_the_most_flow(model, ax):
    assert plot.arc_flow(model, GRID, ax=ax) is ax
    assert sum(len(line.get_xdata()) for line in ax.lines) == 3 * model.graph.n_edges
    flow = model.arc_flow().toarray()
    ends = sorted(np.unravel_index((flow + flow.T).argmax(), flow.shape))
    assert (max(ax.lines, key=lambda line: line.get_lw()).get_xydata()[:2] == GRID[ends]).all()


@pytest.mark.parametrize(
    "text",
    [
        "a,1.5,2\nb,3,4\n",
        "node\tX\tY\t;\na\t1.5\t2\t;\nb\t3\t4\t;\nstranger\t0\t0\t;\n",
        "\ufeffname;Latitude;Longitude\r\nb;4;3\r\na;2;1,5\r\n",
    ],
)
def test_positions_are_read_from_a_table(tmp_path, text):
    path = tmp_path / ("p.tntp" if "\t;" in text else "p.csv")
    path.write_bytes(text.encode())
    points = plot.layout(sop.Graph.from_edges(["a", "b"], ["b", "c"]), path)
    np.testing.assert_array_equal(points, [[1.5, 2], [3, 4], [np.nan, np.nan]])


def test_a_bad_coordinate_is_refused_with_its_line(tmp_path, model):
    (tmp_path / "p.csv").write_text("node,x,y\n0,1,2\n1,3,4\n2,east,5\n")
    with pytest.raises(sop.InputError, match="line 4: the coordinate 'east'"):
        plot.layout(model, tmp_path / "p.csv")


def test_a_graphs_own_coordinates_come_before_a_layout():
    graph = sop.datasets.lattice(4, 5)
    laid = plot.layout(graph)
    edges = graph.edge_list()
    assert np.hypot(*(laid[edges.sources] - laid[edges.targets]).T) == pytest.approx(1.2, abs=0.25)
    graph.node_attributes.update(Longitude=GRID[:, 0], Latitude=GRID[:, 1])
    assert (plot.layout(graph) == GRID).all()


def test_matrices_are_drawn_entry_for_entry():
    cliques = sop.CliqueMatrix.from_sets([[0, 1, 2], [1, 2, 3], [3, 4]])
    graph = cliques.to_graph()
    axes = plot.clique_overview(graph, cliques)
    assert (axes[0].images[0].get_array().filled(0) == graph.adjacency.toarray()).all()
    assert (axes[1].images[0].get_array().filled(0) == cliques.matrix.toarray()).all()
    assert [bar.get_height() for bar in axes[2].patches] == [1, 2]
    assert plot.incidence(graph).images[0].get_array().sum(axis=0).tolist() == [2] * 6
    covariance = np.array([[2, -1, 0], [-1, 2, 0.5], [0, 0.5, 1]])
    assert (plot.covariance(csr_array(covariance)).images[0].get_array() == covariance).all()


def test_a_large_matrix_is_binned_without_losing_entries():
    graph = sop.datasets.lattice(300, 400)
    image = plot.adjacency(graph).images[0].get_array()
    assert image.size < 300_000
    assert image.sum() == 2 * graph.n_edges


def test_an_embedding_has_a_colour_for_each_class(ax):
    graph = sop.Graph.from_edges(list("abc"), list("bcd"))
    plot.embedding(GRID[:4], {"a": "_x", "b": "_x", "c": "y"}, graph=graph, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_x", "y", "no label"]
    dots = ax.collections[0]
    colours = dots.get_facecolors()[np.argsort(dots.get_offsets()[:, 1])]
    assert (colours[0] == colours[1]).all()
    assert len(np.unique(colours, axis=0)) == 3


def test_rare_classes_share_a_colour():
    legend = plot.embedding(GRID, np.arange(20)).get_legend()
    assert legend.get_texts()[18].get_text() == "other classes"


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89"), ("SVG", b"<"), ("pdf", b"%")])
def test_odd_names_and_degenerate_values_can_be_saved(tmp_path, suffix, start):
    names = [r"$\oops$", "a\nb\x00", "名前" * 40]
    model = sop.SumOverPaths(sop.Graph([[0, 1, 0], [1, 0, 0], [0, 0, 0]], names=names))
    axes = Figure().subplots(2, 3).ravel()
    plot.similarity(model, names[0], {names[0]: (0, 0), names[2]: (1, 1)}, zoom=True, ax=axes[0])
    plot.similarity(model, names[2], zoom=True, ax=axes[1])
    plot.arc_flow(model, ax=axes[2])
    plot.node_values(model.graph, [0, np.nan, -1], log=True, ax=axes[3])
    plot.embedding(GRID[:3], names, ax=axes[4])
    plot.covariance(np.zeros((2, 2)), ax=axes[5])
    plot.save(axes, tmp_path / f"a.{suffix}", dpi=40)
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m: plot.betweenness(m, GRID[:3]), "3 positions for 20 nodes"),
        (lambda m: plot.betweenness(m, {"0": (0, 0)}), "No node has a position"),
        (lambda m: plot.similarity(m, 99), "no node 99"),
        (lambda m: plot.node_values(m.graph, [1, 2]), "a number for each"),
        (lambda m: plot.embedding(GRID[:, :1]), "x and y"),
        (lambda m: plot.embedding(GRID, {0: "a"}), "pass graph="),
        (lambda m: plot.embedding(GRID, ["a"]), "1 labels for 20"),
        (lambda m: plot.covariance(GRID), "square"),
        (lambda m: plot.check_destination("a.doc"), "End it in .png"),
    ],
)
def test_bad_input_is_refused(model, draw, message):
    with pytest.raises(sop.InputError, match=message):
        draw(model)


def test_grouping_turns_interleaved_cliques_into_blocks():
    nodes = np.arange(12)
    graph = sop.Graph((nodes[:, None] % 3 == nodes % 3) - np.eye(12))
    axes = plot.clique_overview(graph, sop.clique_cover(graph), grouped=True)
    joined = ~np.ma.getmaskarray(axes[0].images[0].get_array())
    assert (joined | np.eye(12, dtype=bool) == (nodes[:, None] // 4 == nodes // 4)).all()


def test_a_graph_stands_for_its_default_model():
    assert plot.betweenness(sop.datasets.example()).get_title() == "Betweenness at theta 5"
