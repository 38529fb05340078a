"""A file, archive member or stream that can be read again and again, as bytes or as text."""

import bz2
import copy
import gzip
import io
import json
import lzma
import os
import re
import sys
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from functools import wraps
from pathlib import Path, PurePath
from typing import IO, Any, ParamSpec, TypeVar

import numpy as np

from sparsesop.errors import BudgetError, InputError
from sparsesop.memory import require_memory
from sparsesop.progress import Progress, silent

LARGE_FILE = 1 << 23  # bytes of a table, from which compiled kernels are loaded
BLOCK_SIZE = 1 << 20  # characters; a block and its cells stay in the processor's cache
MAX_LINE = 1 << 28
_BLOCKS_PER_CHECK = 64  # of the memory that is left
_SHRINKS = 3  # about how many times compression shrinks a table
_COMPRESSED = re.compile(rb"(\x1f\x8b)|(BZh[1-9](?:1AY&SY|\x17rE8P))|(\xfd7zXZ\x00)")
_DECOMPRESSORS: tuple[Callable[..., Any], ...] = (gzip.open, bz2.open, lzma.open)
_WRAPPERS = re.compile(r"(\.(gz|bz2|xz|zip|tar|tgz))+$")
_NOT_DATA = re.compile(r"(^|/)(__macosx/|\.[^./]|readme|licen[sc]e|meta\.)", re.IGNORECASE)
_UNREADABLE = (
    EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, NotImplementedError
)  # fmt: skip
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def bare_name(path: str | os.PathLike[str]) -> str:
    """Return a file's name in lower case, less the suffixes of compression."""
    return _WRAPPERS.sub("", PurePath(path).name.lower())


