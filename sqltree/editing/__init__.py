"""Changing a fitted tree: a split by hand, a subtree learned again, or counts from other data."""
