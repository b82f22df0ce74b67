"""What the readers of text files share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..errors import InputError

_SHOWN = 60


@contextmanager
def reading_text(path: Path) -> Iterator[TextIO]:
    """Open UTF-8 text, and turn whatever is wrong with it into an `InputError` that names the file."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"cannot read {path}: it is not UTF-8 text; save it again as UTF-8, or unpack it"
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}; check the path and its permissions"
        ) from error
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def bad_line(number: int, text: str, cure: str) -> InputError:
    text = text.strip()
    return InputError(f"line {number} has {text[:_SHOWN] + '...' * (len(text) > _SHOWN)!r}; {cure}")