def within_memory(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a reader that runs out of memory say so with a BudgetError."""

    @wraps(read)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with suppress(MemoryError):  # leaving the block frees what was read
            return read(*arguments, **options)
        path = arguments[0] if arguments else options.get("path")
        raise BudgetError(
            f"{os.fspath(path) if isinstance(path, str | os.PathLike) else 'The input'} does not "
            "fit in the memory that is available. Use a machine with more, or a smaller input."
        )

    return guarded


class Source:
    """Input named by a path, by ``"-"`` for standard input, or by an open stream.

    Compression is known by its first bytes. ``data.zip/edges.csv`` names a member of an archive,
    and may hold wildcards. What cannot be read twice, such as a pipe, is held in memory.
    """

    def __init__(self, given: Any, encoding: str | None = None, progress: Progress = silent):
        self.encoding, self.progress = encoding, progress
        self.path: Path | None = None
        self.share_read = 1.0  # of the stored bytes, as of the latest block
        self._data = b""
        self._pattern: str | None = None
        self._member: str | None = None
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except (LookupError, TypeError, ValueError):
            raise InputError(f"encoding is {encoding!r}. Give one such as 'cp1252'.") from None
        if isinstance(given, str) and given == "-":
            self.name, stream = "standard input", getattr(sys.stdin, "buffer", sys.stdin)
        elif isinstance(given, str | os.PathLike):
            self.name, stream = os.fspath(given), None
        elif hasattr(given, "read"):
            self.name, stream = str(getattr(given, "name", "The stream")), given
        else:
            raise InputError(f"A {type(given).__name__} cannot be read. Give a path or a stream.")
        with self._errors():
            if stream is None:
                self._locate(Path(os.path.expanduser(self.name)))
            elif isinstance(data := stream.read(), str):
                self._data, self.encoding = data.encode(errors="replace"), "utf-8-sig"
            else:
                self._data = data

    def members(self, favourite: str) -> list["Source"]:
        """Return the files in an archive, or just this source if it is no archive.

        If no member was named, those that match `favourite` are taken, where there are any.
        """
        with self._errors(), ExitStack() as stack:
            archive = _open_archive(self._decompressed(stack), stack)
            if archive is None:
                if self._pattern:
                    raise InputError(f"{self.name} does not exist: {self.path} is no archive.")
                return [self]
            if isinstance(archive, zipfile.ZipFile):
                names = [name for name in archive.namelist() if not name.endswith("/")]
            else:
                names = [info.name for info in archive if info.isfile()]
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise InputError(f"{self.name} is a spreadsheet or a document. Save it as CSV.")
        if names and all(name.endswith(".npy") for name in names):
            return [self]
        pattern = self._pattern or favourite
        chosen = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if not chosen and not self._pattern:
            chosen = [name for name in names if not _NOT_DATA.search(name)]
        if not chosen:
            raise InputError(f"{self.name} names no data. The archive holds {names[:10]}.")
        sources = [copy.copy(self) for _ in chosen]
        for source, name in zip(sources, chosen, strict=True):
            source.name, source._member = f"{self.path or self.name}/{name}", name
        return sources

    def only_member(self) -> "Source":
        """Return this source, or the one file of data in it if it is an archive."""
        first, *others = self.members("*/out.*")  # KONECT's archives
        if others:
            raise InputError(
                f"{self.name} holds {len(others) + 1} files. Name one, such as {first.name}."
            )
        return first

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes. Whatever goes wrong in reading them is an InputError."""
        with self._errors(), ExitStack() as stack:
            stream = self._decompressed(stack)
            if self._member is not None:
                archive = _open_archive(stream, stack)
                extract = archive.open if isinstance(archive, zipfile.ZipFile) else None
                try:
                    member = (extract or archive.extractfile)(self._member)
                except RuntimeError:
                    raise InputError(f"{self.name} is encrypted. Unpack it first.") from None
                except ValueError as error:  # an offset outside the archive
                    raise zipfile.BadZipFile(error) from None
                stream = _decompress(stack.enter_context(member), stack)
            yield stream

    def head(self) -> bytes:
        """Return the first few kilobytes."""
        with self.open() as stream:
            return stream.read(4096)

    def byte_blocks(self) -> Iterator[bytes]:
        """Yield the bytes in blocks."""
        with self.open() as stream:
            yield from self._within_memory(iter(lambda: stream.read(BLOCK_SIZE), b""))

    def read_bytes(self) -> bytes:
        """Return all the bytes."""
        return b"".join(self.byte_blocks())

    def read_text(self) -> str:
        """Return all the text, with every line ended by a line feed."""
        return "".join(self.blocks())

    def blocks(self, quoted: bool = False) -> Iterator[str]:
        """Yield the text in blocks of whole lines, each ended by a line feed.

        With `quoted`, a block does not end inside a quoted cell.
        """
        with self._text() as text:
            yield from self._within_memory(self._whole_lines(text, quoted))

    def size(self) -> int:
        """Return the number of bytes as stored."""
        with self.open():
            return self._size

    def is_large(self, slowness: int = 1) -> bool:
        """Return whether to load kernels, for a format this much slower than tables without."""
        with self.open() as stream:
            return self._size * slowness * (1 if stream is self._raw else _SHRINKS) >= LARGE_FILE

    def line_with(self, text: str) -> int:
        """Return the first line that holds `text`."""
        return _line_with(text, self.blocks())

    def fault(self, line: int, problem: str) -> InputError:
        """Return the error for a problem on a line, counted from 1."""
        return InputError(f"{self.name}, line {line}: {problem}")

    @contextmanager
    def _text(self, errors: str = "strict") -> Iterator[IO[str]]:
        # The standard library's reader of byte-order marks; without one, text is UTF-8.
        encoding = self.encoding or json.detect_encoding(self.head())
        with self.open() as stream:
            yield io.TextIOWrapper(stream, encoding, errors)

    def _whole_lines(self, text: IO[str], quoted: bool) -> Iterator[str]:
        try:
            while block := text.read(BLOCK_SIZE):
                block += (tail := text.readline(MAX_LINE))
                if len(tail) == MAX_LINE:
                    raise BudgetError(f"{self.name} has a line of over {MAX_LINE:,} characters.")
                if quoted and '"' in block and block.count('"') % 2:
                    for _ in range(100):
                        block += (tail := text.readline(BLOCK_SIZE))
                        if tail.count('"') % 2 or not tail:
                            break
                    block += "" if block.endswith("\n") else text.readline(MAX_LINE)
                if "\0" in block:
                    raise InputError(f"{self.name} is not text, or is corrupt: it has null bytes.")
                # Joining files leaves byte-order marks inside; macOS keeps accents apart.
                block = _composed(block.replace("\ufeff", ""))
                if not self._raw.closed:
                    self.share_read = self._raw.tell() / self._size
                    if self._size > 16 * BLOCK_SIZE:
                        self.progress("Reading", min(self._raw.tell(), self._size), self._size)
                yield block if block.endswith("\n") else block + "\n"
        except UnicodeError as error:
            with self._text("replace") as lenient:
                line = _line_with("\ufffd", iter(lambda: lenient.read(BLOCK_SIZE), ""))
            raise self.fault(
                line,
                f"this is not {getattr(error, 'encoding', 'valid')} text. Save the file as UTF-8, "
                "or name its encoding, such as encoding='cp1252' (--encoding cp1252) for Excel's "
                "plain CSV in Western Europe and the Americas.",
            ) from None

    def _within_memory(self, blocks: Iterator[Any]) -> Iterator[Any]:
        """Stop a file that expands without end while there is still memory to say so."""
        at_first = 0
        for count, block in enumerate(blocks, 1):
            if count % _BLOCKS_PER_CHECK == 0:
                import psutil

                resident = psutil.Process().memory_info().rss
                at_first = at_first or resident
                # What has been kept so far must be copied at least once.
                remedy = "Use a machine with more memory."
                require_memory(resident - at_first, f"Reading on in {self.name}", remedy)
            yield block

    def _locate(self, path: Path) -> None:
        if "\0" in self.name or "://" in self.name:
            raise InputError(f"{self.name!r} is not a file. Give the path of a local one.")
        archive = None if path.exists() else next((p for p in path.parents if p.is_file()), None)
        if archive is not None:
            self.path, self._pattern = archive, path.relative_to(archive).as_posix()
        elif path.is_file():
            self.path = path
        else:
            self._data = path.read_bytes()

    def _decompressed(self, stack: ExitStack) -> IO[bytes]:
        raw = self.path.open("rb") if self.path else io.BytesIO(self._data)
        self._raw, self._size = stack.enter_context(raw), raw.seek(0, os.SEEK_END)
        return _decompress(raw, stack)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise InputError(f"{self.name} does not exist. Check the path.") from None
        except (OSError, UnicodeError, *_UNREADABLE) as error:
            if isinstance(error, OSError) and error.strerror:
                raise InputError(f"{self.name} cannot be read: {error.strerror}.") from None
            raise InputError(
                f"{self.name} is truncated or corrupt ({error}). Copy or download it again."
            ) from None


def _composed(text: str) -> str:
    """Return text in Unicode's NFC, which changes nothing below U+0300."""
    if text.isascii() or np.frombuffer(text.encode("utf-16-le", "replace"), "<u2").max() < 0x300:
        return text
    return unicodedata.normalize("NFC", text)


def _line_with(text: str, blocks: Iterator[str]) -> int:
    line = 1
    for block in blocks:
        above, found, _ = block.partition(text)
        line += above.count("\n")
        if found:
            break
    return line


def _peek(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    head = stream.read(size)
    stream.seek(0)
    return head


def _decompress(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    magic = _COMPRESSED.match(_peek(stream, 10))
    if not magic or not magic.lastindex:
        return stream
    return stack.enter_context(_DECOMPRESSORS[magic.lastindex - 1](stream, "rb"))


def _open_archive(stream: IO[bytes], stack: ExitStack) -> Any:
    head = _peek(stream, 512)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return stack.enter_context(zipfile.ZipFile(stream))
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head:
        return stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))
    return None
