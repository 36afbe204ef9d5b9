"""Rates and radii that shrink as training goes on."""

from typing import Any, NamedTuple

import numpy as np

from ..backend.core import REAL, check_choice, check_number

# Each decay is a straight line in some power of the value; 0 stands for its logarithm.
DECAYS = {"linear": 1, "exponential": 0, "inverse": -1}
SEQUENCE = tuple | list | np.ndarray


def split_ends(name: str, ends: Any) -> tuple[Any, Any]:
    """Return the unchecked first and last value of a parameter that is a constant or a pair."""
    if isinstance(ends, SEQUENCE) and getattr(ends, "ndim", 1) == 1 and len(ends) == 2:
        return ends[0], ends[1]
    if not isinstance(ends, REAL):
        raise TypeError(f"{name} must be a number or (first, last), not {ends!r}")
    return ends, ends


class Schedule(NamedTuple):
    """A value that goes from `first` to `last`, and then stays."""

    first: float
    last: float
    power: int

    @classmethod
    def checked(cls, name: str, ends: Any, decay: object) -> "Schedule":
        """Return the schedule of a parameter that is a constant or (first, last)."""
        first, last = split_ends(name, ends)
        first, last = check_number(name, first, 0), check_number(name, last, 0)
        power = check_choice("decay", decay, DECAYS)
        # Only a straight line can reach zero.
        return cls(first, last, power if min(first, last) > 0 and first != last else 1)

    def at(self, progress: Any) -> Any:
        """Return the value at one or many points of progress, counted from 0 to 1."""
        progress = np.minimum(progress, 1)
        if self.power == 0:
            return self.first * np.exp(np.log(self.last / self.first) * progress)
        if self.power == -1:
            return self.first / (1 + (self.first / self.last - 1) * progress)
        return self.first + (self.last - self.first) * progress
