"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import OutputError
from .formats import suffix


@contextmanager
def new_file(path: str | os.PathLike[str], *, force: bool = False) -> Iterator[Path]:
    """Give a temporary path that becomes `path` if the block succeeds, and is removed if it does not.

    The temporary file is empty, hidden, beside `path` and has its extension. Parent folders are made.
    An existing file is an `OutputError` unless `force` is set.
    """
    path = Path(path)
    temporary = path.parent / f".partial-{secrets.token_hex(8)}{suffix(path)}"
    try:
        if path.exists() and not path.is_file():
            raise OutputError(f"cannot write {path}: it is a folder or a device; give the name of a file")
        if not force and os.path.lexists(path):
            raise _exists(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(exist_ok=False)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if force:
            temporary.replace(path)
        else:
            _claim(temporary, path)
    except OutputError:
        raise
    except OSError as error:
        reason = "a file stands where a folder is needed" if isinstance(error, FileExistsError) else None
        raise OutputError(
            f"cannot write {path}: {reason or error.strerror or error}; choose another place"
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _claim(temporary: Path, path: Path) -> None:
    """Put the file in place unless another got there first: unlike a rename, a link never overwrites."""
    try:
        os.link(temporary, path)
    except OSError:  # taken, or a filesystem without hard links (FAT, some network shares)
        if os.path.lexists(path):
            raise _exists(path) from None
        temporary.rename(path)


def _exists(path: Path) -> OutputError:
    return OutputError(f"{path} already exists; pass --force to replace it, or choose another name")
