"""Public files, with their quirks, give their true counts."""

from collections import Counter

import numpy as np
import pytest

import sparsesop as sop

A, C, U = "affinities", "costs", "unweighted"
# Path, nodes, edges (loops included), directed, weights.
GRAPHS = [
    ("papers/mytexas_cocite.mat", 334, 16_494, False, A),
    ("papers/mycornell_cocite.mat", 346, 13_416, False, A),
    ("papers/mywisconsin_cocite.mat", 348, 16_625, False, A),
    ("papers/myimdb.mat", 1169, 20_317, False, A),
    ("papers/imdb_all.rn.gz", 1377, 46_124, False, A),
    ("papers/polbooks.gml", 105, 441, False, U),
    ("papers/brock200_2.clq", 200, 9876, False, U),
    ("papers/brock200_2.clq.b", 200, 9876, False, U),
    ("cliques/brock200_4.clq", 200, 13_089, False, U),
    ("cliques/keller4.clq", 171, 9435, False, U),
    ("cliques/p_hat300-1.clq", 300, 10_933, False, U),
    ("cliques/C125.9.clq", 125, 6963, False, U),
    ("cliques/MANN_a9.clq", 45, 918, False, U),
    ("cliques/keller4.clq.b", 171, 9435, False, U),
    ("cliques/c-fat500-5.clq.b", 500, 23_191, False, U),
    ("cliques/johnson8-4-4.clq.b", 70, 1855, False, U),
    ("cliques/p_hat700-1.clq.b", 700, 60_999, False, U),
    ("labelled/cora.cites", 2708, 5429, True, U),
    ("labelled/citeseer.cites", 3327, 4732, True, U),
    ("labelled/pubmed.edges.gz", 19_717, 44_324, False, U),
    ("labelled/news_2cl_1.mat", 400, 33_854, False, A),
    ("labelled/polblogs.gml.gz", 1490, 19_025, True, U),
    ("labelled/email-Eu-core.txt", 1005, 25_571, True, U),
    ("labelled/musae_facebook_edges.csv.gz", 22_470, 170_823 + 179, False, U),
    ("labelled/lastfm_asia_edges.csv.gz", 7624, 27_806, False, U),
    ("roads/ChicagoRegional_net.tntp.gz", 12_979, 39_018, True, C),
    ("roads/Sydney_net.tntp.gz", 33_113, 75_379, True, C),
    ("roads/Anaheim_net.tntp", 416, 914, True, C),
    ("roads/SiouxFalls_net.tntp", 24, 38, False, C),
    ("roads/rome99.gr", 3353, 8859, True, C),
    ("roads/bremen_time.gr.gz", 40_461, 85_277, True, C),
    ("roads/openflights_routes.dat.gz", 3425, 37_595, True, U),
    ("roads/4932.protein.physical.links.v12.0.txt.gz", 5925, 176_303, False, A),
    ("roads/krogan2006_core.txt", 2708, 7123, False, A),
    ("large/com-dblp.csv.gz", 317_080, 1_049_866, False, U),
    ("large/soc-Slashdot0902.txt.gz", 82_168, 948_464, True, U),
    ("large/p2p-Gnutella31.txt.gz", 62_586, 147_892, True, U),
    ("large/wiki-Vote.txt.gz", 7115, 103_689, True, U),
    ("large/soc-Epinions1.txt.gz", 75_879, 405_740, False, U),
    ("large/email-Enron.txt.gz", 36_692, 183_831, False, U),
    ("large/ca-CondMat.txt.gz", 23_133, 93_439, False, U),
    ("large/astro-ph.graph.gz", 16_706, 121_251, False, U),
    ("large/tech-RL-caida.edges.gz", 190_914, 607_610, False, U),
    ("large/facebook_combined.txt.gz", 4039, 88_234, False, U),
    ("formats/CA-GrQc.txt.gz", 5242, 14_484 + 12, False, U),
    ("formats/out.moreno_lesmis", 77, 254, False, A),
    ("formats/out.opsahl-usairport.gz", 1574, 28_236, True, A),
    ("formats/foodweb-baydry.konect", 128, 2137, True, A),
    ("formats/maayan-faa.edges", 1226, 2615, True, U),
    ("formats/soc-dolphins.mtx", 62, 159, False, U),
    ("formats/USAir97.mtx", 332, 2126, False, A),
    ("formats/GD01_b.mtx", 18, 37, True, U),
    ("formats/ca-netscience.mtx", 379, 914, False, U),
    ("formats/soc-wiki-Vote.mtx", 889, 2914, False, U),
    ("formats/lesmis.gml", 77, 254, False, A),
    ("formats/celegansneural.gml", 297, 2345, True, A),
    ("formats/got-network.graphml", 107, 352, False, A),
    ("formats/openflights_usa.graphml.gz", 546, 2781, False, U),
    ("formats/USAir97.net", 332, 2126, False, A),
    ("formats/ERDOS971.NET", 472, 1314, False, U),
    ("formats/PHD.NET", 1882, 1740, True, U),
    ("formats/karate.graph", 34, 78, False, U),
    ("formats/lesmis.graph", 77, 254, False, A),
    ("formats/hep-th.graph", 8361, 15_751, False, U),
    ("formats/anna.col", 138, 493, False, U),
    ("formats/asoiaf-book1-edges.csv", 187, 684, False, A),
    ("formats/political-books-edges.csv", 105, 441, False, U),
    ("formats/string.tsv", 19, 18, False, A),
]
# Only what these files cannot supply.
OPTIONS = {
    "labelled/email-Eu-core.txt": {"directed": True},
    "roads/openflights_routes.dat.gz": {"directed": True, "columns": (2, 4)},
}


