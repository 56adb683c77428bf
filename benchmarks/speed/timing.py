"""The time and peak memory of whole processes."""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

_MAX_RUNS = 5
_TIME_BUDGET_SECONDS = 12


class Timing(NamedTuple):
    seconds: float
    gigabytes: float | None = None


def measure_median(run: Callable[[], Timing], time_budget: float = _TIME_BUDGET_SECONDS) -> Timing:
    """Return the median of a few runs, which stop after `time_budget` seconds."""
    runs = [run()]
    while len(runs) < _MAX_RUNS and sum(timing.seconds for timing in runs) < time_budget:
        runs.append(run())
    return runs[0]._replace(seconds=median(timing.seconds for timing in runs))


def measure_process(
    command: Sequence[object] | str, cold: bool = False, time_budget: float = _TIME_BUDGET_SECONDS
) -> Timing:
    """Measure with GNU time; a string runs in a shell. `cold` empties the numba and Matplotlib caches, as in Galaxy."""
    words = ["bash", "-ec", command] if isinstance(command, str) else list(map(str, command))

    def run() -> Timing:
        with TemporaryDirectory() as directory:
            report = Path(directory, "report")
            caches = (
                {"NUMBA_CACHE_DIR": directory, "MPLCONFIGDIR": directory, "MPL_IGNORE_SYSTEM_FONTS": "1"}
                if cold
                else {}
            )
            timed = ["/usr/bin/time", "--format", "%e %M", "--output", report, *words]
            done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | caches)
            if done.returncode:
                raise RuntimeError(f"{' '.join(words)[:500]} failed:\n{done.stderr.decode()[-2000:]}")
            seconds, kibibytes = map(float, report.read_text().split())
        return Timing(seconds, kibibytes * 1024 / 1e9)

    return measure_median(run, time_budget)
