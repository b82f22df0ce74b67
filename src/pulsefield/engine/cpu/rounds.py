"""Runs a job as rounds of steps. Between rounds, and only then, the state is held at full size."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...arrays import Array
from ..job import Job, Outcome, empty_pulses, empty_series
from ..program import BOOLEANS
from ..results import State
from .plan import MAX_ROUND, plan
from .render import stepping_kernel
from .sweep import SweepRound
from .tables import Tables
from .waves import WaveRound

ROUND_UNTIL_FIRED = 32
"""The last round is run again to stop on the right step, so these rounds are short."""

Round = Callable[[State, State, Array, Array, Callable[[float], None]], None]
"""Fills in the second state, the series and the pulses, with as many steps as the series has."""


def advance_in_rounds(job: Job) -> Outcome:
    record = job.record & {"count", "first", "variables"}
    record |= {"bits"} if job.record & {"series", "pulses"} else set()
    record |= {"first"} if job.until_fired else set()
    layout, library = stepping_kernel(job.graph, record)
    longest = ROUND_UNTIL_FIRED if job.until_fired else MAX_ROUND
    run_round: Round
    if job.graph.spark is None:
        tiling = plan(layout, job.shape, job.steps, longest, job.threads, job.border == "wrap")
        run_round, length = SweepRound(Tables(job, layout, library, tiling.width), tiling), tiling.steps
    else:
        waves = WaveRound(Tables(job, layout, library, job.shape[-1]))
        run_round, length = waves, min(waves.steps, longest)

    # A run of unknown length grows its records as it goes.
    reserved = 0 if job.until_fired else job.steps
    series, pulses = [empty_series(job, reserved)], [empty_pulses(job, reserved)]
    state, spare, done, total = job.state, None, 0, job.steps
    while done < total:
        steps = min(length, total - done)
        names = [name for name, _ in job.graph.updates] if "variables" in record else job.graph.carried
        last = done + steps == total and "variables" not in record
        after = _room(job, spare, [] if last else names, record, state.step + steps)
        if job.until_fired:
            new_series, new_pulses = empty_series(job, steps), empty_pulses(job, steps)
        else:
            new_series, new_pulses = series[0][done : done + steps], pulses[0][done : done + steps]
        start, span = done / job.steps, steps / job.steps
        run_round(state, after, new_series, new_pulses, lambda share: job.report(start + share * span))  # noqa: B023
        if job.until_fired:
            if after.first.all():
                total = max(int(after.first.max()) - job.state.step, done + 1)
            if total < done + steps:
                spare = after
                continue
            series.append(new_series)
            pulses.append(new_pulses)
        state, spare, done = after, (state if done else None), done + steps
    if job.until_fired:
        return Outcome(state, np.concatenate(series), np.concatenate(pulses))
    return Outcome(state, series[0], pulses[0])


def _room(job: Job, spare: State | None, names: list[str], record: frozenset[str], step: int) -> State:
    """A state for a round to write, in the arrays of `spare` if there is one."""
    if spare is not None:
        return replace(spare, step=step, variables={name: spare.variables[name] for name in names})
    variables = {name: np.empty(job.shape, bool if name in BOOLEANS else job.graph.dtype) for name in names}
    count, first = (
        np.empty(job.shape, np.int32) if name in record else getattr(job.state, name)
        for name in ("count", "first")
    )
    return State(step, variables, count, first)
