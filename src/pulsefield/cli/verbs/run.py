"""`pulsefield run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...errors import InputError, check_choice
from ..batch import batched, run_batch
from ..options import Backend, Channel, Force, Inputs, Json, OutputFolder, Threads

SAVED = ("count", "first", "series", "pulses", "pictures", "sheet", "animation", "plot", "preset")
# The pulses are the one result that grows with pixels times steps.
SAVED_BY_DEFAULT = tuple(name for name in SAVED if name != "pulses")

Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="A parameter: beta=0.2, w=cross or 'w=[[0,1,0],[1,0,1],[0,1,0]]'. Repeat for more.",
    ),
]


def _network(*names: str, **details: Any) -> Any:
    return Option(*names, show_default=False, **details)


@batched
def command(
    inputs: Inputs,
    output: OutputFolder,
    model: Annotated[
        str | None,
        Option(metavar="NAME", help="One of 'pulsefield models' (pcnn by default), or FILE.py:CLASS."),
    ] = None,
    settings: Settings = None,
    preset: Annotated[Path | None, Option(metavar="FILE", help="A TOML preset. Flags win over it.")] = None,
    save: Annotated[
        list[str] | None,
        Option(metavar="A,B", help=f"Any of {', '.join(SAVED)}, or all. By default all but pulses."),
    ] = None,
    steps: Annotated[
        int | None, _network(min=1, metavar="N", help="40 by default; with --until-fired the cap, 2,000.")
    ] = None,
    data_range: Annotated[
        tuple[float, float] | None,
        _network(
            "--range",
            metavar="BLACK WHITE",
            help="The levels that become 0 and 1. By default 0 to 255 for 8 bits, else taken from the data.",
        ),
    ] = None,
    border: Annotated[
        str | None, _network(metavar="KIND", help="zero (the default), mirror or wrap.")
    ] = None,
    fire_once: Annotated[bool | None, _network(help="A neuron that has pulsed stays silent.")] = None,
    fast_linking: Annotated[bool | None, _network(help="Pulses recruit neighbours within a step.")] = None,
    until_fired: Annotated[bool | None, _network(help="Stop once every neuron has pulsed.")] = None,
    backend: Backend = "auto",
    channel: Channel = None,
    threads: Threads = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Run a network on signals, images or volumes, and save its pulses.

    A multi-channel model takes all the inputs together, as its channels.

    Example: pulsefield run photo.png -o out --model scm --set beta=0.5
    """
    from ...presets import Preset
    from ..model_choice import choose, model_file
    from ..recording import Recording

    wanted = [name.strip() for names in save or SAVED_BY_DEFAULT for name in names.split(",")]
    for name in wanted:
        check_choice("result", name, (*SAVED, "all"))
    if data_range and not data_range[0] < data_range[1]:
        raise InputError("--range needs black below white, as in --range 0 4095")
    flags = {
        "steps": steps,
        "border": border,
        "fire_once": fire_once,
        "fast_linking": fast_linking,
        "until_fired": until_fired,
        "data_range": data_range,
    }
    chosen = choose(model, preset, settings)
    chosen = Preset(chosen.model, chosen.options | {k: v for k, v in flags.items() if v is not None})
    run_batch(
        Recording(
            chosen,
            model,
            [name for name in SAVED if {name, "all"}.intersection(wanted)],
            channel,
            backend,
        ),
        inputs,
        output,
        force=force,
        as_json=as_json,
        folder_only=True,
        together=chosen.model.channels != 1,
        also_read=[preset, model_file(model)],
    )
