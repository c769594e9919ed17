"""What each statement of a fit is for, as the comment that the scripts put above it."""

import re

PURPOSES = {
    r"TXID_CURRENT": "Look for an open transaction of the user's: only inside one do two statements get the same id.",
    r"lock_configuration": "Read the settings that the fit may change, so that it can restore them.",
    r"sqlite_stmt": "Look for a half-read result, which would keep temporary tables from being dropped.",
    r"pragma_\w+_column_names": "Read a setting that would change the names of result columns.",
    r"pragma_query_only": "Check that the connection may create temporary tables.",
    r"CURRENT_SETTING\('client_encoding": "Use UTF-8 during the call, and then the connection's own encoding again.",
    r"FROM pg_type": "Look up the types of the source's columns.",
    r"system\.settings": "Read the settings that the queries depend on. The driver then sets those that differ.",
    r"^SET prefer_column": "Give the queries the meaning that they have in standard SQL.",
    r"AS probe|^SELECT \* FROM \"sqltree_1": "Check that a temporary table can be created and read.",
    r"SET_CONFIG": "For this transaction, turn off JIT compilation and give aggregates enough memory.",
    r"HAS_DATABASE_PRIVILEGE": "Check that temporary tables are allowed, and that the transaction has a snapshot.",
    r"^(BEGIN|SAVEPOINT)": "Start a transaction, so that all queries see the source in one state.",
    r"^SET TRANSACTION": "Keep one snapshot for the whole transaction.",
    r"^(COMMIT|RELEASE)": "End the transaction. From here on, only the working table is read.",
    r"^ROLLBACK": "End the transaction, which also undoes the settings.",
    r"DUCKDB_VIEWS|sqlite_master|pg_class|system\.tables|^EXPLAIN": (
        "Find out whether the source is a stored table, which is cheap to read again, or a view to copy."
    ),
    r"LIMIT 0$": "Get the names and types of the source's columns.",
    r"PRAGMA_TABLE_XINFO": "Get the declared type of each column.",
    r"TYPEOF": "Find out which kinds of value each column really holds.",
    r"AS total FROM": "Take a checksum of the source. It must be the same before and after the source is read.",
    r"AS labelled": "Count the rows, and those that have a target.",
    r"AS x0_min|AS x1_min": "Count the NULLs of each feature, and find the range of each number.",
    r"SELECT y AS value": "Count the rows of each class.",
    r"SELECT x\d+ AS value": "Count the distinct values of the features of one type. They become the bins.",
    r"^CREATE .* sqltree_encoded": "Encode: store each row's class index, with its bin codes packed into `codes0`.",
    r"^CREATE .* sqltree_routed": (
        "Route each row to its child node. `splits` says which code to read and what to compare it with, and `routes`"
        " gives the child. While the tree grows, a row with a missing value joins both children, each with a share of"
        " its weight."
    ),
    r"^ANALYZE": "Give the optimizer statistics on the temporary table.",
    r"AS slot_bin,": "Count the histograms of a level. `slot_bin` packs a node, a class and the bin of a feature.",
    r"AS node, y,": (
        "Count the classes in each node. This is done for the root before the tree grows, and for the finished tree"
        " with each row in one branch."
    ),
    r"^TRUNCATE": "Free the disk space of a temporary table now, instead of at the end of the transaction.",
    r"^DROP": "Drop a temporary table that is no longer needed.",
}


def purpose_of(statement):
    """Return the first purpose whose pattern is found in the statement."""
    text = " ".join(statement.split())
    for pattern, purpose in PURPOSES.items():
        if re.search(pattern, text):
            return purpose
    raise ValueError(f"sql/purposes.py does not say what this statement is for: {text}")
