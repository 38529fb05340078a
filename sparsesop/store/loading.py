"""Opening a saved folder: its arrays are checked, and mapped rather than copied."""

import mmap
import os
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsesop.errors import InputError
from sparsesop.store.manifest import checksum, damaged, read_manifest

_CLASSES = {"model": "SumOverPaths", "cliques": "CliqueMatrix", "covariance": "CliqueCovariance"}
_BLOCK = 1 << 18  # bytes; a block stays in the cache between being read and being summed
_READERS = 8


class Saved(NamedTuple):
    """What a folder holds."""

    kind: str
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]


def load(path: str | os.PathLike[str], *, verify: bool = True) -> Any:
    """Open a saved `SumOverPaths`, `CliqueMatrix` or `CliqueCovariance`.

    Arrays are memory-mapped, so processes that load one folder share one copy of it.

    Parameters
    ----------
    path : path
        A folder that ``save`` or ``sparsesop prepare`` wrote.
    verify : bool
        Whether to read every file once and compare it with its checksum. If not, only sizes are
        compared, and a damaged array can give wrong answers or end the process.
    """
    kind, arrays, facts = read(path, verify=verify)
    if kind not in _CLASSES:
        raise InputError(
            f"{os.fspath(path)} holds a {kind!r}, and load opens only these: {', '.join(_CLASSES)}."
        )
    return getattr(import_module("sparsesop"), _CLASSES[kind]).from_arrays(arrays, facts)


def read(path: str | os.PathLike[str], *, verify: bool = True) -> Saved:
    """Return a saved folder's arrays and facts. Writing to an array never reaches its file."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A {type(path).__name__} cannot be loaded. Give the path of a folder.")
    folder = Path(os.path.expanduser(path))
    manifest = read_manifest(folder)
    entries = manifest["arrays"]
    try:
        with ThreadPoolExecutor(min(_READERS, os.cpu_count() or 1)) as pool:
            mapped = pool.map(lambda entry: _map(folder, entry, verify), entries.values())
            arrays = dict(zip(entries, mapped, strict=True))
    except InputError:
        if read_manifest(folder) == manifest:
            raise
        return read(path, verify=verify)  # it was saved anew meanwhile
    return Saved(manifest["kind"], arrays, manifest["facts"])


def _map(folder: Path, entry: dict[str, Any], verify: bool) -> np.ndarray:
    name = entry["file"]
    try:
        with open(folder / name, "rb") as file:
            if (size := os.fstat(file.fileno()).st_size) != entry["bytes"]:
                raise damaged(folder, f"{name} has {size:,} bytes instead of {entry['bytes']:,}")
            # Read, not mapped, so that only pages which queries touch count as resident.
            if verify and checksum(iter(lambda: file.read(_BLOCK), b"")) != entry["crc32"]:
                raise damaged(folder, f"{name} does not match its checksum")
            file.seek(0)
            # Copy-on-write, not read-only: Numba compiles a kernel anew for read-only arrays.
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            np.lib.format.read_magic(file)
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
            flat = np.frombuffer(pages, dtype, prod(shape), file.tell())
    except FileNotFoundError:
        raise damaged(folder, f"{name} is missing") from None
    except OSError as error:
        raise InputError(f"{folder / name} could not be read: {error.strerror}.") from error
    except InputError:
        raise
    except ValueError:
        raise damaged(folder, f"{name} is not an array of numbers") from None
    native = flat.astype(dtype.newbyteorder("="), copy=False)
    return native.reshape(shape, order="F" if by_columns else "C")
