"""The compiler from a fitted model to SQL. Every prediction comes from it."""
