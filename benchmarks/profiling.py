"""Where the time of a DuckDB fit goes, and how long its statements take with no Python between them."""

import time
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

from sqltree.engines.duckdb.engine import DuckDBEngine

PHASES = {
    "sqltree_counted": "histograms",
    "sqltree_routed": "routing",
    "sqltree_visit": "routing",
    "sqltree_encoded": "encoding",
    "sqltree_part": "encoding",
}
"""A statement's phase, by the first of these names of steps that it holds. Most other statements describe the table."""


class Recording:
    """The statements of the latest fit, each with its seconds and the engine's method that ran it."""

    def __init__(self):
        self.statements, self.frames, self.seconds = [], {}, 0.0

    @contextmanager
    def recording(self):
        self.statements, self.frames, register = [], {}, DuckDBEngine.register

        def timed(method):
            def run(engine, text):
                start = time.perf_counter()
                result = method(engine, text)
                self.statements.append((method.__name__, text, time.perf_counter() - start))
                return result

            return run

        def remember(engine, frame):
            table = register(engine, frame)
            self.frames[table.name] = frame
            return table

        methods = {"_execute": timed(DuckDBEngine._execute), "_fetch": timed(DuckDBEngine._fetch), "register": remember}
        with patch.multiple(DuckDBEngine, **methods):
            start = time.perf_counter()
            yield
            self.seconds = time.perf_counter() - start

    def bare_sql_seconds(self, con):
        """Run the statements again. No planner that sends them could be faster."""
        for name, frame in self.frames.items():
            con.register(name, frame)
        start = time.perf_counter()
        for method, text, _ in self.statements:
            if method == "_fetch":
                con.sql(text).to_arrow_table()
            else:
                con.execute(text)
        return time.perf_counter() - start

    def summary(self, con):
        phases = Counter()
        for _, text, seconds in self.statements:
            phases[next((phase for step, phase in PHASES.items() if step in text), "describing")] += seconds
        phases["Python"] = self.seconds - phases.total()
        shares = ", ".join(f"{phase} {seconds / self.seconds:.0%}" for phase, seconds in phases.most_common())
        return f"{shares}; its {len(self.statements)} statements alone {self.bare_sql_seconds(con):.2f} s"
