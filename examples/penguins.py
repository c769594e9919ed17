"""Learn the species of a penguin inside DuckDB, read the tree, and score a table with its SQL."""

from pathlib import Path

import duckdb

import sqltree

con = duckdb.connect()
con.read_csv(Path(__file__).with_name("penguins.csv")).to_table("penguins")

tree = sqltree.fit("penguins", target="species", con=con)
print(tree, end="\n\n")

# The query is all that scoring needs: it runs without sqltree, and without Python.
query = tree.to_sql("penguins")
print(query, end="\n\n")
print(con.sql(f"SELECT species, prediction, count(*) AS penguins FROM ({query}) GROUP BY ALL ORDER BY ALL").df())
