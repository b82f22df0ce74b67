"""Files or folders in, results out: the loop that every verb over inputs shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

from .. import io
from ..errors import InputError
from . import console
from .outputs import Outputs, distinct_names, names_a_file

Finder = Callable[[Sequence[Path]], list[Path]]


@dataclass
class Item:
    """One piece of work. Ask for every output path before computing, so that a refusal comes first."""

    sources: list[Path]
    name: str
    folder: Path
    file: Path | None
    """`-o`, if it names a file."""
    outputs: Outputs
    progress: Callable[[float], None] = lambda share: None
    """Call with the share of this item that is done."""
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

    def extra(self, label: str, suffix: str) -> Path:
        """Claim a further result, NAME-LABEL.SUFFIX, beside the main one."""
        self.written[label] = self.outputs.claim(self.folder / f"{self.name}-{label}{suffix}")
        return self.written[label]


Work = Callable[[Item], tuple[str, dict[str, Any]]]
"""Does one item. Returns a few words for people, and the facts for `--json`."""


def run_batch(
    work: Work,
    inputs: Sequence[Path],
    output: str,
    *,
    force: bool,
    as_json: bool,
    folder_only: bool = False,
    together: bool = False,
    also_read: Iterable[Path | None] = (),
    find: Finder | None = None,
) -> None:
    """Do `work` for each input. A bad one is reported, the rest are done, and the exit status is 1.

    `folder_only` takes `output` as a folder whatever its name. `together` makes one item of all the
    inputs. `also_read` are further files that must not be replaced. `find` expands the arguments, and
    is `io.find_images` by default.
    """
    if not output:
        raise InputError("-o is empty: name a file or a folder")
    sources, unusable = _find(find or io.find_images, inputs)
    outputs = Outputs([*sources, *filter(None, also_read)], force=force)
    groups = [[source] for source in sources]
    if together:
        groups = [] if unusable else [sources]
    file = Path(output) if names_a_file(output) and not folder_only else None
    if file and len(groups) > 1:
        raise InputError(f"-o {output} names one file, but there are {len(groups)} inputs: name a folder")
    names = [io.stem(file)] * len(groups) if file else distinct_names([group[0] for group in groups])
    folder = file.parent if file else Path(output)

    reports = [_failed([path], problem) for path, problem in unusable]
    with console.progress_bar() as update:
        for index, (group, name) in enumerate(zip(groups, names, strict=True)):

            def advance(share: float, index: int = index, name: str = name) -> None:
                update((index + share) / len(groups), name)

            advance(0)
            reports.append(_attempt(work, Item(group, name, folder, file, outputs, advance), as_json))
    if as_json:
        console.print_json(reports)
    if failures := sum(report["error"] is not None for report in reports):
        if len(reports) > 1:
            console.error(f"{failures} of {len(reports)} inputs failed")
        raise typer.Exit(1)


def _find(find: Finder, inputs: Sequence[Path]) -> tuple[list[Path], list[tuple[Path, BaseException]]]:
    """The sources, and the arguments that gave none. Some sources only show when arguments meet."""
    try:
        return find(inputs), []
    except console.EXPECTED:
        usable, unusable = [], list[tuple[Path, BaseException]]()
    for path in inputs:
        try:
            find([path])
            usable.append(path)
        except console.EXPECTED as problem:
            unusable.append((path, problem))
    return find(usable) if usable else [], unusable


def _attempt(work: Work, item: Item, as_json: bool) -> dict[str, Any]:
    try:
        summary, facts = work(item)
    except console.EXPECTED as problem:
        return _failed(item.sources, problem)
    paths = list(item.written.values())
    if not as_json:
        where = ", ".join(map(str, paths)) if len(paths) < 3 else f"{item.folder / item.name}-*"
        console.say(f"{_label(item.sources)} -> {where}: {summary}")
    for warning in item.warnings:
        console.warn(f"{_label(item.sources)}: {warning}")
    return _report(item.sources) | {"outputs": item.written, "warnings": item.warnings} | facts


def _failed(sources: list[Path], problem: BaseException) -> dict[str, Any]:
    message, label = console.describe(problem), _label(sources)
    named = message.startswith((f"cannot read {label}:", f"{label}:", f"{label} "))
    console.error(message if named else f"{label}: {message}")
    return _report(sources) | {"error": message}


def _report(sources: list[Path]) -> dict[str, Any]:
    return {
        "input": sources[0] if len(sources) == 1 else sources,
        "error": None,
        "outputs": {},
        "warnings": [],
    }


def _label(sources: list[Path]) -> str:
    return " + ".join(map(str, sources)) if len(sources) < 4 else f"{sources[0]} and {len(sources) - 1} more"
