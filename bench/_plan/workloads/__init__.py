"""What a run asks of its backends. Each kind is a module here, named by `Settings.workload`."""

from importlib import import_module

from bench._plan.workloads.standard import Workload
from bench._record.header import Settings


def workload_of(settings: Settings) -> type[Workload]:
    kind: type[Workload] = import_module(f"{__name__}.{settings.workload}").WORKLOAD
    return kind
