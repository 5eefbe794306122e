"""Splits an exception into what is printed to the log, and what the runner may record."""

import errno
import inspect
import sys
import traceback
from collections.abc import Collection
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from types import FrameType

from bench._api.errors import (
    BenchError,
    Fallback,
    InputError,
    RequestFailed,
    Unavailable,
    Unspeakable,
)
from bench._worker.protocol import Error, ErrorKind

_KINDS: dict[ErrorKind, type[BenchError]] = {
    "input": InputError,
    "unavailable": Unavailable,
    "fallback": Fallback,
    "unspeakable": Unspeakable,
    "request": RequestFailed,
}
_EXHAUSTED = ("out of memory", "can't allocate memory", "failed to allocate memory")
_INSTALLED = {"site-packages", "dist-packages"}
_FRAMES = 6

_Frames = list[tuple[FrameType, int]]


@dataclass(frozen=True)
class Reporter:
    ours: Collection[str] = ()
    """The packages of bench and of the plugins."""
    is_private: bool = False
    """If so, only the messages that those packages wrote for the user leave the log."""

    def __call__(self, error: Exception) -> Error:
        frames = list(traceback.walk_tb(error.__traceback__))
        is_users = self.is_private and _package(frames[-1][0]) not in self.ours
        fitting = (kind for kind, meant in _KINDS.items() if isinstance(error, meant))
        kind: ErrorKind = next(fitting, "failed")
        if isinstance(error, BenchError) and not is_users:
            if error.quote:
                sys.stderr.write(f"{error.cause} It said: {error.quote}\n")
            return Error(kind, error.cause, error.remedy, getattr(error, "kind", ""))

        callers = self.ours if is_users else ["bench"]
        beyond = list(dropwhile(lambda at: _package(at[0]) in callers, frames))
        # A runtime may print the cause just before, and the log keeps only its end.
        traceback.print_exception(error, limit=-min(len(beyond) or _FRAMES, _FRAMES))
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Error("disk", "", code=str(error.errno))
        name, said = type(error).__name__, str(error).strip().partition("\n")[0]
        if isinstance(error, MemoryError) or any(words in said.lower() for words in _EXHAUSTED):
            kind = "out-of-memory"
        if self.is_private:
            return Error(kind, f"It raised {name}{_place(beyond) if is_users else ''}.", code=name)
        return Error(kind, f"{name}: {said}" if said else name)


def _place(frames: _Frames) -> str:
    """Name the last line of the user's own, or else of a library's."""
    python = Path(inspect.__file__).parent
    # That module is the hook of `--revisions`, which raises on behalf of a call.
    callers = [at for at in frames if _package(at[0]) != "sitecustomize"] or frames
    places = [(Path(frame.f_code.co_filename), line) for frame, line in callers]
    own = [
        (file, line)
        for file, line in places
        if file.is_file() and _INSTALLED.isdisjoint(file.parts) and python not in file.parents
    ]
    file, line = (own or places)[-1]
    return f" at {file.name}, line {line}"


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]
