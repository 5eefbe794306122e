"""What differs in each workload's report. Its module here is named by `Settings.workload`."""

from importlib import import_module

from bench._record.header import Settings
from bench._workloads.standard.words import Presentation


def presentation_of(settings: Settings) -> Presentation:
    found: Presentation = import_module(f"bench._workloads.{settings.workload}.words").PRESENTATION
    return found
