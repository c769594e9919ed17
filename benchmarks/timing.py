"""Timing rivals side by side."""

import os
import platform
import statistics
import time
from importlib.metadata import version


def race(*rivals, runs=3):
    """Each function's median time and last result. They take turns, after one warm-up each unless `runs` is 0."""
    times, results = [[] for _ in rivals], [rival() if runs else None for rival in rivals]
    for _ in range(runs or 1):
        for i, rival in enumerate(rivals):
            start = time.perf_counter()
            results[i] = rival()
            times[i].append(time.perf_counter() - start)
    return [(statistics.median(taken), result) for taken, result in zip(times, results, strict=True)]


def machine(*packages):
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()}, {versions}"
