"""A race is one workload run by fastpr and by its rivals."""

import dataclasses
import time
from collections.abc import Callable

import pytest

OURS = "fastpr"
ROUND_SECONDS = 1.0
# A warm-up changes little in a call this long, so a peer makes it once.
LONG_SECONDS = 10.0
# Long enough for the last entrant's OpenMP threads to stop spinning.
PAUSE_SECONDS = 0.25

RESULTS = {}


@dataclasses.dataclass(eq=False)
class Race:
    """`entrants` maps names to functions of the workload's data.

    Each does its set-up and returns `(call, quality)`: only `call()` is timed, and
    `quality(result)` describes its result. Importing a peer with
    `pytest.importorskip` makes it show as absent where it is.
    """

    name: str
    target: float | None
    data: Callable
    entrants: dict[str, Callable]


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def as_test(*races):
    """Return a test function that runs every entrant of every race."""
    entries = [
        pytest.param(race, name, id=f"{race.name}: {name}")
        for race in races
        for name in race.entrants
    ]

    @pytest.mark.parametrize(("race", "entrant"), entries)
    def test(race, entrant):
        results = RESULTS.setdefault(race, {})
        call, quality = race.entrants[entrant](race.data())
        time.sleep(PAUSE_SECONDS)
        if entrant == OURS:
            call()  # it may compile, and then says little about the later ones
        seconds, result = timed(call)
        if entrant == OURS or seconds < LONG_SECONDS:
            rounds = min(max(int(ROUND_SECONDS / seconds), 5 if entrant == OURS else 1), 50)
            seconds = min(seconds, *(timed(call)[0] for _ in range(rounds)))
        results[entrant] = (seconds, quality(result))

    return test


def _duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.999 else f"{seconds * 1e3:.3g} ms"


def table():
    """Yield the results as the lines of a Markdown table."""
    yield "| Workload | fastpr | Fastest peer | Ratio | Target | Quality: ours; theirs |"
    yield "|---|---|---|---|---|---|"
    for race, results in RESULTS.items():
        if OURS not in results:
            continue
        seconds, quality = results[OURS]
        peers = sorted((result, name) for name, result in results.items() if name != OURS)
        absent = [f"{name} absent" for name in race.entrants if name not in results]
        rival, ratio, target = absent, "", f"{race.target:g}×" if race.target else ""
        if peers:
            (peer_seconds, peer_quality), name = peers[0]
            times = peer_seconds / seconds
            rival = [f"{name} {_duration(peer_seconds)}", *absent]
            ratio = f"{times:,.{1 if times < 100 else 0}f}×"
            target += " missed" if times < (race.target or 0) else ""
            quality += f"; {peer_quality}" if peer_quality != quality else " both" * bool(quality)
        cells = (race.name, _duration(seconds), ", ".join(rival), ratio, target, quality)
        yield f"| {' | '.join(cells)} |"
