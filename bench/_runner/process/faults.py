"""The ways in which a worker or the disk fails, as the runner sees them."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bench._api.errors import BenchError, InputError
from bench._record.header import Failed
from bench._worker.protocol import Error

LONGEST_REASON = 400
"""In a record. Cut only after scrubbing, which must see a secret whole."""


class WorkerFault(BenchError):
    def __init__(self, status: Failed, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.status = status


class Declined(WorkerFault):
    """The backend cannot speak one sentence. Where the run can do without it, the rest go on."""


class RequestFault(WorkerFault):
    """A request failed, and the worker can take another."""

    def __init__(self, kind: str, cause: str, remedy: str) -> None:
        super().__init__("failed", cause, remedy)
        self.kind = kind


def exception_for(error: Error) -> Exception:
    match error.kind:
        case "disk":  # No fault of the backend's: the run stops, to be resumed.
            return OSError(int(error.code), os.strerror(int(error.code)))
        case "input":
            return InputError(error.cause, error.remedy)
        case "unspeakable":
            return Declined("failed", error.cause, error.remedy)
        case "request":
            return RequestFault(error.code, error.cause, error.remedy)
        case status:
            return WorkerFault(status, error.cause, error.remedy)


@contextmanager
def explaining_disk_errors(work: str, next_step: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        raise BenchError(
            f"The {work} stopped: {error.strerror or error}{where}.",
            f"Free some disk space or mend that, then {next_step()}.",
        ) from error
