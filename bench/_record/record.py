"""A record in memory, and reading one from disk."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar, get_args

import msgspec
from msgspec.structs import asdict

from bench._api.errors import InputError
from bench._encoding import detect
from bench._record.events import End, Event, Level, Process
from bench._record.header import FORMAT, Header, StoredHeader
from bench._record.played import as_played
from bench._record.settings import Settings
from bench._record.upgrade import upgraded

MAX_BYTES = 256 << 20

_E = TypeVar("_E", bound=Event)
_EVENTS = msgspec.json.Decoder(Event)
_KNOWN_TYPES = {event.__struct_config__.tag for event in get_args(Event)} | {"header"}


@dataclass(frozen=True)
class Record:
    header: Header
    events: tuple[Event, ...]
    edited: bool = False

    def all(self, kind: type[_E]) -> list[_E]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def complete(self) -> bool:
        return bool(self.events) and isinstance(self.events[-1], End)


class _Envelope(msgspec.Struct):
    type: str = ""
    format: int = 0


def is_record(data: bytes) -> bool:
    return re.match(rb'\s*\{\s*"type"\s*:\s*"header"', data) is not None


def read_record(path: Path) -> Record:
    return parse_record(read_limited(path), path.name)


def read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_BYTES:
                raise _too_large(path.name)
            return read_stream(file, path.name)
    except OSError as error:
        raise InputError(
            f"Cannot read {path.name}: {error.strerror}.", "Check the path."
        ) from error


def read_stream(stream: IO[bytes], name: str) -> bytes:
    data = bytearray()
    while block := stream.read(1 << 20):
        data += block
        if len(data) > MAX_BYTES:
            raise _too_large(name)
    return bytes(data)


def _too_large(name: str) -> InputError:
    limit = f"{MAX_BYTES >> 20} MiB"
    return InputError(f"{name} is over the limit of {limit}.", "Check that it is the right file.")


def parse_record(data: bytes, name: str) -> Record:
    """Parse a record. A last line that a crash or a full disk cut short is left out."""
    lines = as_utf8(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    header = _parse_header(numbered[0][1] if numbered else b"", name)
    links = _Links(header)
    events = []
    for number, line in numbered[1:]:
        try:
            event = _EVENTS.decode(line)
            links.check(event)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            envelope = _envelope(line)
            is_torn = envelope is None and number == len(lines)
            is_from_a_later_release = envelope and envelope.type not in {*_KNOWN_TYPES, ""}
            if is_torn or is_from_a_later_release:
                continue
            raise InputError(
                f"{name}, line {number}, is damaged: {error}.",
                "Use the file as `bench run` wrote it.",
            ) from error
        events.append(event)
    ends = [event for event in events if isinstance(event, End)]
    edited = bool(ends) and ends[0].sha256 != checksum(line for _, line in numbered[:-1])
    header, whole = upgraded(header, events)
    return Record(as_played(header, whole), whole, edited)


def checksum(lines: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(line.strip() for line in lines)).hexdigest()


def as_utf8(data: bytes) -> bytes:
    """Undo what an editor or PowerShell's `>` may have done to a file."""
    encoding, _ = detect(data)
    # Damage, such as the zeros that a crash leaves, is for the parser to find and name.
    return data if encoding is None else data.decode(encoding, errors="replace").encode()


def _envelope(line: bytes) -> _Envelope | None:
    try:
        return msgspec.json.decode(line, type=_Envelope)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def _parse_header(line: bytes, name: str) -> Header:
    envelope = _envelope(line)
    if envelope is None or envelope.type != "header":
        raise InputError(
            f"{name} is not a bench record, or its first line is cut short.",
            "Give the .jsonl file that `bench run` wrote; a comment holds no samples.",
        )
    if envelope.format > FORMAT:
        raise InputError(
            f"{name} has format {envelope.format}, and this release reads up to {FORMAT}.",
            "Upgrade bench.",
        )
    try:
        stored = asdict(msgspec.json.decode(line, type=StoredHeader))
        stored["settings"] = Settings.of(**asdict(stored["settings"]))
        header = Header(**stored)
        _check_plan(header)
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(
            f"{name} has a damaged header: {error}.", "Use the file as `bench run` wrote it."
        ) from error
    return header


def _check_plan(header: Header) -> None:
    if len({variant.label for variant in header.variants}) < len(header.variants):
        raise ValueError("two variants share a label")
    if not set(header.plan.sentence_ids()) <= header.sentences.keys():
        raise ValueError("the plan names an unknown sentence")


class _Links:
    """Checks that each event refers only to what came before it."""

    def __init__(self, header: Header) -> None:
        self._labels = {None, *(variant.label for variant in header.variants)}
        self._sentences = header.sentences
        self._round_count = len(header.plan.rounds)
        self._processes: set[int] = set()

    def check(self, event: Event) -> None:
        if hasattr(event, "variant") and event.variant not in self._labels:
            raise ValueError("it names an unknown variant")
        if (named := getattr(event, "sentence", None)) is not None and named not in self._sentences:
            raise ValueError("it names an unknown sentence")
        if isinstance(event, Level) and not self._sentences.keys() >= event.sentences:
            raise ValueError("it names an unknown sentence")
        if isinstance(event, Process):
            if event.id in self._processes or event.round >= self._round_count:
                raise ValueError("it repeats a process, or names an unknown round")
            self._processes.add(event.id)
        elif hasattr(event, "process") and event.process not in self._processes:
            raise ValueError("it names an unknown process")
