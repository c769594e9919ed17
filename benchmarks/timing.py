"""Timing rivals side by side."""

import os
import platform
import statistics
import time
from importlib.metadata import version


def race(*rivals, runs=3, warm_up=True):
    """Each function's median time and last result. They take turns.

    Calls of many seconds can do without the warm-up, since the median leaves out a slow first run.
    """
    times, results = [[] for _ in rivals], [rival() if warm_up else None for rival in rivals]
    for _ in range(runs):
        for i, rival in enumerate(rivals):
            start = time.perf_counter()
            results[i] = rival()
            times[i].append(time.perf_counter() - start)
    return [(statistics.median(taken), result) for taken, result in zip(times, results, strict=True)]


def machine(*packages):
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, {versions}"
