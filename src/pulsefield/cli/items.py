"""One piece of a batch, and the attempt at it, which may be made in another process."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import io
from ..io.atomic import remove, witnessed
from . import console
from .journal import Journal
from .outputs import Outputs


def _unwatched(share: float) -> None:
    pass


@dataclass
class Item:
    """One piece of work. Ask for every output path before computing, so that a refusal comes first."""

    sources: list[Path]
    name: str
    folder: Path
    file: Path | None
    """`-o`, if it names a file."""
    outputs: Outputs
    journal: Journal
    threads: int | None = None
    """`--threads`, or a worker's share of the cores."""
    progress: Callable[[float], None] = _unwatched
    """Call with the share of this item that is done."""
    on_cluster: bool = False
    """Whether its Dask arrays are computed by a cluster."""
    written: dict[str, Path] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def source(self) -> Path:
        return self.sources[0]

    def output(self, label: str, suffix: str) -> Path:
        """Claim the main result: the file that `-o` names, or else NAME-LABEL.SUFFIX in its folder."""
        if self.file is None:
            return self.extra(label, suffix)
        self.written[label] = self.outputs.claim(self.file)
        return self.file

    def image_output(self, label: str, like: io.Image) -> Path:
        """Claim the main result, an image such as `like`, and refuse a format that cannot hold it."""
        path = self.output(label, io.lossless_suffix(like))
        io.check_writable(path, like)
        return path

    def extra(self, label: str, suffix: str) -> Path:
        """Claim a further result, NAME-LABEL.SUFFIX, beside the main one."""
        self.written[label] = self.outputs.claim(self.folder / f"{self.name}-{label}{suffix}")
        return self.written[label]


Work = Callable[[Item], tuple[str, dict[str, Any]]]
"""Does one item. Returns a few words for people, and the facts for `--json`."""
Outcome = dict[str, Any]
"""An "error"; or the "summary", "facts", "warnings" and the file names of the "outputs"."""


def attempt(work: Work, item: Item) -> Outcome:
    # With --force, earlier results stay until their replacements are whole.
    item.journal.start_over(lambda path: not (item.outputs.force or item.outputs.protects(path)))
    try:
        with witnessed(item.journal.witness):
            summary, facts = work(item)
    except console.EXPECTED as problem:
        return {"error": console.describe(problem)}
    finally:
        if not item.journal.results():
            remove(item.journal.path)
    names = {label: path.name for label, path in item.written.items()}
    outcome = {"summary": summary, "facts": facts, "warnings": item.warnings, "outputs": names}
    item.journal.finish(outcome)
    return outcome
