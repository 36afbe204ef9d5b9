"""Each loop against its plain-Python twin, on the demo's jobs."""

from functools import partial

from fastpr import backend, reference
from fastpr.cli.demo import jobs

from .race import OURS, Race, as_test


def entrant(loops, job):
    return lambda: job.work(loops), lambda result: job.judge(result).split()[0]


ENTRANTS = {OURS: partial(entrant, backend), "reference": partial(entrant, reference)}

test_references = as_test(
    *(Race(f"demo: {job.name}", None, lambda job=job: job, ENTRANTS) for job in jobs())
)
