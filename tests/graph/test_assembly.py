"""Merging and direction, against a reference that uses a dictionary."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparsesop as sop
from sparsesop.graph import sorting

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
)
def test_against_the_reference(rows, mirrored, kind, directed, run):
    rows = rows + [(v, u, w) for u, v, w in rows if mirrored and u != v]
    expected = reference(rows, kind, directed)
    with pytest.MonkeyPatch.context() as patch:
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
