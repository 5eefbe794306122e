"""Gathers runs from records, folders, saved comments and `gh pr view --json comments`."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec

from bench._analysis.lists import counted
from bench._api.errors import InputError
from bench._digest.comment_data import find_digests
from bench._digest.digest import Digest
from bench._digest.digesting import make_digest
from bench._record.data import Count
from bench._record.record import as_utf8, is_record, parse_record, read_limited, read_stream

STDIN = "-"
_SUFFIXES = (".jsonl", ".json", ".md", ".txt")


@dataclass
class Gathered:
    runs: dict[str, Digest] = field(default_factory=dict)
    """By run id, so that a run which is posted, quoted and attached counts once."""
    problems: list[str] = field(default_factory=list)


def gather(sources: Iterable[str]) -> Gathered:
    """Read what can be read. Whatever cannot is named among the problems."""
    gathered = Gathered()
    for source in sources:
        for name, found in _read_source(source):
            if isinstance(found, InputError):
                gathered.problems.append(str(found))
                continue
            is_graded = all(v.fidelity.grade or v.fidelity.scored for v in found.measured)
            if not found.complete and not (found.measured and found.rounds and is_graded):
                gathered.problems.append(
                    f"{name} is cut short or unfinished, with no whole, graded round, and is left "
                    "out. `bench run --resume` completes a run."
                )
                continue
            if not found.complete:
                whole = counted(len(found.rounds), "whole round")
                gathered.problems.append(
                    f"{name} is cut short or unfinished, so it counts for only {whole}. "
                    "`bench run --resume` completes a run."
                )
            known = gathered.runs.get(found.run_id)
            if known is None or _fullness(found) > _fullness(known):
                gathered.runs[found.run_id] = found
    gathered.problems = list(dict.fromkeys(gathered.problems))
    return gathered


def read_one(source: str) -> tuple[Digest, list[str]]:
    """Return the only run in a source, and any warnings about it."""
    gathered = gather([source])
    if not gathered.runs:
        raise InputError(" ".join(gathered.problems))
    if len(gathered.runs) > 1:
        raise InputError(
            f"{source} holds {len(gathered.runs)} runs.", "Name one record or comment."
        )
    return next(iter(gathered.runs.values())), gathered.problems


class _Shapes(msgspec.Struct):
    model: str
    lengths: Annotated[list[Count], msgspec.Meta(min_length=2, max_length=1_000_000)]


def read_shapes(path: Path) -> dict[str, list[int]]:
    """Return the lengths in the output of `bench shapes`, by model."""
    try:
        shapes = msgspec.json.decode(as_utf8(read_limited(path)), type=_Shapes)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path.name} holds no shapes: {error}.", "Make it with `bench shapes --format json`."
        ) from error
    return {shapes.model: shapes.lengths}


def _fullness(digest: Digest) -> tuple[bool, int, int, bool]:
    words, has_rtf = (
        sum(v.fidelity.words for v in digest.variants),
        any(v.rtf for v in digest.variants),
    )
    return digest.complete, len(digest.rounds), words, has_rtf


_Found = Iterator[tuple[str, Digest | InputError]]


def _read_source(source: str) -> _Found:
    is_folder = source != STDIN and os.path.isdir(source)  # noqa: PTH112 (never raises)
    found_any = False
    for path in _files_in(Path(source)) if is_folder else [Path(source)]:
        name = "standard input" if source == STDIN else _name(path, Path(source))
        try:
            if source == STDIN and sys.stdin is None:
                raise InputError("Standard input is closed.", "Name a file.")
            data = read_stream(sys.stdin.buffer, name) if source == STDIN else read_limited(path)
            for found in _read_data(as_utf8(data), name, expect_record=path.suffix == ".jsonl"):
                found_any = True
                yield found
        except InputError as error:
            found_any = True
            yield name, error
    if not found_any:
        name = "Standard input" if source == STDIN else Path(source).absolute().name
        yield (
            name,
            InputError(
                f"{name} holds no bench results.",
                "Give a record, or a whole comment with its folded data.",
            ),
        )


def _name(path: Path, source: Path) -> str:
    """A decision gets posted, so it names no folder above the one that was given."""
    return str(path.relative_to(source.parent))


def _files_in(folder: Path) -> list[Path]:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path for path in files if path.suffix in _SUFFIXES and path.is_file())


def _read_data(data: bytes, name: str, *, expect_record: bool) -> _Found:
    if expect_record or is_record(data):
        yield name, _digest_of_record(data, name)
        return
    text = data.decode(errors="replace")
    if not text.lstrip().startswith(("{", "[")):
        yield from ((name, found) for found in find_digests(text, name))
        return
    try:
        bodies = list(_bodies(json.loads(text)))
    except (ValueError, RecursionError):
        # Cut short, or several pages end to end: the comments inside may still be whole.
        bodies = [text.replace("\\n", "\n").replace("\\r", "").replace("\\u003e", ">")]
        if text.lstrip().startswith(('{"', "[{", "{\n", "[\n")):
            yield name, InputError(f"{name} is not whole JSON.", "Its whole comments were read.")
    for number, body in enumerate(bodies, 1):
        place = f"Comment {number} of {name}" if len(bodies) > 1 else name
        yield from ((place, found) for found in find_digests(body, place))


def _bodies(document: object) -> Iterator[str]:
    if isinstance(document, dict):
        if isinstance(body := document.get("body"), str):
            yield body
        document = list(document.values())
    if isinstance(document, list):
        for item in document:
            yield from _bodies(item)


def _digest_of_record(data: bytes, name: str) -> Digest:
    record = parse_record(data, name)
    if record.edited:
        raise InputError(f"{name} was edited after its run.", "Use it as `bench run` wrote it.")
    if record.header.weights is None:
        raise InputError(f"{name} holds no measurements: none of its backends could run.")
    return make_digest(record)
