"""Pure functions from a record to figures."""
