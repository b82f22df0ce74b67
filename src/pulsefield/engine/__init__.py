"""Runs models. `trace` gives the program that each back end renders."""

from .borders import BORDERS
from .network import BACKENDS
from .program import Graph, Instruction, Link, Program
from .results import RECORDS, Pulses, Result, State
from .runner import iterate, run, schedule
from .tracer import trace

__all__ = [
    "BACKENDS",
    "BORDERS",
    "RECORDS",
    "Graph",
    "Instruction",
    "Link",
    "Program",
    "Pulses",
    "Result",
    "State",
    "iterate",
    "run",
    "schedule",
    "trace",
]
