"""Tables, queries, files and frames as rows that an engine can read, and the role of each column."""
