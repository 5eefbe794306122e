"""The record: one file a run, raw samples only."""
