"""A search is analysed as any run is."""

from bench._analysis.workloads.standard import ANALYSIS

__all__ = ["ANALYSIS"]
