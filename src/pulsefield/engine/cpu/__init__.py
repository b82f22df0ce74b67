"""The tuned CPU back end: Numba drivers around vector code rendered from the traced step."""

from ..job import Job, Outcome
from .stepping import advance_by_steps
from .time_matrix import advance_by_time_matrix, time_matrix_form


def advance(job: Job) -> Outcome:
    form = time_matrix_form(job)
    return advance_by_steps(job) if form is None else advance_by_time_matrix(job, form)
