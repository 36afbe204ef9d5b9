"""The rules, and the rates and the steepness that LVQ's parameters ask for."""

from collections.abc import Collection
from typing import Any

from ..backend.core import check_choice, check_number
from ._schedule import Schedule

GENERALISED_RULES = ("glvq", "gmlvq", "lgmlvq")
# The rules that learn a metric, and the dimensions of their `omega_`.
OMEGA_AXES = {"gmlvq": 2, "lgmlvq": 3}
# The parameters that only some rules read.
RULES_BY_PARAMETER: dict[str, Collection[str]] = {
    "steepness": GENERALISED_RULES,
    "relevance_rate": OMEGA_AXES,
    "n_components": OMEGA_AXES,
    "window": ["lvq3"],
    "epsilon": ["lvq3"],
}
DEFAULT_RATES = {
    **dict.fromkeys(GENERALISED_RULES, (0.3, 0.01)),
    "lvq1": (0.03, 0.001),
    "olvq1": 0.1,
    "lvq3": (0.03, 0.001),
}
# By default Ω's rate is this over the steps of a fit, so that it moves as far on a small table,
# but within these bounds. A local matrix takes only some of the steps.
RELEVANCE_TRAVEL, RELEVANCE_RATES, LOCAL_RELEVANCE_RATES = 200, (0.003, 0.05), (0.02, 0.05)
# A steep sigmoid heeds only the rows near a border. A small table has too few of those to show
# GMLVQ the relevances, so there it starts flatter: at 1 for so many rows, within these bounds.
ROWS_PER_STEEPNESS, STEEPNESS = 200, (2.0, 10.0)


def rate_schedule(model: Any) -> Schedule:
    """Return the prototypes' rate."""
    ends = DEFAULT_RATES[model.rule] if model.learning_rate is None else model.learning_rate
    return Schedule.checked("learning_rate", ends, "exponential")


def steepness_schedule(model: Any, n_rows: int) -> Schedule:
    """Return the steepness for a table of so many rows."""
    ends = model.steepness
    if isinstance(ends, str):
        lowest, last = check_choice("steepness", ends, {"auto": STEEPNESS})
        first = min(max(n_rows / ROWS_PER_STEEPNESS, lowest), last)
        ends = (first, last) if model.rule in OMEGA_AXES else last
    return Schedule.checked("steepness", ends, "exponential")


def relevance_share(model: Any, n_steps: int) -> float:
    """Return Ω's share of the rate, for a fit of so many steps."""
    if not isinstance(model.relevance_rate, str):
        return check_number("relevance_rate", model.relevance_rate, 0)
    bounds = LOCAL_RELEVANCE_RATES if model.rule == "lgmlvq" else RELEVANCE_RATES
    lowest, highest = check_choice("relevance_rate", model.relevance_rate, {"auto": bounds})
    return min(max(RELEVANCE_TRAVEL / n_steps, lowest), highest)
