"""Queries over scored rows: predictions, metrics, segments, rankings and explanations."""
