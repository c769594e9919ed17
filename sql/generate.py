"""Write this folder's SQL anew from what sqltree runs on each engine: `python -m sql.generate [ENGINE ...]`."""

import csv
import logging
import re
import sys
from logging.handlers import BufferingHandler
from pathlib import Path
from textwrap import fill
from unittest.mock import patch

import sqltree
from sql.purposes import purpose_of
from sqltree.dialects import Dialect
from sqltree.engines.clickhouse.engine import STANDARD_SQL
from tests.engines import databases

FOLDER = Path(__file__).parent
COLUMNS = {"species": "VARCHAR(9)", "island": "VARCHAR(9)", "flipper_length_mm": "INTEGER", "body_mass_g": "INTEGER"}
OPTIONS = {"max_depth": 2, "prune": "none"}


def table_script():
    """Four columns of the Palmer penguins, in SQL that every engine takes."""
    with (FOLDER.parent / "examples/penguins.csv").open() as file:
        rows = [[row[name] for name in COLUMNS] for row in csv.DictReader(file)]
    cells = ([v if v.isdigit() else "NULL" if v in ("", "NA") else f"'{v}'" for v in row] for row in rows)
    values = fill(", ".join(f"({','.join(row)})" for row in cells), 120)
    columns = ", ".join(f"{name} {type}" for name, type in COLUMNS.items())
    return (
        "-- Generated from examples/penguins.csv: the table that the other scripts read.\n\n"
        f"-- Create the table.\nCREATE TABLE penguins ({columns});\n\n"
        f"-- Fill it with the 344 penguins.\nINSERT INTO penguins VALUES\n{values};\n"
    )


def create_penguins(database, script):
    if database.name == "clickhouse":
        database.run("SET data_type_default_nullable = 1, default_table_engine = 'Memory'")
    for statement in statements(script):
        database.run(statement)


def scripts(database):
    """Make the table in an empty database, fit a tree on it, and give the text of each file by its path."""
    table = table_script()
    create_penguins(database, table)
    if database.name == "sqlite":
        database.con.commit()
    if database.name == "duckdb":
        database.run("SET enable_progress_bar = false")  # Its default depends on how Python was started.

    log, recorder = logging.getLogger("sqltree.sql"), BufferingHandler(capacity=10_000)
    level = log.level
    log.setLevel(logging.DEBUG)
    try:
        with (
            patch.object(log, "handlers", [recorder]),
            patch.object(Dialect, "render", _pretty),
        ):
            tree = sqltree.fit("penguins", "species", con=database.con, **OPTIONS)
    finally:
        log.setLevel(level)

    ran = [re.sub(r"sqltree_[0-9a-f]{8}_", "sqltree_", record.getMessage()) for record in recorder.buffer]
    if database.name == "postgres":
        ran = ["BEGIN", *ran, "ROLLBACK"]  # The driver sends these two.
    if database.name == "clickhouse":
        ran.insert(1, f"SET {', '.join(f'{key} = {value}' for key, value in STANDARD_SQL.items())}")
    options = ", ".join(f"{key}={value!r}" for key, value in OPTIONS.items())
    fit = [f"-- Generated: what sqltree.fit('penguins', 'species', {options}) runs."]
    drawn = "".join(f"\n-- {line}".rstrip() for line in ["", *str(tree).splitlines()])
    score = [f"-- Generated: tree.to_sql('penguins', dialect={database.name!r}) for this tree.{drawn}"]
    scoring = _commented("Score every row of the table.", tree.to_sql("penguins", dialect=database.name))
    return {
        FOLDER / "penguins.sql": table,
        FOLDER / database.name / "fit.sql": _script(
            fit, [_commented(purpose_of(statement), statement) for statement in ran]
        ),
        FOLDER / database.name / "score.sql": _script(score, [scoring]),
    }


def _pretty(dialect, tree):
    """Stand in for `Dialect.render`, with indented lines and each WHEN beside its THEN."""
    return re.sub(r"\n *THEN ", " THEN ", tree.sql(dialect.name, pretty=True))


def statements(script):
    return script.split(";\n")[:-1]


def _commented(comment, statement):
    return f"{fill(comment, 120, initial_indent='-- ', subsequent_indent='-- ')}\n{statement}"


def _script(heading, statements):
    return "\n\n".join([*heading, *(f"{statement};" for statement in statements)]) + "\n"


if __name__ == "__main__":
    for engine in sys.argv[1:] or ["duckdb", "sqlite", "postgres", "spark", "clickhouse"]:
        with databases.temporary(engine) as database:
            for path, text in scripts(database).items():
                path.parent.mkdir(exist_ok=True)
                path.write_text(text)
