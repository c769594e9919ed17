"""The database side of training: the GROUP BY queries of a level, and the queries that route rows down a tree."""
