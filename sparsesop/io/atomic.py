"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from sparsesop.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "wb") -> Iterator[IO[Any]]:
    """Open a hidden file that replaces `path` if the block succeeds, and vanishes if it fails.

    `mode` is ``"wb"``, or ``"w"`` for UTF-8 text. Links are followed, an existing file keeps its
    permissions, and a device or a pipe is written directly.

    >>> with atomic_write("note.txt", "w") as file:
    ...     _ = file.write("whole")
    """
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name[:40]}.{secrets.token_hex(6)}.tmp"
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, mode, **text) as file:
                yield file
            return
        with open(draft, mode.replace("w", "x"), **text) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"{os.fspath(path)} could not be written: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
