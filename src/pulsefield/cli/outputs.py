"""Where results may go: never over an input, over each other, or unasked over an existing file."""

from __future__ import annotations

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from .. import io
from ..errors import OutputError


class Outputs:
    """Claim each path before doing the work for it, then write it with `force=outputs.force`."""

    def __init__(self, inputs: Iterable[Path] = (), *, force: bool = False) -> None:
        self.force = force
        self._inputs = {_identity(file) for path in inputs for file in _files_of(path)} - {None}
        self._claimed: set[str] = set()

    def claim(self, path: str | Path) -> Path:
        path = Path(path)
        # Resolved first: `new/../a.png` names a.png, but cannot be looked up until `new` is made.
        real = Path(os.path.realpath(path.parent)) / path.name
        if _identity(real) in self._inputs:
            raise OutputError(f"{path} is an input, which is never replaced: choose another output")
        if _folded(str(real)) in self._claimed:
            raise OutputError(f"two results would be written to {path}: choose another name")
        if real.is_dir():
            raise OutputError(f"cannot write {path}: it is a folder; give the name of a file")
        if not self.force and os.path.lexists(real):
            raise OutputError(f"{path} already exists: pass --force to replace it, or choose another output")
        folder = next(parent for parent in real.parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OutputError(f"cannot write {path}: {folder} is not a writable folder; choose another place")
        self._claimed.add(_folded(str(real)))
        return path


def names_a_file(output: str) -> bool:
    """Whether `-o` means a file: it has an extension and no final slash, and is not a folder already."""
    path = Path(output)
    return any(map(str.isalpha, path.suffix)) and not output.endswith(("/", os.sep)) and not path.is_dir()


def distinct_names(sources: Sequence[Path]) -> list[str]:
    """A name for each input's results, distinct even where letter case is ignored.

    It is the stem. Where that is shared, the extension, the folder or at last a number tells them apart.
    """
    stems = [io.stem(source) for source in sources]
    names = list(stems)
    typed = [
        f"{stem}{source.name[len(stem) :].replace('.', '-')}"
        for stem, source in zip(stems, sources, strict=True)
    ]
    placed = [
        f"{source.absolute().parent.name}-{stem}".lstrip(".")
        for stem, source in zip(stems, sources, strict=True)
    ]
    for longer in (typed, placed):
        taken, offered = Counter(map(_folded, names)), Counter(map(_folded, longer))
        names = [
            new if taken[_folded(old)] > 1 and offered[_folded(new)] == 1 and not taken[_folded(new)] else old
            for old, new in zip(names, longer, strict=True)
        ]
    taken, numbers = Counter(map(_folded, names)), Counter[str]()
    for index, name in enumerate(names):
        if taken[key := _folded(name)] > 1:
            while taken[_folded(names[index])]:
                numbers[key] += 1
                names[index] = f"{name}-{numbers[key]}"
            taken[_folded(names[index])] = 1
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file, links included."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _files_of(source: Path) -> list[Path]:
    with suppress(OSError):
        if source.is_dir():
            from ..io.finding import dicom_files

            return dicom_files(source)
    return [source]
