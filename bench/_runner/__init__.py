"""Carries out a plan: starts workers, gives them turns and writes the record."""
