"""Export a tree as a dbt model, and build it with dbt-duckdb. dbt needs only the SQL file, not sqltree."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import sqltree

PENGUINS = Path(__file__).with_name("penguins.csv")
PROJECT = """
name: penguins
profile: penguins
flags:
  send_anonymous_usage_stats: false
"""
PROFILES = """
penguins:
  target: dev
  outputs:
    dev: {type: duckdb, path: warehouse.duckdb}
"""
SUMMARY = """
SELECT species, prediction, count(*) AS penguins FROM {{ ref('penguin_scores') }} GROUP BY ALL ORDER BY ALL
"""

if not shutil.which("dbt"):
    sys.exit("This example runs the dbt command. Install it with: pip install dbt-duckdb")

tree = sqltree.fit(PENGUINS, target="species")

# The ref() passes through, so dbt builds `penguins` first. For another warehouse, add dialect="snowflake", say.
model = tree.to_sql("{{ ref('penguins') }}", keep=["species", "island"], proba=True)
print(model, end="\n\n", flush=True)

files = {
    "dbt_project.yml": PROJECT,
    "profiles.yml": PROFILES,
    "seeds/penguins.csv": PENGUINS.read_text(encoding="utf-8"),
    "models/penguin_scores.sql": "{{ config(materialized='table') }}\n\n" + model,
}
with tempfile.TemporaryDirectory() as project:
    for name, text in files.items():
        Path(project, name).parent.mkdir(exist_ok=True)
        Path(project, name).write_text(text, encoding="utf-8")
    options = ["--quiet", "--project-dir", project, "--profiles-dir", project]
    subprocess.run(["dbt", "build", *options], cwd=project, check=True)
    subprocess.run(["dbt", "show", "--inline", SUMMARY, "--limit", "9", *options], cwd=project, check=True)
