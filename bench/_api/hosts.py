"""Where a backend's model runs, and what follows from that for measuring it."""

from dataclasses import dataclass
from typing import Literal

RunsIn = Literal["worker", "child", "elsewhere"]


@dataclass(frozen=True)
class Host:
    worker_is_client: bool
    """Whether the worker only passes requests on, so that its own memory is not the model's."""
    is_started_by_run: bool
    """If not, it has no start or memory to measure."""


HOSTS: dict[RunsIn, Host] = {
    "worker": Host(worker_is_client=False, is_started_by_run=True),
    "child": Host(worker_is_client=True, is_started_by_run=True),
    "elsewhere": Host(worker_is_client=True, is_started_by_run=False),
}
