"""What differs in analysing each workload. Its module here is named by `Settings.workload`."""

from importlib import import_module

from bench._record.header import Settings
from bench._workloads.standard.figures import Analysis


def analysis_of(settings: Settings) -> Analysis:
    found: Analysis = import_module(f"bench._workloads.{settings.workload}.figures").ANALYSIS
    return found
