"""Writing a folder so that a reader finds the old content or the new, whenever a writer dies."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from sparsesop.errors import InputError
from sparsesop.store.manifest import (
    ARRAY_FILE,
    MANIFEST,
    checksum,
    is_saved,
    manifest_text,
    read_manifest,
)

DRAFT = re.compile(r"\..*\.[0-9a-f]{12}\.tmp")
_LITTER = (".DS_Store", "Thumbs.db", "lost+found")  # what file systems put in an empty folder
_REMEDY = "Nothing was overwritten; give a new or empty folder."


def save(
    path: str | os.PathLike[str],
    kind: str,
    arrays: Mapping[str, np.ndarray],
    facts: Mapping[str, Any],
    *,
    replace: bool = True,
) -> None:
    """Write numeric `arrays` and JSON-able `facts` to a folder, whole or not at all.

    The folder must be new, empty or saved earlier as this `kind`. Without `replace`, one that was
    saved earlier is left as it is, so that of several writers the first wins.

    >>> from sparsesop.store import read
    >>> save("squares", "table", {"values": np.arange(4) ** 2}, {"power": 2})
    >>> read("squares")
    Saved(kind='table', arrays={'values': array([0, 1, 4, 9])}, facts={'power': 2})
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))
    outdated = check_destination(path, kind)
    in_place = replace and target.exists()
    draft = (target if in_place else target.parent) / f".draft.{secrets.token_hex(6)}.tmp"
    try:
        draft.mkdir(parents=True)
        entries = {key: _write_array(draft, key, array) for key, array in arrays.items()}
        _write_file(draft / MANIFEST, [manifest_text(kind, entries, facts).encode()])
        if in_place:
            # Files are named by content, so the old manifest holds until the new one replaces it.
            files = [entry["file"] for entry in entries.values()]
            for file in [*files, MANIFEST]:
                os.replace(draft / file, target / file)
            for file in outdated.difference(files):
                with suppress(OSError):
                    (target / file).unlink()
        else:
            os.rename(draft, target)
    except OSError as error:
        if replace or not is_saved(target):
            raise InputError(
                f"{os.fspath(path)} could not be saved: {error.strerror or error}. "
                "Check that its disk is writable and has room."
            ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def check_destination(path: str | os.PathLike[str], kind: str | None = None) -> set[str]:
    """Refuse a path that holds anything but a saved `kind`; return the files of that one."""
    folder = Path(os.path.expanduser(path))
    try:
        require_vacant(folder, [ARRAY_FILE])
        return set()
    except InputError:
        if not is_saved(folder):  # asked last, since another writer may have just finished
            raise
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        raise InputError(f"Nothing was overwritten. {error}") from None
    if kind not in (None, manifest["kind"]):
        raise InputError(f"{folder} holds a saved {manifest['kind']!r}. {_REMEDY}")
    return {entry["file"] for entry in manifest["arrays"].values()}


def require_vacant(folder: Path, own: Iterable[re.Pattern[str]]) -> None:
    """Refuse a path unless it is free, or a folder of nothing but drafts and `own` names."""
    try:
        names = sorted(os.listdir(folder))
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{folder} cannot be a folder: {error.strerror}. {_REMEDY}") from None
    patterns = [DRAFT, *own]
    for name in names:
        if name not in _LITTER and not any(pattern.fullmatch(name) for pattern in patterns):
            raise InputError(f"{folder} holds other files, such as {name}. {_REMEDY}")


def _write_array(folder: Path, key: str, array: np.ndarray) -> dict[str, Any]:
    array = np.asarray(array)
    if array.dtype.hasobject or not ARRAY_FILE.fullmatch(f"{key}.00000000.npy"):
        raise InputError(f"{key!r} cannot be saved. Give arrays of numbers, with plain names.")
    if not array.flags.forc:
        array = array.copy()
    header = BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    data = array.ravel("K").view(np.uint8)
    digest = checksum([header.getvalue(), data])
    file = f"{key}.{digest}.npy"
    _write_file(folder / file, [header.getvalue(), data])
    return {"file": file, "bytes": header.tell() + len(data), "crc32": digest}


def _write_file(path: Path, parts: list[Any]) -> None:
    with open(path, "xb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())
