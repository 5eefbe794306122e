"""Appends to a record so that whatever ends the run, the file can be read and resumed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from bench._api.errors import InputError
from bench._record.data import to_json
from bench._record.events import End, Event
from bench._record.header import Header
from bench._record.played import as_played
from bench._record.record import MAX_BYTES, Record, checksum


def refuse_unwritable(path: Path) -> None:
    """Find out before the slow work whether a new record could be written here."""
    try:
        path.lstat()
        raise _exists(path)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:  # Such as a name that is too long.
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Change --out.") from error
    refuse_unwritable_folder(path.absolute().parent, "--out")


def refuse_unwritable_folder(wanted: Path, flag: str) -> None:
    folder = next(place for place in (wanted, *wanted.parents) if os.path.lexists(place))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write in {folder}.", f"Choose another place with {flag}.")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Lock the record itself: a second writer may share nothing else with this one."""
    with path.open("ab") as file:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError("That run is still going.", "Wait for it, or end it.") from None
            except OSError:  # Some network file systems have no locks.
                pass
        yield


def _exists(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and a record is never overwritten.",
        "Choose another name with --out, or complete that run with --resume.",
    )


def _line(entry: Header | Event) -> bytes:
    if isinstance(entry, Header):
        entry = replace(entry, settings=entry.settings.flat())
    return to_json(entry) + b"\n"


class RecordWriter:
    """Unbuffered: a line is with the kernel before the next request starts."""

    def __init__(self, path: Path, record: Record) -> None:
        self.header = record.header
        self.events = list(record.events)
        self._path = path
        self._file = path.open("ab", buffering=0)

    @classmethod
    def create(cls, path: Path, header: Header) -> "RecordWriter":
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise _exists(path) from None
        try:
            path.write_bytes(_line(header))
        except BaseException:
            path.unlink()
            raise
        return cls(path, Record(header, ()))

    @classmethod
    def reopen(cls, path: Path, record: Record) -> "RecordWriter":
        """Continue `record`, which was read from `path`, after mending its last line."""
        with path.open("r+b") as file:
            data = file.read()
            tail = data.rpartition(b"\n")[2]
            try:
                msgspec.json.decode(tail)
                file.write(b"\n")
            except (msgspec.DecodeError, ValueError):
                file.truncate(len(data) - len(tail))
        return cls(path, record)

    def append(self, event: Event) -> None:
        remaining = _line(event)
        while remaining:  # A short write comes before the error of a full disk.
            remaining = remaining[self._file.write(remaining) :]
        self.events.append(event)

    @property
    def has_room(self) -> bool:
        """Whether the record is still well short of the size at which it could not be read."""
        return self._file.tell() < 0.95 * MAX_BYTES

    def finish(self) -> None:
        self.append(End(sha256=checksum(self._path.read_bytes().split(b"\n"))))
        self.sync()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def snapshot(self, *, between_rounds: bool = False) -> Record:
        header = as_played(self.header, self.events, between_rounds=between_rounds)
        return Record(header, tuple(self.events))

    def close(self) -> None:
        self._file.close()
