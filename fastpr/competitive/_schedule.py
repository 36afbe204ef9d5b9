"""Rates and radii that shrink as training goes on."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from ..backend._checks import check_choice, check_number

# Each decay is a straight line in some power of the value; 0 stands for its logarithm.
DECAYS = {"linear": 1, "exponential": 0, "inverse": -1}


class Schedule(NamedTuple):
    """A value that goes from `first` to `last`, and then stays."""

    first: float
    last: float
    power: int

    @classmethod
    def checked(cls, name: str, ends: Any, decay: object) -> "Schedule":
        """Return the schedule of a parameter that is a constant or (first, last)."""
        pair = (ends, ends) if isinstance(ends, numbers.Real) else ends
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise TypeError(f"{name} must be a number or (first, last), not {ends!r}")
        first, last = (check_number(name, end, 0) for end in pair)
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
