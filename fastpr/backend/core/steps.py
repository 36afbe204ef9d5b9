"""Serial passes cut into parts, so that Ctrl-C does not wait for a whole pass."""

from .checks import Array

# Multiply-adds in one kernel call: a few hundredths of a second.
PART_WORK = 200_000_000


def split_steps(n_steps: int, step_work: int) -> list[slice]:
    """Cut a pass into parts, given the multiply-adds of one step."""
    length = max(PART_WORK // (step_work + 200) // 16, 1) * 16  # whole batches of GMLVQ
    return [slice(first, first + length) for first in range(0, n_steps, length)]


def schedule_part(schedule: Array, steps: slice) -> Array:
    """Return what applies to some steps, of a schedule from `check_schedule`."""
    return schedule if len(schedule) == 1 else schedule[steps]
