"""Build models with the `dbt` command and its DuckDB adapter."""

import os
import shutil
import subprocess

import pyarrow.parquet
import pytest

PROJECT = "{name: scores, profile: scores, flags: {send_anonymous_usage_stats: false}}"
PROFILES = "scores: {target: dev, outputs: {dev: {type: duckdb, path: warehouse.duckdb}}}"
SOURCES = """sources: [{name: crm, tables: [{name: leads, meta: {external_location: "leads.parquet"}}]}]"""


def require_dbt():
    if not shutil.which("dbt"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("dbt is not installed")


def build(folder, leads, models):
    """Build these models, and return their rows by name. They can read `source('crm', 'leads')` and `ref('leads')`.

    Rows go in and out as Parquet, since dbt may have another version of DuckDB.
    """
    require_dbt()
    pyarrow.parquet.write_table(leads, folder / "leads.parquet")
    (folder / "models").mkdir()
    files = {
        "dbt_project.yml": PROJECT,
        "profiles.yml": PROFILES,
        "models/sources.yml": SOURCES,
        "models/leads.sql": "SELECT * FROM {{ source('crm', 'leads') }}",
        **{f"models/{name}.sql": "{{ config(materialized='external') }}\n" + text for name, text in models.items()},
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    command = ["dbt", "build", "--project-dir", folder, "--profiles-dir", folder]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return {name: pyarrow.parquet.read_table(folder / f"{name}.parquet").sort_by("id") for name in models}
