"""The versions of the saved format, as msgspec schemas. docs/saved-format.md describes their fields."""
