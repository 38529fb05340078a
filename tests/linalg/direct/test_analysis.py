import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import splu

from sparsesop.linalg.direct import analyse, factorise, predict
from sparsesop.linalg.direct.adjacency import symmetrised
from sparsesop.linalg.direct.minimum_degree import Limits
from sparsesop.linalg.direct.minor import minor_exceeds
from sparsesop.linalg.direct.tree import elimination_tree
from tests.linalg.direct.gallery import (
    from_arcs,
    islands,
    mesh,
    path,
    scattered,
    social,
    star,
    tree,
    walk_on,
)


def memberships(n, groups, each, seed=0):
    """Many small nodes, each tied to a few of some large ones."""
    members = np.repeat(np.arange(groups, n), each)
    return from_arcs(n, members, np.random.default_rng(seed).integers(groups, size=len(members)))


LARGER = {
    "lattice": mesh(90, 90),
    "cube": mesh(15, 15, 15),
    "social": social(2000, 8),
    "islands": islands(mesh(4, 5), 300),
    "shortcuts": mesh(90, 90) + scattered(8100, 60),
    "lattice with a hub": mesh(70, 70) + star(4900),
    "memberships": memberships(6000, 40, 2),
    "lattice with groups": mesh(70, 70) + memberships(4900, 20, 1),
}


@given(st.integers(1, 60), st.floats(0, 4), st.integers(0, 999))
def test_the_tree_and_counts_match_dense_elimination(n, degree, seed):
    pattern = scattered(n, int(n * degree), seed)
    order = np.random.default_rng(seed).permutation(n).astype(np.int32)
    found = elimination_tree(symmetrised(pattern), order)

    def filled(order):
        dense = (pattern + pattern.T).toarray()[np.ix_(order, order)] != 0
        for k in range(n):
            dense[k + 1 :, k + 1 :] |= np.outer(dense[k, k + 1 :], dense[k, k + 1 :])
        return np.triu(dense, 1)

    factor = filled(found.order)
    assert factor.sum() == filled(order).sum()
    assert_array_equal(found.counts, factor.sum(axis=1) + 1)
    assert_array_equal(found.parent, np.where(factor.any(axis=1), factor.argmax(axis=1), n))


@given(st.integers(2, 12), st.integers(1, 3), st.integers(0, 4000), st.integers(0, 999))
def test_sleeping_variables_are_ordered_once_each(groups, each, arcs, seed):
    pattern = memberships(1500, groups, each, seed) + scattered(1500, arcs, seed)
    assert_array_equal(np.sort(analyse(pattern, symmetric=True).layout.rank), np.arange(1500))


@pytest.mark.parametrize("pattern", [path(3000), star(3000), tree(3000)])
def test_trees_do_not_fill_with_or_without_loops(pattern):
    for loops in (0, 1):
        looped = sparse.csr_array(pattern + pattern.T + loops * sparse.eye_array(3000))
        assert analyse(looped, symmetric=True).entries == 2 * 3000 - 1
        assert predict(looped, symmetric=True).entries == 2 * 3000


@pytest.mark.parametrize("name", LARGER)
def test_the_order_is_about_as_good_as_multiple_minimum_degree(name):
    matrix = walk_on(LARGER[name], symmetric=True)
    peer = splu(
        (sparse.eye_array(matrix.n) - matrix.walk).tocsc(),
        permc_spec="MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
        options={"SymmetricMode": True},
    )
    assert analyse(matrix.walk, symmetric=True).entries < 1.25 * peer.L.nnz


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("name", LARGER)
def test_limits_refuse_only_what_passes_them(name, symmetric):
    def within(**limits):
        return analyse(LARGER[name], symmetric=symmetric, **limits)

    free = within()
    assert within(max_entries=free.entries, max_flops=free.flops).entries == free.entries
    assert within(max_entries=free.entries - 1) is None
    assert within(max_flops=free.flops - 1) is None
    assert within(max_entries=0) is None


def test_a_small_minor_rules_out_a_social_graph_but_not_a_mesh():
    limits = Limits(entries=1e6)
    assert minor_exceeds(symmetrised(social(40_000)), limits)
    assert not minor_exceeds(symmetrised(mesh(200, 200) + scattered(40_000, 100)), limits)


@pytest.mark.parametrize("name", ["lattice", "cube", "social", "islands", "lattice with a hub"])
def test_the_prediction_is_of_the_right_size(name):
    rough, exact = (step(LARGER[name], symmetric=False) for step in (predict, analyse))
    assert 1 / 4 < rough.entries / exact.entries < 4
    assert 1 / 10 < rough.flops / exact.flops < 10


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("name", ["lattice", "memberships"])
def test_the_stated_memory_covers_the_factor(name, symmetric):
    matrix = walk_on(LARGER[name], symmetric=symmetric)
    analysis = analyse(matrix.walk, symmetric=symmetric)
    held = factorise(matrix, analysis).nbytes
    assert 0.8 < held / (8 * analysis.entries + 4 * analysis.listed_rows + 41 * analysis.n) < 1.01
    assert 0.3 < held / analysis.peak_bytes < 1
