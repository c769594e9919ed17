"""Reports of a fitted tree: text, rules, DataFrames, diagrams, charts and HTML."""
