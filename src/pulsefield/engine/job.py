"""What a back end is given, and what it returns.

Every array here has the batch as its first axis. Inputs may have length 1 on any axis along which
they do not vary.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .program import Graph
from .results import State


@dataclass(frozen=True)
class Job:
    graph: Graph
    border: str
    shape: tuple[int, ...]
    constants: Array
    fields: list[Array]
    state: State
    """Holds every variable in `graph.carried`. A back end never writes to it."""
    steps: int
    record: frozenset[str]
    """Any of "count", "first", "series", "pulses" and "variables"."""
    until_fired: bool = False
    """Stop after the first step by which every neuron has pulsed, if that comes before `steps`."""
    threads: int = 1
    progress: Callable[[float], None] | None = None

    def image(self, index: int) -> Job:
        """The job for one image of the batch."""

        def pick(array: Array) -> Array:
            return array[index : index + 1] if len(array) > 1 else array

        fields = [pick(values) for values in self.fields]
        return replace(self, shape=(1, *self.shape[1:]), fields=fields, state=self.state.map(pick))

    def report(self, share_done: float) -> None:
        if self.progress is not None:
            self.progress(share_done)


class Outcome(NamedTuple):
    """Only the parts named in the job's `record` are meaningful."""

    state: State
    series: Array
    """(steps, images)"""
    pulses: Array
    """(steps, images, ..., bytes of a row)"""


Backend = Callable[[Job], Outcome]


def empty_series(job: Job, steps: int) -> Array:
    return np.zeros((steps, job.shape[0]), np.int64)


def empty_pulses(job: Job, steps: int) -> Array:
    """Room for the packed pulse images, if they are recorded."""
    return np.zeros((steps * ("pulses" in job.record), *job.shape[:-1], -(-job.shape[-1] // 8)), np.uint8)


def joined(job: Job, outcomes: list[Outcome]) -> Outcome:
    """One outcome from those of the job's images. An image that stopped early is silent afterwards."""
    if len(outcomes) == 1:
        return outcomes[0]
    states = [outcome.state for outcome in outcomes]
    step = max(state.step for state in states)
    series, pulses = empty_series(job, step - job.state.step), empty_pulses(job, step - job.state.step)
    for index, outcome in enumerate(outcomes):
        series[: len(outcome.series), index] = outcome.series[:, 0]
        pulses[: len(outcome.pulses), index] = outcome.pulses[:, 0]
    variables = {name: np.concatenate([s.variables[name] for s in states]) for name in states[0].variables}
    count, first = np.concatenate([s.count for s in states]), np.concatenate([s.first for s in states])
    return Outcome(State(step, variables, count, first), series, pulses)
