"""A search is analysed as any run is."""

from bench._workloads.standard.figures import ANALYSIS

__all__ = ["ANALYSIS"]
