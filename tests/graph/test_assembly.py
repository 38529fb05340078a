"""Merging and direction, against a reference that uses a dictionary."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsesop as sop
from sparsesop.graph import assembly, numbering, radix, sorting, symmetry
from sparsesop.graph.edges import MAX_NODES

ROWS = st.lists(
    st.tuples(st.integers(0, 7), st.integers(0, 7), st.sampled_from([0.5, 1.0, 2.0, 7.0])),
    min_size=1,
    max_size=40,
)


def reference(rows, kind, directed):
    """Return the stored arcs and whether they are directed, or None where the rules ask."""
    merge = {"affinity": sum, "cost": min, "ignore": lambda values: 1.0}[kind]
    arcs = {(u, v): merge([r[2] for r in rows if r[:2] == (u, v)]) for u, v, _ in rows}
    if directed:
        return arcs, True
    if all(arcs.get((v, u)) == value for (u, v), value in arcs.items()):
        return arcs, False
    if directed is None and any(u != v and (v, u) in arcs for u, v in arcs):
        return None
    pairs = [*arcs, *((v, u) for u, v in arcs)]
    return {p: merge([arcs[arc] for arc in {p, p[::-1]} if arc in arcs]) for p in pairs}, False


@settings(max_examples=300)
@given(
    rows=ROWS,
    mirrored=st.booleans(),
    kind=st.sampled_from(["affinity", "cost", "ignore"]),
    directed=st.sampled_from([None, True, False]),
    run=st.sampled_from([3, 8, 1000]),
    many=st.sampled_from([0, 1000]),
)
def test_against_the_reference(rows, mirrored, kind, directed, run, many):
    rows = rows + [(v, u, w) for u, v, w in rows if mirrored and u != v]
    expected = reference(rows, kind, directed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assembly, "MANY_ARCS", many)
        patch.setattr(sorting, "RUN", run)
        patch.setattr(sorting, "_SAMPLES_PER_RUN", 2)
        if expected is None:
            with pytest.raises(sop.InputError, match="--directed"):
                sop.Graph.from_edges(*zip(*rows, strict=True), weights=kind)
            return
        graph = sop.Graph.from_edges(*zip(*rows, strict=True), weights=kind, directed=directed)
    stored = (graph.costs if kind == "cost" else graph.adjacency).tocoo()
    ends = zip(graph.names_at(stored.row), graph.names_at(stored.col), strict=True)
    assert list(zip(ends, stored.data, strict=True)) == sorted(expected[0].items())
    assert graph.directed == expected[1]
    assert graph.n_edges == sum(graph.directed or u <= v for u, v in expected[0])


@pytest.mark.parametrize(("directed", "many"), [(False, 0), (False, 10**6), (True, 0)])
@pytest.mark.parametrize("n_edges", [63, 64, 127, 128, 900])
def test_indices_widen_when_the_arcs_outgrow_them(monkeypatch, directed, many, n_edges):
    """int8 stands in for int32."""
    sources, targets = np.transpose(np.triu_indices(50, 1))[:n_edges].T
    arguments = sources, targets, 1.0 + np.arange(n_edges)
    expected = sop.Graph.from_edges(*arguments, directed=directed)
    monkeypatch.setattr(sorting, "NARROW_INDEX", np.int8)
    monkeypatch.setattr(sorting, "RUN", 16)
    monkeypatch.setattr(assembly, "MANY_ARCS", many)
    graph = sop.Graph.from_edges(*arguments, directed=directed)
    wide = len(expected.indices) > 127
    assert graph.indptr.dtype == graph.indices.dtype == (np.int64 if wide else np.int8)
    assert np.array_equal(graph.indptr, expected.indptr)
    assert (graph.adjacency != expected.adjacency).nnz == 0
    assert sop.Graph(graph).fingerprint() == graph.fingerprint()


def test_compiled_mirroring_gives_the_same_bits(monkeypatch):
    rng = np.random.default_rng(0)
    affinities, costs = rng.random((2, 40, 40))
    affinities[affinities < 0.9] = affinities[[0, 7, 39]] = affinities[:, [0, 7, 39]] = 0
    np.fill_diagonal(affinities[10:20, 10:20], 2)
    expected = sop.Graph(affinities, costs=costs, directed=False).fingerprint()
    monkeypatch.setattr(assembly, "MANY_ARCS", 0)
    monkeypatch.setattr(sorting, "RUN", 16)
    assert sop.Graph(affinities, costs=costs, directed=False).fingerprint() == expected


@pytest.mark.parametrize("n_nodes", [1, 2, 90, 5000, 3_000_000, MAX_NODES])
@pytest.mark.parametrize(("paired", "key"), [(True, assembly._pair_key), (False, assembly._pack)])
def test_compiled_sorting(n_nodes, paired, key):
    rng, bits = np.random.default_rng(0), (n_nodes - 1).bit_length()
    ends = ((n_nodes - 1) * rng.random((2, 20_000)) ** 4).round().astype(np.int32)
    keys, rows = radix.sorted_arcs(*ends, np.arange(20_000.0), bits, paired)
    order = key(*ends, bits).argsort(kind="stable")
    assert np.array_equal(rows, order)
    assert np.array_equal(radix.sorted_arcs(*ends, None, bits, paired)[0], keys)
    assert np.array_equal(keys, key(*ends, bits)[order])


@pytest.mark.parametrize("n_names", [2, 700, 20_000])
def test_compiled_numbering(monkeypatch, n_names):
    rng = np.random.default_rng(0)
    names = np.append([0, -(2**63)], rng.integers(-(2**63), 2**63, n_names - 2) >> 20 << 20)
    ends = rng.choice(names, (2, 5000))
    monkeypatch.setattr(numbering, "MANY_ENDS", 0)
    monkeypatch.setattr(sorting, "RUN", 64)
    found, positions = numbering.number_integers(list(ends))
    assert found == np.unique(ends).tolist()
    assert np.array_equal(np.asarray(found)[positions], ends)


@pytest.mark.parametrize("seed", range(4))
def test_sorted_arcs_are_taken_as_they_are_only_if_symmetric(monkeypatch, seed):
    rng, n_symmetric = np.random.default_rng(seed), 0
    for _ in range(100):
        n = rng.choice([3, 5, 20])
        upper = np.triu(rng.integers(0, rng.integers(2, 4), (n, n))) + np.eye(n, k=1)
        dense = upper + np.triu(upper, 1).T
        for _ in range(rng.integers(3)):  # swapping two entries keeps their number
            one, other = map(tuple, rng.integers(0, n, (2, 2)))
            dense[one], dense[other] = dense[other], dense[one]
        arcs = *np.nonzero(dense), dense[dense > 0]
        found = []
        for many in (0, 10**6):
            monkeypatch.setattr(assembly, "MANY_ARCS", many)
            graphs = sop.Graph.from_edges(*arcs, directed=False), sop.Graph(dense)
            found.append([(graph.fingerprint(), repr(graph)) for graph in graphs])
        assert found[0] == found[1]
        taken = symmetry.symmetric_rows(*arcs[:2], sorting.Arcs(None, arcs[2], None), n)
        assert (taken is not None) == (dense == dense.T).all()
        n_symmetric += taken is not None
    assert 20 < n_symmetric < 80


def test_keys_hold_the_last_of_the_most_nodes():
    ends = np.array([[0, MAX_NODES - 1], [MAX_NODES - 1, MAX_NODES - 2]], np.int32)
    bits = (MAX_NODES - 1).bit_length()
    keys = assembly._pair_key(*ends.T, bits)
    assert [divmod(key >> 1, 1 << bits) for key in keys.tolist()] == [*map(tuple, np.sort(ends))]


def test_more_names_than_the_limit(monkeypatch):
    monkeypatch.setattr(assembly, "MAX_NODES", 2)
    monkeypatch.setattr("sparsesop.graph.edges.MAX_NODES", 2)
    with pytest.raises(sop.BudgetError, match="3 nodes, and the limit is 2"):
        sop.Graph.from_edges(["a", "b"], ["b", "c"])


def test_keys_too_wide_to_carry_their_row():
    keys = np.random.default_rng(0).integers(0, 1 << 62, 1000)
    arcs = sorting.Arcs(keys.copy(), keys / 2, None)
    (piece,) = sorting.merged_pieces(sorting.sorted_runs([arcs], arcs.room(1000)))
    assert np.array_equal(piece.keys, np.sort(keys))
    assert np.array_equal(piece.affinities, piece.keys / 2)


def test_the_order_of_rows_changes_no_bit():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(0, 300, (300_000, 2)), rng.lognormal(0, 5, 300_000)])
    one, other = (sop.Graph.from_edges(*r.T, directed=False) for r in (rows, rng.permutation(rows)))
    assert one.fingerprint() == other.fingerprint()
    dense = np.zeros((300, 300))
    np.add.at(dense, tuple(rows[:, :2].astype(int).T), rows[:, 2])
    np.testing.assert_allclose(one.adjacency.toarray(), dense + dense.T - np.diag(dense.diagonal()))


@pytest.mark.parametrize(("back", "directed"), [(1 + 1e-13, False), (1 + 1e-11, True)])
def test_mirrored_to_twelve_figures(back, directed):
    assert sop.Graph([[0, 1], [back, 0]]).directed == directed


def test_what_was_merged_or_assumed_shows():
    shown = repr(sop.Graph.from_edges(["a", "a", "b"], ["b", "b", "c"], [1, 2, 0]))
    assert "merged 1 repeated edge (affinities add)" in shown
    assert "left out 1 edge of zero affinity" in shown
    assert "assumed undirected" in shown
