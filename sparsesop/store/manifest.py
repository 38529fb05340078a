"""The manifest, which says what a saved folder holds and vouches for every byte of it."""

import json
import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sparsesop.errors import InputError

MANIFEST = "manifest.json"
FORMAT = "sparsesop"
VERSION = 1
ARRAY_FILE = re.compile(r"\w[\w.-]*\.[0-9a-f]{8}\.npy", re.ASCII)
_LONGEST = 1 << 26  # bytes; a longer file is somebody else's


def is_saved(path: str | os.PathLike[str]) -> bool:
    """Say whether `path` is a folder with a manifest, be it sound or not."""
    return os.path.isfile(os.path.join(path, MANIFEST))


def checksum(parts: Iterable[Any]) -> str:
    """Return the CRC-32 of some buffers laid end to end, in hexadecimal."""
    crc = 0
    for part in parts:
        crc = zlib.crc32(part, crc)
    return f"{crc:08x}"


def damaged(folder: Path, cause: str) -> InputError:
    """Return the error for a folder that is not as it was saved."""
    return InputError(f"{folder} is damaged: {cause}. Copy it afresh, or delete it and save again.")


def manifest_text(kind: str, arrays: dict[str, dict[str, Any]], facts: Any) -> str:
    """Return the manifest for arrays that are described by their file, size and checksum."""
    content = {"format": FORMAT, "version": VERSION, "kind": kind, "facts": facts, "arrays": arrays}
    content = json.loads(json.dumps(content))  # as a reader will see it
    return json.dumps(content | {"checksum": _checksum_of(content)}, indent=1) + "\n"


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return a folder's manifest, if it is sound and of a version that can be read."""
    if not is_saved(folder):
        state = f"has no {MANIFEST}" if folder.is_dir() else "is a file"
        raise InputError(
            f"{folder} {state if folder.exists() else 'does not exist'}. "
            "Give a folder that `save` or `sparsesop prepare` wrote."
        )
    try:
        with open(folder / MANIFEST, "rb") as file:
            content = json.loads(file.read(_LONGEST))
    except OSError as error:
        raise InputError(f"{folder / MANIFEST} could not be read: {error.strerror}.") from error
    except (ValueError, RecursionError):
        raise damaged(folder, f"{MANIFEST} is not JSON") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(
            f"{folder} was not saved by sparsesop, or is damaged: its {MANIFEST} is of another "
            "format. Give a folder that `save` or `sparsesop prepare` wrote."
        )
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(
            f"{folder} is of format version {version}, which is newer than this sparsesop's "
            f"({VERSION}). Upgrade sparsesop, or save it again with this one."
        )
    if content.pop("checksum", None) != _checksum_of(content):
        raise damaged(folder, f"{MANIFEST} does not match its checksum")
    if not all(ARRAY_FILE.fullmatch(entry["file"]) for entry in content["arrays"].values()):
        raise damaged(folder, f"{MANIFEST} names a file that is not one of its arrays")
    return content


def _checksum_of(content: dict[str, Any]) -> str:
    return checksum([json.dumps(content, sort_keys=True).encode()])
