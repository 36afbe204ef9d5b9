"""The quality of a fit with no parameters, beside the peer's with none, over many seeds.

``python -m bench.quality [PATTERN]`` prints the table. Each module here lists its `JOBS`.
"""

import dataclasses
from collections.abc import Callable


@dataclasses.dataclass
class Job:
    """`ours` and `theirs` take a seed, fit, and return the `measure`.

    `theirs` may be a published figure instead.
    """

    name: str
    measure: str
    ours: Callable
    peer: str
    theirs: Callable | float
    n_seeds: int = 10
