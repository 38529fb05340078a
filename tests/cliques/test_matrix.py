import pickle

import numpy as np
import pytest
from hypothesis import given

import sparsesop as sop
from sparsesop.cliques import CliqueMatrix
from tests.cliques.shapes import assert_exact, graphs, random_graph


def test_sets_keep_their_names_and_order():
    cliques = CliqueMatrix.from_sets([["c", "a", "a"], {"b", "c", "d"}, []], names=list("dcbae"))
    assert list(cliques) == [["c", "a"], ["d", "c", "b"], []]
    assert cliques[-2] == ["d", "c", "b"]
    assert cliques[:1] == [["c", "a"]]
    assert (cliques.memberships("c"), cliques.memberships("e")) == ([0, 1], [])
    assert cliques.size_histogram() == {0: 1, 2: 1, 3: 1}
    assert (cliques.n_nodes, len(cliques), cliques.nnz) == (5, 3, 5)


@given(graphs(12))
def test_the_incidence_matrix_describes_its_graph(adjacency):
    loops = np.diag(np.arange(len(adjacency)) % 2)
    cliques = CliqueMatrix.from_incidence(adjacency + loops)
    assert_exact(cliques, adjacency)
    assert cliques.is_exact(adjacency)
    assert len(cliques) == adjacency.sum() // 2 + (adjacency.sum(0) == 0).sum()
    np.testing.assert_array_equal(cliques.to_graph().adjacency.toarray(), adjacency)


@given(graphs(12))
def test_differences_match_the_dense_product(adjacency):
    Z = random_graph(len(adjacency), 0.3, 1)[:, :4]
    cliques, shared = CliqueMatrix(Z), Z @ Z.T > 0
    missed = np.argwhere(np.triu(adjacency > shared, 1)).tolist()
    false = np.argwhere(np.triu(adjacency < shared, 1)).tolist()
    np.testing.assert_array_equal(cliques.adjacency().toarray(), shared)
    assert sorted(map(list, cliques.missed_edges(adjacency))) == missed
    assert sorted(map(list, cliques.covered_non_edges(adjacency))) == false
    assert cliques.is_exact(adjacency) == (not missed and not false and Z.any(axis=1).all())


def test_nodes_are_matched_by_name():
    graph = sop.Graph.from_edges(["x", "y"], ["y", "z"])
    assert CliqueMatrix.from_sets([["z", "y"]], names=["z", "y"]).missed_edges(graph) == [
        ("x", "y")
    ]
    with pytest.raises(sop.UnknownNodeError, match="'w'"):
        CliqueMatrix.from_sets([["w", "x"]]).missed_edges(graph)


def test_saving_and_pickling_keep_everything(tmp_path):
    cliques = CliqueMatrix.from_sets([["a", "b"], ["b", "é"]])
    cliques.lower_bound, cliques.converged, cliques.link = 2, True, {"beta": 3.0}
    cliques.probabilities = 0.75 * cliques.probabilities
    cliques.save(tmp_path / "saved")
    for copy in (sop.load(tmp_path / "saved"), pickle.loads(pickle.dumps(cliques))):
        assert (list(copy), repr(copy), copy.link) == (list(cliques), repr(cliques), {"beta": 3.0})
        assert copy.probabilities.data.tolist() == [0.75] * 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CliqueMatrix([[2, 0]]), "only 0 and 1"),
        (lambda: CliqueMatrix([["a", "b"], ["c"]]), "from_sets"),
        (lambda: CliqueMatrix([[1], [1]], names=["a"]), "2 rows but there are 1 name"),
        (lambda: CliqueMatrix.from_sets(["ab", "cd"]), "list of names"),
        (lambda: CliqueMatrix.from_incidence([[0, 1], [0, 0]]), "to_undirected"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(sop.InputError, match=message):
        make()
