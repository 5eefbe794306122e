"""What a run asks of its backends. Each kind is a module here, named by `Settings.workload`."""

from importlib import import_module

from bench._record.header import Settings
from bench._workloads.standard.plan import Workload


def workload_of(settings: Settings) -> type[Workload]:
    kind: type[Workload] = import_module(f"bench._workloads.{settings.workload}.plan").WORKLOAD
    return kind
