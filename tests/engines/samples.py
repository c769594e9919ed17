"""A sample table to fit on every engine, and helpers that compare trees and interrupt fits."""

import logging
import os
import signal
import threading
import time
from contextlib import contextmanager
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest


def customers(rows=300):
    """Return features of each common kind, some with NULLs, the targets `churn` and `spend`, and a weight `w`."""
    rng = np.random.default_rng(0)
    age, income = rng.integers(18, 80, rows), rng.lognormal(3, 1, rows)
    plan, member = rng.choice(["basic", "plus", "pro"], rows), rng.random(rows) < 0.4
    days = rng.integers(0, 40, rows)
    score = 2.0 * (age < 35) + 1.5 * (plan == "basic") - 1.5 * member + (days > 30) + rng.normal(0, 0.6, rows)
    return pa.table(
        {
            "id": np.arange(rows),
            "age": pa.array(age, mask=rng.random(rows) < 0.1),
            "income": income,
            "plan": pa.array(plan, mask=rng.random(rows) < 0.1),
            "member": member,
            "joined": [date(2024, 1, 1) + timedelta(int(day)) for day in days],
            "churn": np.where(score > 1, "yes", "no"),
            "spend": 10 * score + income / 10,
            "w": rng.integers(1, 4, rows),
        }
    )


FEATURES = ["age", "income", "plan", "member", "joined"]


def assert_same_tree(tree, expected):
    """Assert that two trees have the same splits, classes and node statistics, and are not trivial."""

    def structure(tree):
        return [(node.id, node.feature, node.threshold, str(node.condition)) for node in tree.nodes]

    assert expected.n_leaves > 2
    assert structure(tree) == structure(expected)
    assert [(type(c), c) for c in tree.classes] == [(type(c), c) for c in expected.classes]
    for node, expected_node in zip(tree.nodes, expected.nodes, strict=True):
        assert (node.n, node.prediction) == pytest.approx((expected_node.n, expected_node.prediction))
        assert node.counts == pytest.approx(expected_node.counts)


@contextmanager
def before_statement(fragment, action):
    """Call `action` once, just before the first SQL statement that contains `fragment`."""
    pending = [action]

    def on_log_record(record):
        if pending and fragment in record.getMessage():
            pending.pop()()

    log = logging.getLogger("sqltree.sql")
    level = log.level
    log.setLevel(logging.DEBUG)
    log.addFilter(on_log_record)
    try:
        yield
    finally:
        log.removeFilter(on_log_record)
        log.setLevel(level)
    assert not pending, f"No statement held {fragment}"


@contextmanager
def ctrl_c(after, within=2):
    """Send SIGINT after `after` seconds, and expect KeyboardInterrupt within `within` more seconds."""
    timer = threading.Timer(after, os.kill, [os.getpid(), signal.SIGINT])
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()
    assert time.monotonic() - start < after + within
