"""The checks of the manual, and what keeps it current."""
