"""`pulsefield demo`: ordinary command lines, run on scikit-image's bundled pictures."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import typer

from ... import io
from .. import console
from ..options import Force, Json, OutputFolder
from ..outputs import Outputs


class Part(NamedTuple):
    title: str
    command: str
    """Run inside the demo's folder."""
    look_at: str


def _bundled(name: str) -> Any:
    from skimage import data

    return getattr(data, name)()


SAMPLES: dict[str, Callable[[], Any]] = {
    "camera.png": lambda: _bundled("camera"),
    "cell.png": lambda: _bundled("cell"),
    "coins.png": lambda: _bundled("coins"),
}
"""Written to samples/ before the parts run."""

PARTS = (
    Part(
        "Pulses of the spiking cortical model, step by step",
        "run samples/camera.png -o pulses --model scm",
        "pulses/camera-sheet.png",
    ),
    Part(
        "A time matrix: the step at which each neuron first fires",
        "run samples/coins.png -o time-matrix --model simplified --fire-once",
        "time-matrix/coins-first-picture.png",
    ),
    Part(
        "Segmentation by the default method",
        "segment samples/coins.png -o segmentation --overlay",
        "segmentation/coins-overlay.png",
    ),
    Part(
        "Segmentation by minimum cross-entropy",
        "segment samples/cell.png -o segmentation --method cross-entropy --overlay",
        "segmentation/cell-overlay.png",
    ),
)


def command(output: OutputFolder, force: Force = False, as_json: Json = False) -> None:
    """Try everything on bundled pictures, and say where to look.

    Example: pulsefield demo -o demo
    """
    from ..app import invoke

    folder, outputs = Path(output), Outputs(force=force)
    paths = {name: outputs.claim(folder / "samples" / name) for name in SAMPLES}
    for name, path in paths.items():
        io.write_image(path, SAMPLES[name](), force=force)
    reports = []
    for part in PARTS:
        with chdir(folder), redirect_stdout(StringIO()):
            status = invoke([*shlex.split(part.command), *["--force"] * force])
        if status:
            raise typer.Exit(status)
        reports.append(part._asdict() | {"look_at": folder / part.look_at})
        if not as_json:
            for line in (
                part.title,
                f"  pulsefield {part.command}",
                f"  look at {folder / part.look_at}",
                "",
            ):
                console.say(line)
    if as_json:
        console.print_json(reports)
    else:
        console.say(f"These commands ran in {folder}{os.sep}. Try them on your own files.")
