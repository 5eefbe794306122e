"""Runs the user's code as it is at a git revision, and proves that it did."""
