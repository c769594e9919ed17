"""Choosing an engine."""

import subprocess
import sys

import pandas as pd
import pytest

import sqltree
from sqltree import SQLTreeError


@pytest.mark.parametrize(("con", "description"), [("mysql://ann:sesame@/crm", "a mysql URL"), (7, "a int")])
def test_an_unknown_connection_is_named_without_its_password(con, description):
    with pytest.raises(SQLTreeError, match=f"through {description}\\. .*export.*to_sql") as caught:
        sqltree.fit("t", "y", con=con)
    assert "sesame" not in str(caught.value)


def test_a_missing_driver_names_its_extra(tmp_path):
    """This takes a new process, because a lazy import that another test has resolved cannot fail any more."""
    call = f"sqltree.fit('t', 'y', con='postgresql:///crm?host={tmp_path}')"
    program = f"import sqltree, sys; sys.modules['psycopg'] = None; {call}"
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "SQLTreeError: This connection needs psycopg. Install sqltree with its [postgres] extra." in errors


def test_drivers_are_imported_only_on_use():
    program = "import sqltree.fitting, sys; assert not {'psycopg', 'pyspark'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_frame_with_a_sqlite_connection_is_refused(sqlite_database):
    with pytest.raises(SQLTreeError, match="omit con"):
        sqltree.fit(pd.DataFrame({"x": [1], "y": [1]}), "y", con=sqlite_database.con)
