"""Chooses a default backend from many runs."""
