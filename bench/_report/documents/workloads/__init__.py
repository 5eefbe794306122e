"""What differs in each workload's report. Its module here is named by `Settings.workload`."""

from importlib import import_module

from bench._record.header import Settings
from bench._report.documents.workloads.standard import Presentation


def presentation_of(settings: Settings) -> Presentation:
    found: Presentation = import_module(f"{__name__}.{settings.workload}").PRESENTATION
    return found