@pytest.mark.parametrize(("path", "n_nodes", "n_edges", "directed", "weights"), GRAPHS)
def test_true_counts(data, path, n_nodes, n_edges, directed, weights):
    graph = sop.read_graph(data / path, **OPTIONS.get(path, {}))
    found = graph.n_nodes, graph.n_edges, graph.directed, graph.weights
    assert found == (n_nodes, n_edges, directed, weights)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("formats/Hamrle1.mtx", r"line \d+: .* negative"),
        ("labelled/email-Eu-core.txt", "--directed"),
        ("roads/openflights_routes.dat.gz", "--columns"),
        ("large/actor.dat.gz", "read_sets"),
        ("roads/CYC2008_complexes.txt", "read_sets"),
        ("large/com-dblp.top5000.cmty.txt.gz", "read_sets"),
        ("large/facebook.tar.gz", "Name one"),
        ("expression/Spellman.csv.gz", "--columns"),
    ],
)
def test_refusals(data, path, message):
    with pytest.raises(sop.InputError, match=message):
        sop.read_graph(data / path)


@pytest.mark.parametrize(
    ("path", "lowest", "highest"),
    [
        ("papers/mytexas_cocite.mat", 1, 51),
        ("roads/4932.protein.physical.links.v12.0.txt.gz", 150, 999),
        ("formats/asoiaf-book1-edges.csv", 3, 291),
        ("formats/string.tsv", 155, 900),
        ("formats/got-network.graphml", 4, 96),
        ("formats/USAir97.net", 0.0009, 0.5326),
        ("formats/out.opsahl-usairport.gz", 1, 1_489_618),
    ],
)
def test_range_of_weights(data, path, lowest, highest):
    values = sop.read_graph(data / path).arc_affinities
    assert (values.min(), values.max()) == (lowest, highest)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("papers/brock200_2.clq", "papers/brock200_2.clq.b"),
        ("cliques/keller4.clq", "cliques/keller4.clq.b"),
        ("formats/USAir97.mtx", "formats/USAir97.net"),
        ("formats/lesmis.gml", "formats/lesmis.graph"),
    ],
)
def test_one_graph_in_two_formats(data, one, other):
    assert (sop.read_graph(data / one).adjacency != sop.read_graph(data / other).adjacency).nnz == 0


def test_road_costs_by_another_column(data):
    columns = ("init_node", "term_node", "free_flow_time")
    graph = sop.read_graph(data / "roads/ChicagoRegional_net.tntp.gz", columns=columns)
    assert np.count_nonzero(graph.arc_costs == 0) == 3650


def test_citations_run_from_the_citing_paper(data):
    graph = sop.read_graph(data / "labelled/cora.cites")
    assert np.diff(graph.indptr).max() == 5
    assert np.bincount(graph.indices).argmax() == graph.index(35)


@pytest.mark.parametrize(
    ("path", "n_nodes", "n_classes"),
    [
        ("papers/imdb_all.csv", 1441, 2),
        ("papers/mytexas_cocite.mat", 334, 6),
        ("labelled/cora.labels.csv", 2708, 7),
        ("labelled/citeseer.labels.csv", 3312, 6),
        ("labelled/polblogs.gml.gz", 1490, 2),
        ("labelled/email-Eu-core-department-labels.txt", 1005, 42),
        ("labelled/musae_facebook_target.csv.gz", 22_470, 4),
        ("labelled/lastfm_asia_target.csv", 7624, 18),
    ],
)
def test_labels(data, path, n_nodes, n_classes):
    labels = sop.read_labels(data / path)
    assert (len(labels), len(set(labels.values()))) == (n_nodes, n_classes)


def test_labels_are_keyed_by_the_graphs_names(data):
    path = data / "papers/polbooks.gml"
    labels = sop.read_labels(path)
    assert list(labels) == sop.read_graph(path).names
    assert Counter(labels.values()) == {"l": 43, "n": 13, "c": 49}
    graph = sop.read_graph(data / "labelled/citeseer.cites")
    labels = sop.read_labels(data / "labelled/citeseer.labels.csv", graph)
    assert sum(name not in labels for name in graph.names) == 15


@pytest.mark.parametrize(
    ("path", "n_sets", "n_nodes", "largest"),
    [
        ("labelled/pubmed.classes.txt", 3, 19_717, 7875),
        ("roads/CYC2008_complexes.txt", 408, 1627, 81),
        ("large/com-dblp.top5000.cmty.txt.gz", 5000, 93_432, 7556),
        ("large/facebook.tar.gz", 193, 2884, 308),
        ("large/actor.dat.gz", 127_823, 383_640, 294),
    ],
)
def test_sets(data, path, n_sets, n_nodes, largest):
    sets = sop.read_sets(data / path)
    assert (len(sets), len(set().union(*sets)), max(map(len, sets))) == (n_sets, n_nodes, largest)
