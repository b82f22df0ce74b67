"""`pulsefield path`."""

from __future__ import annotations

from typing import Annotated, Literal

from typer import Option

from ..batch import batched, run_batch
from ..options import Channel, Force, Inputs, Json, Output
from ..text_inputs import Decimal, finder


@batched
def command(
    inputs: Inputs,
    output: Output,
    starts: Annotated[
        list[str] | None,
        Option("--from", metavar="START", help="A node, or ROW,COLUMN from 0. Repeat for several starts."),
    ] = None,
    goal: Annotated[
        str | None, Option("--to", metavar="GOAL", help="Where to stop. Without it the wave goes everywhere.")
    ] = None,
    method: Annotated[Literal["tcpcnn", "awnn"], Option(help="The network. Both are exact.")] = "tcpcnn",
    undirected: Annotated[bool, Option("--undirected", help="Edges go both ways.")] = False,
    weight: Annotated[str | None, Option(metavar="HEADING", help="The CSV column of weights.")] = None,
    exact_names: Annotated[
        bool, Option("--exact-names", help="Nodes may differ in letter case alone.")
    ] = False,
    decimal: Decimal = None,
    cost: Annotated[bool, Option("--cost", help="The pixels are costs, not a maze.")] = False,
    walls: Annotated[Literal["dark", "bright"], Option(help="What a maze's walls are.")] = "dark",
    around: Annotated[bool, Option("--around", help="Allow the margin outside a maze's outer wall.")] = False,
    diagonal: Annotated[bool, Option(help="Allow diagonal moves.")] = True,
    animate: Annotated[bool, Option("--animate", help="Also save the spreading wave as a GIF.")] = False,
    channel: Channel = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find the shortest path through a graph, a maze, a cost image or a volume.

    A maze with two entrances needs no --from and --to.

    Example: pulsefield path roads.csv --from Ely --to York --undirected -o route.csv
    """
    from ..routes import Routing

    work = Routing(
        starts or [],
        goal,
        method,
        undirected,
        weight,
        decimal,
        exact_names,
        cost,
        walls,
        around,
        diagonal,
        animate,
        channel,
    )
    find = finder((".gr", ".csv", ".tsv", ".map"), images=True)
    run_batch(work, inputs, output, force=force, as_json=as_json, find=find)
