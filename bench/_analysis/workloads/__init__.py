"""What differs in analysing each workload. Its module here is named by `Settings.workload`."""

from importlib import import_module

from bench._analysis.workloads.standard import Analysis
from bench._record.header import Settings


def analysis_of(settings: Settings) -> Analysis:
    found: Analysis = import_module(f"{__name__}.{settings.workload}").ANALYSIS
    return found
