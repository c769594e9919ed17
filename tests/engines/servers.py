"""Throw-away servers for tests and benchmarks. Each listens on a socket in a temporary folder, or on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

# On a few hundred rows, Spark spends its time on planning and compiling, so these settings cut both.
SMALL_DATA = {
    "spark.driver.memory": "3g",  # The default of 1g can run out, when a session has served many tests.
    "spark.buffer.pageSize": "2m",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.adaptive.enabled": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": False,
}
SPARK_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.sql.shuffle.partitions": 2,
    "spark.ui.enabled": False,
    "spark.ui.showConsoleProgress": False,
}
START_SECONDS = 200
"""How long a server may take to start."""


def postgres_bin_directory():
    """Return the folder that holds initdb and pg_ctl, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


def mysql_program(engine):
    """Return the server program of "mysql" or "mariadb", or None. MariaDB also installs a link named mysqld."""
    name = {"mysql": "mysqld", "mariadb": "mariadbd"}[engine]
    programs = (Path(folder, name) for folder in [*os.get_exec_path(), "/usr/sbin"])
    return next((program for program in programs if program.is_file() and program.resolve().name == name), None)


def trino_prefix():
    """Return the conda environment that holds Trino and its Java, or None."""
    found = shutil.which("trino-server")
    return Path(found).parents[1] if found else None


def missing(engine):
    """Return the name of a missing requirement of an engine, or None if all are installed."""
    needs = {
        "sqlalchemy": {name: find_spec(name) for name in ("sqlalchemy", "duckdb_engine")},
        "postgres": {
            "psycopg": find_spec("psycopg"),
            "psycopg2": find_spec("psycopg2"),
            "the PostgreSQL server": postgres_bin_directory(),
        },
        "spark": {"pyspark": find_spec("pyspark"), "Java": shutil.which("java") or os.environ.get("JAVA_HOME")},
        "spark_connect": {"pyspark[connect]": find_spec("pyspark") and find_spec("grpc"), "Java": shutil.which("java")},
        "clickhouse": {name: find_spec(name) for name in ("chdb", "clickhouse_connect")},
        "mysql": {"pymysql": find_spec("pymysql"), "the MySQL server": mysql_program("mysql")},
        "mariadb": {"pymysql": find_spec("pymysql"), "the MariaDB server": mysql_program("mariadb")},
        "trino": {"trino": find_spec("trino"), "the Trino server": trino_prefix()},
        "googlesql": {"zetasql": find_spec("zetasql")},
    }
    return next((requirement for requirement, found in needs.get(engine, {}).items() if not found), None)


@contextmanager
def postgres_server(standby_of=None):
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
        if standby_of:
            run("pg_basebackup", f"--dbname={standby_of}", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        else:
            run("initdb", "--username=postgres", "--encoding=UTF8", "--no-locale", "--no-sync")
        rules = ["local all postgres trust", "local replication postgres trust", "local all all scram-sha-256", ""]
        (data / "pg_hba.conf").write_text("\n".join(rules))
        # A vacuum on the primary would cancel a query of the standby at a random moment.
        options = f"-c listen_addresses='' -c fsync=off -c autovacuum=off -c max_standby_streaming_delay=0 -k {folder}"
        run("pg_ctl", "start", "--log=log", "-o", options)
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
        settings = {**SPARK_DEFAULTS, "spark.log.level": "ERROR", "spark.sql.warehouse.dir": folder, **(settings or {})}
        with SparkSession.builder.master(master).config(map=settings).getOrCreate() as session:
            yield session


@contextmanager
def spark_connect_session(settings=None):
    """Start a Spark Connect server in a process of its own, and yield a session on it."""
    import pyspark
    from pyspark.sql.connect.session import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_HOME=pyspark.__path__[0], PYSPARK_PYTHON=sys.executable)
    port = unused_port()
    address = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [Path(pyspark.__path__[0], "bin/spark-submit"), "--master", "local[2]"]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    command += [f"--conf={key}={value}" for key, value in {**SPARK_DEFAULTS, **address, **(settings or {})}.items()]
    with (
        tempfile.TemporaryDirectory(prefix="spark") as folder,
        running([*command, "spark-internal"], folder, ready="Spark Connect server started"),
        SparkSession(f"sc://127.0.0.1:{port}") as session,
    ):
        # The builder would do this too, but would also switch any classic session of this process to Connect.
        SparkSession._set_default_and_active_session(session)
        yield session


def clickhouse_session():
    """Return a chdb session, which has an empty server of its own in memory."""
    from chdb.session import Session

    return Session()


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


@contextmanager
def mysql_server(engine):
    """Start a server of "mysql" or "mariadb" and yield the path of its socket."""
    with tempfile.TemporaryDirectory(prefix=engine) as folder:
        data, socket_path = Path(folder, "data"), Path(folder, "socket")
        data.mkdir()
        command = [mysql_program(engine), "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={data}"]
        command += ["--skip-log-bin", "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync"]
        if engine == "mysql":
            subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True, timeout=START_SECONDS)
        command += ["--skip-networking", f"--socket={socket_path}"]
        command += ["--mysqlx=OFF"] if engine == "mysql" else ["--skip-grant-tables"]
        with running(command, folder, ready="ready for connections"):
            yield str(socket_path)


@contextmanager
def trino_server():
    """Start a server whose only catalog is `memory`, and yield its port on 127.0.0.1."""
    home = trino_prefix() / "opt/trino-server"
    port = unused_port()
    with tempfile.TemporaryDirectory(prefix="trino") as folder:
        catalogs, plugins = Path(folder, "etc/catalog"), Path(folder, "plugin")
        catalogs.mkdir(parents=True)
        (catalogs / "memory.properties").write_text("connector.name=memory\n")
        plugins.mkdir()
        (plugins / "memory").symlink_to(home / "plugin/memory")
        settings = {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{port}",
            "query.max-run-time": "200s",
        }
        Path(folder, "config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        options = ["-Xmx6G", "-XX:+ExitOnOutOfMemoryError", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M"]
        options += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=config.properties"]
        command = [trino_prefix() / "bin/java", *options, "-cp", home / "lib/*", "io.trino.server.TrinoServer"]
        with running(command, folder, ready="SERVER STARTED"):
            yield port


@contextmanager
def running(command, folder, ready):
    """Run a server in a folder, wait until its log holds the text `ready`, and kill it on leaving."""
    log = Path(folder, "log")
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while ready not in (text := log.read_text(errors="replace")):
                assert process.poll() is None and time.monotonic() < deadline, text[-4000:]
                time.sleep(0.1)
            yield
        finally:
            process.kill()
