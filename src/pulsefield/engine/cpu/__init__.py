"""The tuned CPU back end: Numba drivers around vector code rendered from the traced step."""

from ..job import Job, Outcome
from .events import advance_by_events, event_form
from .rounds import advance_in_rounds


def advance(job: Job) -> Outcome:
    form = event_form(job)
    return advance_in_rounds(job) if form is None else advance_by_events(job, form)
