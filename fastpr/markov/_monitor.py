"""The course of a fit, and the rule that ends it."""

import copy
import dataclasses
import math
from typing import Any

from ..backend.core import check_number


@dataclasses.dataclass
class Monitor:
    """The log-likelihood before each iteration, under the names of hmmlearn's monitor."""

    tol: float | None
    n_iter: int
    verbose: bool
    history: list[float] = dataclasses.field(default_factory=list)
    iter: int = 0
    converged: bool = False

    def report(self, log_prob: float) -> None:
        """Record an iteration, and whether it gained less than `tol`."""
        if self.history and self.tol is not None:
            self.converged = bool(log_prob - self.history[-1] < self.tol)
        self.history.append(log_prob)
        self.iter += 1


class Monitored:
    """An estimator's `monitor_`, `n_iter_` and `converged_`."""

    tol: float | None
    n_iter: int
    verbose: bool

    @property
    def monitor_(self) -> Any:
        """The course of the last fit. One that a user assigns ends the fits by its own rule."""
        if "monitor_" in self.__dict__:
            return self.__dict__["monitor_"]
        return Monitor(self.tol, self.n_iter, self.verbose)

    @monitor_.setter
    def monitor_(self, monitor: Any) -> None:
        needed = "report", "converged", "history", "iter"
        if lacking := [name for name in needed if not hasattr(monitor, name)]:
            raise TypeError(f"monitor_ must have {', '.join(lacking)}, as hmmlearn's does")
        self.__dict__["monitor_"] = monitor

    def _check_tol(self) -> None:
        if self.tol is not None and self.tol != -math.inf:
            check_number("tol", self.tol)

    def _new_monitor(self) -> Any:
        if type(self.monitor_) is Monitor:
            return Monitor(self.tol, self.n_iter, self.verbose)
        # A copy, so that a fit that fails changes nothing.
        monitor = copy.copy(self.monitor_)
        monitor.history, monitor.iter = copy.copy(monitor.history), 0
        monitor.history.clear()
        return monitor

    def _record(self, monitor: Any, converged: bool) -> None:
        self.monitor_, self.n_iter_, self.converged_ = monitor, monitor.iter, bool(converged)
        if type(monitor) is Monitor:
            monitor.converged = converged
