"""The scripts in sql/ must match the SQL that the package generates, and must run unchanged."""

import pytest

from sql.generate import FOLDER, create_penguins, scripts, statements


def test_the_scripts_are_up_to_date(database):
    if type(database.con).__module__.startswith("psycopg2"):
        pytest.skip("The scripts show psycopg 3, which needs fewer settings")
    for path, text in scripts(database).items():
        assert path.read_text() == text, f"Run python -m sql.generate to update {path.name}"


def test_the_scripts_run(database):
    create_penguins(database, (FOLDER / "penguins.sql").read_text())
    for path in (f"{database.name}/fit.sql", f"{database.name}/score.sql"):
        results = [database.run(statement) for statement in statements((FOLDER / path).read_text())]
    (scores,) = results
    assert len(scores) == 344
    assert sum(row[0] == row[-1] for row in scores) > 250
