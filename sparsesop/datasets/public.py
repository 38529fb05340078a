"""Public data sets by name: from the data folder, else the cache, else downloaded."""

import gzip
import hashlib
import logging
import os
import tomllib
import zlib
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from sparsesop import io
from sparsesop.datasets.bundle import bundled
from sparsesop.errors import InputError
from sparsesop.graph import Graph
from sparsesop.optional import require

DATA_VARIABLE = "SPARSESOP_DATA"
CACHE_VARIABLE = "SPARSESOP_CACHE"
_TIMEOUT = 30  # seconds of silence from a server


class PublicFile(NamedTuple):
    """A file's place within the data folder, its address, and the SHA-256 of what is there."""

    path: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Dataset:
    """An entry of the catalogue. `files` is keyed by part, such as ``"graph"`` or ``"labels"``."""

    about: str
    credit: str
    licence: str
    source: str
    files: dict[str, PublicFile] = field(repr=False)
    options: dict[str, Any] = field(default_factory=dict, repr=False)  # for read_graph


def catalogue() -> dict[str, Dataset]:
    """Return the public data sets by name.

    >>> catalogue()["karate"].credit
    'Zachary 1977'
    """
    entries = {}
    for name, entry in tomllib.loads(bundled("catalogue.toml").read_text("utf-8")).items():
        files = {part: PublicFile(**file) for part, file in entry.pop("files").items()}
        if entry.pop("labelled_in_graph", False):
            files["labels"] = files["graph"]
        entries[name] = Dataset(files=files, **entry)
    return entries


def load(name: str, **options: Any) -> Graph:
    """Return a graph of the catalogue. `options` are those of `read_graph`."""
    return io.read_graph(fetch(name), **_entry(name).options | options)


def load_labels(name: str) -> dict[Any, Any]:
    """Return a data set's labels, keyed by the names in its graph."""
    return io.read_labels(fetch(name, "labels"), load(name))


def load_sets(name: str) -> list[list[Any]]:
    """Return a data set's communities, complexes or casts, as lists of names."""
    return io.read_sets(fetch(name, "sets"), load(name) if "graph" in _entry(name).files else None)


def fetch(name: str, part: str = "graph") -> Path:
    """Return the path of one of a data set's files, whose checksum has been verified.

    It is looked for in the folder that ``SPARSESOP_DATA`` names, where it may be gzipped. If it is
    not there, it is downloaded once into ``SPARSESOP_CACHE``, or else the user's cache.
    """
    files = _entry(name).files
    if part not in files:
        raise InputError(
            f"The data set {name!r} has no {part}, only {' and '.join(files)}. "
            "Use load, load_labels, load_sets or fetch(name, part) accordingly."
        )
    return _in_data_folder(files[part]) or _downloaded(files[part])


def _entry(name: str) -> Dataset:
    entries, key = catalogue(), str(name).lower()
    if key not in entries:
        close = get_close_matches(key, entries) or [known for known in entries if known in key]
        advice = f"Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise InputError(
            f"No data set is named {name!r}. {advice or f'The names are {sorted(entries)}.'}"
        )
    return entries[key]


def _in_data_folder(file: PublicFile) -> Path | None:
    if not (folder := os.environ.get(DATA_VARIABLE)):
        return None
    openers: dict[str, Any] = {"": open, ".gz": gzip.open}
    for suffix, opener in openers.items():
        if (path := Path(os.path.expanduser(folder), file.path + suffix)).is_file():
            try:
                with opener(path, "rb") as stream:
                    if hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256:
                        return path
                problem = "its checksum differs from the catalogue's"
            except (OSError, EOFError, zlib.error) as error:
                problem = str(error)
            raise InputError(
                f"{path} cannot be used: {problem}. Remove it to have it downloaded, or read it "
                "as it is with read_graph."
            )
    return None


def _downloaded(file: PublicFile) -> Path:
    pooch = require("pooch", extra="data", purpose=f"Downloading {file.path}")
    cache = os.environ.get(CACHE_VARIABLE) or pooch.os_cache("sparsesop")
    path = Path(os.path.expanduser(cache), file.path)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)  # it has a handler of its own, which prints
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT)
        pooch.retrieve(file.url, file.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # the network or the disk; the checksum
        raise InputError(
            f"{file.url} could not be downloaded to {path.parent} ({error}). Try again, or save it "
            f"as {file.path} in the folder that {DATA_VARIABLE} names."
        ) from error
    finally:
        logger.setLevel(level)
    return path
