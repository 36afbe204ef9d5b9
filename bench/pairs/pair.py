"""What the sweep needs to know of an estimator and its peer."""

import dataclasses
from collections.abc import Callable

CLASSIFY = "fit predict decision_function score"


@dataclasses.dataclass
class Pair:
    """`usual` is the usual number of rows at up to 30 features; wider tables have a tenth."""

    ours: Callable
    peer: Callable
    methods: str
    usual: int = 10_000
    sparse: bool = False
    kind: str = "table"
