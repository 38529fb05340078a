import pytest

import sparsesop as sop


@pytest.fixture(scope="session")
def model():
    return sop.SumOverPaths(sop.datasets.social(300, mean_degree=5, directed=True))


@pytest.fixture(scope="session")
def chunk_files():
    """Give the names and bytes of a job's chunks."""
    return lambda folder: {path.name: path.read_bytes() for path in (folder / "chunks").iterdir()}


@pytest.fixture(scope="session")
def plain_run(model, chunk_files, tmp_path_factory):
    """The chunks of the top 5, in 16s, from one uninterrupted thread."""
    folder = tmp_path_factory.mktemp("plain")
    sop.jobs.write_neighbors(model, folder, 5, chunk_size=16, n_jobs=1)
    return chunk_files(folder)
