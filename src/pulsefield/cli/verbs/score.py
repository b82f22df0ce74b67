"""`pulsefield score`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ... import io
from ...errors import InputError
from .. import console
from ..options import Channel, Force, Json, Threads, with_backend
from ..outputs import Outputs, names_a_file
from .fuse import METHOD_NAMES, Kind


@with_backend
def command(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT", readable=False, show_default=False, help="Two sources, or a folder of pairs."
        ),
    ],
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="OUTPUT", help="A .csv or .md table, or a folder for all results."),
    ] = None,
    kind: Kind = "focus",
    method: Annotated[
        list[str] | None, Option(metavar="NAMES", help=f"With commas, or all. Each is {METHOD_NAMES}")
    ] = None,
    fused: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH", help="A result to score, or a folder of results named as the pairs. Repeatable."
        ),
    ] = None,
    by_name: Annotated[bool, Option("--by-name", help="Pair the files of two folders by name.")] = False,
    channel: Channel = None,
    threads: Threads = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare fusion methods over pairs of pictures, or score results that you have.

    Example: pulsefield score pairs/ -o report --kind modal --method rivalry,nsst-papcnn

    Example: pulsefield score near.png far.png --fused sharp.png
    """
    import numpy as np

    from .. import fusing, scoring
    from ..pairs import find_pairs

    methods, pairs = _methods(kind, method, bool(fused)), find_pairs(inputs, by_name)
    if output and any(path.resolve() == Path(output).resolve() and path.is_dir() for path in inputs):
        raise InputError(
            f"-o {output} holds the pairs, and results would be taken for some: use another folder"
        )
    # A folder of someone's results may bear a method's name.
    given = {"./" * (str(path) in methods) + str(path): io.find_images(path) for path in fused or ()}
    if len(pairs) > 1 and (single := next((path for path in fused or () if not path.is_dir()), None)):
        raise InputError(f"--fused {single} is one file, but there are {len(pairs)} pairs: name a folder")
    read = [path for paths in (*(pair.paths for pair in pairs), *given.values()) for path in paths]
    outputs = Outputs(read, force=force)
    tables, folder = _claim_tables(output, outputs)
    sheet = outputs.claim(folder / "sheet.png") if folder else None
    rows: list[dict[str, Any]] = []
    reports, strips = [], list[np.ndarray]()

    def score(name: str, paths: list[Path]) -> dict[str, Path]:
        names = list(map(str, paths))
        a, b = sources = [fusing.read(path, channel) for path in paths]
        fusing.check_registered(sources, names)
        suffix = io.lossless_suffix(fusing.result_like(sources))
        saved = {each: outputs.claim(folder / f"{name}-{each}{suffix}") for each in methods if folder}
        results = {each: fusing.fuse_pair(a, b, names, kind, each, threads) for each in methods}
        for label, files in given.items():
            path = _result_of(name, files, label) if Path(label).is_dir() else files[0]
            results[label] = fusing.read(path, channel)
            fusing.check_registered([a, results[label]], [names[0], str(path)])
        scores = {each: scoring.measure(a, b, image, threads) for each, image in results.items()}
        for each, path in saved.items():
            io.write_image(path, results[each], force=force)
        rows.extend({"pair": name, "method": each} | values for each, values in scores.items())
        if sheet and len(strips) < scoring.SHEET_PAIRS:
            captions = [f"{name}: {path.name}" for path in paths]
            strips.append(scoring.strip([*zip(captions, sources, strict=True), *results.items()]))
        return saved

    with console.progress_bar() as update:
        for index, pair in enumerate(pairs):
            update(index / len(pairs), pair.name)
            report: dict[str, Any] = {"input": pair.paths, "error": None, "outputs": {}, "warnings": []}
            before = len(rows)
            try:
                report["outputs"] = score(pair.name, pair.checked())
            except console.EXPECTED as problem:
                report["error"] = console.describe(problem)
                console.error(f"{pair.name}: {report['error']}")
            reports.append(report | {"scores": rows[before:]})
    for path in tables if rows else ():
        (scoring.write_csv if path.suffix.lower() == ".csv" else scoring.write_markdown)(path, rows, force)
    if sheet and strips:
        io.write_image(sheet, np.concatenate(strips), force=force)
    if as_json:
        console.print_json(reports)
    elif rows:
        console.table(scoring.summary(rows))
        if tables:
            console.say("-> " + ", ".join(str(path) for path in (*tables, sheet) if path))
    if any(report["error"] for report in reports):
        raise typer.Exit(1)


def _methods(kind: str, listed: list[str] | None, has_results: bool) -> list[str]:
    from ...fusion import METHODS, method_for

    names = [name.strip() for text in listed or () for name in text.split(",")]
    if "all" in names:
        return list(METHODS[kind])
    if not names and not has_results:
        return [method_for(kind, None)]
    return list(dict.fromkeys(method_for(kind, name) for name in names))


def _claim_tables(output: str | None, outputs: Outputs) -> tuple[list[Path], Path | None]:
    """The tables to write, and the folder if `-o` names one."""
    if output is None:
        return [], None
    if output and not names_a_file(output):
        return [outputs.claim(Path(output, name)) for name in ("scores.csv", "scores.md")], Path(output)
    if Path(output).suffix.lower() not in (".csv", ".md"):
        raise InputError(f"-o {output} is no table: name a .csv or .md file, or a folder")
    return [outputs.claim(output)], None


def _result_of(pair: str, files: list[Path], folder: str) -> Path:
    matches = [path for path in files if io.stem(path).casefold() == pair.casefold()]
    if len(matches) != 1:
        raise InputError(f"{folder} holds {len(matches)} results named {pair}: give it exactly one")
    return matches[0]
