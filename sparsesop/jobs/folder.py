"""A job's folder: the plan in ``job/``, and a file for each finished chunk in ``chunks/``.

Shards need no lock. Each file appears by one rename, and any two writers of a chunk write the
same content.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sparsesop import store
from sparsesop.errors import InputError
from sparsesop.graph import NodeNames
from sparsesop.io import atomic_write
from sparsesop.jobs.chunks import arrays_in, is_sound
from sparsesop.jobs.plan import Plan
from sparsesop.progress import Progress, silent
from sparsesop.store.saving import require_vacant

PLAN, CHUNKS, MODEL = "job", "chunks", ".workers-model"
_MOST_RANGES = 20


def is_job(path: str | os.PathLike[str]) -> bool:
    """Say whether `path` is the folder of a job, be it finished or not."""
    return store.is_saved(Path(path).expanduser() / PLAN)


def check_destination(path: str | os.PathLike[str]) -> None:
    """Refuse a path that is neither free nor a job's folder."""
    try:
        require_vacant(Path(path).expanduser(), [])
    except InputError:
        if not is_job(path):  # asked last, since another shard may be starting the job
            raise


class JobFolder:
    """What a job has written so far. Iterating gives the results a chunk at a time.

    Attributes
    ----------
    facts : dict
        What the job pins: the graph's fingerprint, the model's settings and what was asked.
    names : sequence
        The names of all the graph's nodes.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        kind, arrays, facts = store.read(self.path / PLAN) if is_job(path) else (None, {}, {})
        if kind != "job":
            raise InputError(
                f"{self.path} {'holds no job' if self.path.exists() else 'does not exist'}. "
                "Give a folder that `sparsesop neighbors` or `sparsesop rows` wrote."
            )
        self.plan = Plan(facts["plan"], arrays.get("listed"))
        self.facts: dict[str, Any] = self.plan.facts
        self.names = NodeNames.from_arrays(arrays, facts["names"])

    @classmethod
    def claim(cls, path: str | os.PathLike[str], plan: Plan, names: NodeNames) -> "JobFolder":
        """Start the job in a free folder, or join it there; refuse any other folder."""
        check_destination(path)
        if not is_job(path):
            arrays, described = names.to_arrays()
            if plan.listed is not None:
                arrays["listed"] = plan.listed
            facts = {"plan": plan.facts, "names": described}
            store.save(Path(path, PLAN), "job", arrays, facts, replace=False)
        folder = cls(path)
        for key, value in plan.facts.items():
            # The solver that was picked for the first run holds for the rest.
            if (held := folder.facts.get(key)) != value and key != "chunk_solver":
                differs = f"{key} is {held!r} there and {value!r} here"
                if key in ("graph", "nodes"):
                    differs = f"it is for {'another graph' if key == 'graph' else 'other nodes'}"
                raise InputError(
                    f"{folder.path} holds another job: {differs}. Nothing was overwritten. "
                    "Repeat that job's command to resume it, or give a new folder."
                )
        return folder

    @property
    def nodes(self) -> Any:
        """The names of the nodes that the rows are about, in order."""
        return self.names if self.plan.listed is None else self.names.at(self.plan.listed)

    @property
    def n_chunks(self) -> int:
        """The number of chunks in the whole job."""
        return self.plan.n_chunks

    def file(self, index: int) -> Path:
        """Return the path of a chunk."""
        return self.path / CHUNKS / _file_name(index)

    def missing(self) -> list[int]:
        """Return the chunks that have no file."""
        try:  # one listing, since a shared file system pays for every look
            present = set(os.listdir(self.path / CHUNKS))
        except FileNotFoundError:
            present = set()
        except OSError as error:
            raise _unreadable(self.path / CHUNKS, error) from error
        return [index for index in range(self.n_chunks) if _file_name(index) not in present]

    def damaged(self, among: Iterable[int] | None = None, progress: Progress = silent) -> list[int]:
        """Read the chunks, or those `among`, and return any that fail their checksum."""
        chunks = range(self.n_chunks) if among is None else among
        present, found = sorted(set(chunks).difference(self.missing())), []
        for done, index in enumerate(present, 1):
            if self._sound_bytes(index) is None:
                found.append(index)
            progress("Checking chunks", done, len(present))
        return found

    def require_complete(self) -> None:
        """Refuse a job that has not finished."""
        if missing := self.missing():
            raise InputError(
                f"{self.path} is incomplete. Of its {self.n_chunks} chunks, these are missing: "
                f"{ranges(missing)}. Run the job's command again, with every shard."
            )

    def require_sound(self) -> None:
        """Refuse a job that has a damaged chunk."""
        if damaged := self.damaged():
            raise InputError(
                f"{self.path} has damaged chunks: {ranges(damaged)}. "
                "Run the job's command again, which redoes them."
            )

    def __iter__(self) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """Yield each chunk's nodes, by position, and its arrays."""
        self.require_complete()
        for index in range(self.n_chunks):
            while (data := self._sound_bytes(index)) is None:
                self.require_sound()
            yield self.plan.positions(self.plan.rows(index)), arrays_in(data)

    def write(self, index: int, data: bytes) -> None:
        """Store a chunk, whole or not at all."""
        try:
            self.file(index).parent.mkdir(exist_ok=True)
            with atomic_write(self.file(index)) as file:
                file.write(data)
        except (OSError, InputError) as error:
            cause = getattr(error.__cause__ or error, "strerror", error)
            raise InputError(
                f"{self.file(index)} could not be written: {cause}. Finished chunks are kept: "
                "make room, then run the same command again."
            ) from error

    def _sound_bytes(self, index: int) -> bytes | None:
        try:
            data = self.file(index).read_bytes()
        except OSError as error:
            raise _unreadable(self.file(index), error) from error
        return data if is_sound(self.plan, index, data) else None


def _file_name(index: int) -> str:
    return f"{index:06d}.npz"


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path} could not be read: {error.strerror}. Repair it, or delete it and rerun the job."
    )


def ranges(indices: list[int]) -> str:
    """Return rising numbers in short.

    >>> ranges([0, 1, 2, 5, 7, 8])
    '0-2, 5, 7-8'
    """
    runs = [[i for _, i in run] for _, run in groupby(enumerate(indices), lambda p: p[1] - p[0])]
    shown = [f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in runs[:_MOST_RANGES]]
    more = sum(map(len, runs[_MOST_RANGES:]))
    return ", ".join(shown) + (f" and {more:,} more" if more else "")
