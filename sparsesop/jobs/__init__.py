"""Long jobs over many nodes, which can be killed, rerun and split across machines."""

from sparsesop.jobs.folder import JobFolder, is_job
from sparsesop.jobs.results import export, read_neighbors, read_rows
from sparsesop.jobs.running import Outcome, write_neighbors, write_rows

__all__ = [
    "JobFolder",
    "Outcome",
    "export",
    "is_job",
    "read_neighbors",
    "read_rows",
    "write_neighbors",
    "write_rows",
]
