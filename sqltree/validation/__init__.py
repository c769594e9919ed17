"""Validation: which rows are held out, and how they choose the size and the shrinkage of a tree."""
