"""Files or folders in, results out: the loop that every verb over inputs shares."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import typer

from .. import io
from ..errors import InputError
from ..io.atomic import remove
from ..io.finding import unread_pictures
from . import console, workers
from .items import Item as Item
from .items import Outcome, Work
from .journal import Journal, close_folder, made_in_place
from .options import Command, Scheduler, Workers, extended
from .outputs import Outputs, distinct_names, names_a_file

Finder = Callable[[Sequence[Path]], list[Path]]

_NOT_IN_RESULTS = {"inputs", "output", "force", "as_json", "threads", "backend"}


class _Call(NamedTuple):
    verb: str
    options: dict[str, Any]
    workers: int | None
    scheduler: str | None


_call = ContextVar[_Call]("call")


def batched(command: Command) -> Command:
    """Give a verb `--workers` and `--scheduler`, and tell its `run_batch` how it was called."""

    def called(workers: int | None = None, scheduler: str | None = None, **options: Any) -> None:
        if workers and scheduler is not None:
            raise InputError("--workers starts local workers, and --scheduler uses a cluster's: give one")
        token = _call.set(_Call(command.__module__.rpartition(".")[2], options, workers, scheduler))
        try:
            command(**options)
        finally:
            _call.reset(token)

    return extended(command, called, workers=(Workers, None), scheduler=(Scheduler, None))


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
    is `io.find_images` by default. The verb must be `batched`. `work` may run in another process.
    """
    if not output:
        raise InputError("-o is empty: name a file or a folder")
    call, read = _call.get(), [path for path in also_read if path]
    is_file, place = names_a_file(output) and not folder_only, Path(output)
    if call.scheduler is not None:  # its workers stand in other folders
        inputs, place = [path.absolute() for path in inputs], place.absolute()
    sources, unusable = _find(find or io.find_images, inputs)
    folders = [path for path in inputs if path.is_dir() and path not in dict(unusable)]
    for folder in folders if find is None else ():
        if unread := unread_pictures(folder):
            console.warn(f"{folder}: skipped {unread}")
    # What this verb made of a folder's files, and left among them, is no input.
    made = {path for folder in folders for path in made_in_place(folder, call.verb)} - set(inputs)
    sources = [source for source in sources if source not in made] or sources
    groups = ([] if unusable else [sources]) if together else [[source] for source in sources]
    if is_file and len(groups) > 1:
        raise InputError(f"-o {output} names one file, but there are {len(groups)} inputs: name a folder")
    items = _items(call, groups, read, place, is_file, force)

    reports = [
        _report([path], path, {"error": console.describe(problem)}, as_json) for path, problem in unusable
    ]
    reports += _do(work, items, call, as_json)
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


def _items(
    call: _Call,
    groups: list[list[Path]],
    read: list[Path],
    place: Path,
    is_file: bool,
    force: bool,
) -> list[Item]:
    from importlib.metadata import version

    file, folder = (place, place.parent) if is_file else (None, place)
    options = {name: value for name, value in call.options.items() if name not in _NOT_IN_RESULTS}
    command = [version("pulsefield"), call.verb, options, file and file.name]
    journals = [Journal.of(folder, command, [*group, *read], call.verb) for group in groups]
    names = [io.stem(file)] * len(groups) if file else distinct_names([group[0] for group in groups])
    outputs = Outputs([*(source for group in groups for source in group), *read], force=force)
    return [
        Item(group, name, folder, file, outputs, journal, call.options.get("threads"))
        for group, journal, name in zip(groups, journals, names, strict=True)
    ]


def _do(work: Work, items: list[Item], call: _Call, as_json: bool) -> list[dict[str, Any]]:
    """A report for each item, in their order. Lines are printed as they finish."""
    reports: dict[str, dict[str, Any]] = {}
    for item in items:
        if outcome := item.journal.outcome(stopped_only=item.outputs.force):
            reports[item.name] = _report(
                item.sources, item.folder / f"{item.name}-", outcome | {"skipped": True}, as_json
            )
    waiting, ended = [item for item in items if item.name not in reports], False
    if call.options.get("backend", "auto") != "auto":
        from ..execution import carried

        work = carried(work)
    if call.scheduler is not None and waiting:
        done = workers.on_cluster(work, waiting, call.scheduler)
    else:
        on_gpu = call.options.get("backend") == "cuda"  # which is no faster for being shared
        done = workers.locally(work, waiting, call.workers or (1 if on_gpu else None))
    try:
        with console.progress_bar() as update, closing(done):
            for item in waiting:
                item.progress = lambda share, name=item.name: update(
                    (len(reports) + share) / len(items), name
                )  # type: ignore[misc]
            for item, outcome in done:
                item.progress(1)
                reports[item.name] = _report(item.sources, item.folder / f"{item.name}-", outcome, as_json)
        ended = True
        # Nothing is left to resume, so it leaves only its results, unless they lie in an input folder.
        if len(items) == 1 and not (
            items[0].journal.in_place and any(map(Path.is_dir, call.options["inputs"]))
        ):
            remove(items[0].journal.path)
    finally:
        if items:
            close_folder(items[0].folder, ended)
    return [reports[item.name] for item in items]


def _report(sources: list[Path], prefix: Path, outcome: Outcome, as_json: bool) -> dict[str, Any]:
    """Print an outcome, and return its entry for `--json`. `prefix` is the folder and the item's name."""
    label, message, skipped = _label(sources), outcome.get("error"), outcome.get("skipped", False)
    outputs = {key: prefix.parent / name for key, name in outcome.get("outputs", {}).items()}
    if message is not None:
        named = message.startswith((f"cannot read {label}:", f"{label}:", f"{label} "))
        console.error(message if named else f"{label}: {message}")
    elif not as_json:
        paths = list(map(str, outputs.values()))
        where = ", ".join(paths) if len(paths) < 3 else f"{prefix}*"
        console.say(f"{label} -> {where}: {outcome['summary']}{' (done before)' * skipped}")
    for warning in outcome.get("warnings", ()):
        console.warn(f"{label}: {warning}")
    return {
        "input": sources[0] if len(sources) == 1 else sources,
        "error": message,
        "outputs": outputs,
        "warnings": outcome.get("warnings", []),
        "skipped": skipped,
    } | outcome.get("facts", {})


def _label(sources: list[Path]) -> str:
    return " + ".join(map(str, sources)) if len(sources) < 4 else f"{sources[0]} and {len(sources) - 1} more"
