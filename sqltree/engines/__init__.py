"""Database engines: the only code that runs SQL or talks to a driver."""
