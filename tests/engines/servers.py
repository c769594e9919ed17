"""Throw-away servers for tests and benchmarks: PostgreSQL on a socket in a temporary folder, and Spark on loopback."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

# On a few hundred rows, Spark spends its time on planning and compiling, so these settings cut both.
SMALL_DATA = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.adaptive.enabled": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": False,
}


def postgres_bin_directory():
    """Return the folder that holds initdb and pg_ctl, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else None


def missing(engine):
    """Return the name of a missing requirement of an engine, or None if all are installed."""
    needs = {
        "postgres": {"psycopg": find_spec("psycopg"), "the PostgreSQL server": postgres_bin_directory()},
        "spark": {"pyspark": find_spec("pyspark"), "Java": shutil.which("java") or os.environ.get("JAVA_HOME")},
    }
    return next((requirement for requirement, found in needs.get(engine, {}).items() if not found), None)


@contextmanager
def postgres_server():
    """Start a server and yield its superuser's URL. Any other role needs a password."""
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.

    def run(program, *arguments):
        command = [postgres_bin_directory() / program, "-D", data, *arguments]
        done = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        data = Path(folder, "data")
        if user:
            shutil.chown(folder, user)
        run("initdb", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
        (data / "pg_hba.conf").write_text("local all postgres trust\nlocal all all scram-sha-256\n")
        run("pg_ctl", "start", "--log=log", "-o", f"-c listen_addresses='' -c fsync=off -k {folder}")
        try:
            yield f"postgresql://postgres@{quote(folder, safe='')}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def spark_session(master="local[2]", settings=None):
    """Start and yield a session whose warehouse is a temporary folder."""
    import pyspark
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_HOME=pyspark.__path__[0], PYSPARK_PYTHON=sys.executable)
    with tempfile.TemporaryDirectory(prefix="spark") as folder:
        defaults = {
            "spark.driver.host": "127.0.0.1",
            "spark.log.level": "ERROR",
            "spark.sql.shuffle.partitions": 2,
            "spark.sql.warehouse.dir": folder,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        with SparkSession.builder.master(master).config(map=defaults | (settings or {})).getOrCreate() as session:
            yield session
