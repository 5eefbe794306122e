"""Commands that use workers and write no record."""
