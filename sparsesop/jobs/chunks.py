"""A chunk as bytes: a plain ``.npz`` archive, sealed by a digest in its comment.

The digest covers the job's identity and the chunk's index too, so a chunk that was copied from
another job or renamed counts as damaged.
"""

import hashlib
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np

from sparsesop.jobs.plan import Plan

_SEAL = 64  # characters of a SHA-256 digest


def compute_chunk(plan: Plan, model: Any, index: int) -> bytes:
    """Compute a chunk, and return what its file holds."""
    buffer = BytesIO()
    arrays: dict[str, Any] = plan.compute(model, plan.rows(index))
    np.savez(buffer, **arrays)
    with ZipFile(buffer, "a") as archive:
        archive.comment = bytes(_SEAL)
    with buffer.getbuffer() as view:
        view[-_SEAL:] = _seal(plan, index, view)
    return buffer.getvalue()


def is_sound(plan: Plan, index: int, data: bytes) -> bool:
    """Say whether `data` is this chunk of this job, unchanged."""
    return data[-_SEAL:] == _seal(plan, index, memoryview(data))


def arrays_in(data: bytes) -> dict[str, np.ndarray]:
    """Return the arrays of a sound chunk."""
    with np.load(BytesIO(data), allow_pickle=False) as archive:
        return dict(archive)


def _seal(plan: Plan, index: int, data: memoryview) -> bytes:
    digest = hashlib.sha256(f"{plan.identity} {index} ".encode())
    digest.update(data[:-_SEAL])
    return digest.hexdigest().encode()
