import numpy as np
import pytest
from numba import njit

from sparsesop.linalg.lanes import LANES, empty_block, like, load, maximum, prefetch, store


@njit
def _combine(source, other, out):
    largest = like(out, 0.0)
    for i in range(len(source)):
        prefetch(source, i + 100)
        value = like(out, load(source, i)) * 2 - load(other, i) / 4.0
        value += 1.0
        largest = maximum(largest, abs(value))
        store(out, i, value)
    store(out, len(source), largest)


@pytest.mark.parametrize("shape", [(9, LANES), (9,)])
def test_one_kernel_serves_blocks_and_single_vectors(shape):
    rng = np.random.default_rng(0)
    source, other = rng.normal(size=shape).astype(np.float32), rng.normal(size=shape)
    out = np.empty((10, *shape[1:]))
    _combine(source, other, out)
    expected = source.astype(float) * 2 - other / 4 + 1
    np.testing.assert_allclose(out[:-1], expected, atol=1e-14)
    np.testing.assert_allclose(out[-1], abs(expected).max(axis=0), atol=1e-14)

    other[3] = np.nan
    _combine(source, other, out)
    assert np.isnan(out[-1]).all()


def test_blocks_start_on_a_cache_line():
    assert all(empty_block(n, np.float32).ctypes.data % 64 == 0 for n in (1, 5, 1000))
