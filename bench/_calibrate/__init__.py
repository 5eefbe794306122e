"""Holds the harness against known costs."""
