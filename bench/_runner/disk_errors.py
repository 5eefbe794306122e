"""Turns a full or failing disk into a message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bench._api.errors import BenchError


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
