"""Reads from a `.pte` file what the Python runtime does not tell. See ExecuTorch's program.fbs."""

import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from flatbuffers.number_types import Int64Flags
from flatbuffers.table import Table

# The fields' places in their tables, which the format promises never to change.
_PLANS, _OPERATORS, _DELEGATES, _BUFFER_SIZES, _NAME = 1, 6, 7, 8, 0


@dataclass(frozen=True)
class Contents:
    planned_bytes: int
    delegates: list[str]
    """A backend's name for each delegated subgraph."""
    operators: set[str]
    """What is left to the runtime's own kernels."""


def read_contents(path: Path) -> Contents:
    with path.open("rb") as file:
        if file.read(8)[4:6] != b"ET":
            raise ValueError(f"{path.name} is not an ExecuTorch program")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                return _contents(Table(data, struct.unpack_from("<I", data)[0]))
            except (struct.error, TypeError) as error:
                raise ValueError(f"{path.name} is damaged or cut short") from error


def _contents(program: Table) -> Contents:
    plans = list(_tables(program, _PLANS))
    # The first size of each plan stands for its constants.
    sizes = (
        plan.Get(Int64Flags, at) for plan in plans for at in _items(plan, _BUFFER_SIZES, 8)[1:]
    )
    return Contents(
        planned_bytes=sum(sizes),
        delegates=[_name(table) for plan in plans for table in _tables(plan, _DELEGATES)],
        operators={_name(table) for plan in plans for table in _tables(plan, _OPERATORS)},
    )


def _offset(table: Table, field: int) -> int:
    return int(table.Offset(4 + 2 * field))


def _items(table: Table, field: int, width: int) -> range:
    if not (offset := _offset(table, field)):
        return range(0)
    start = table.Vector(offset)
    return range(start, start + width * table.VectorLen(offset), width)


def _tables(table: Table, field: int) -> Iterator[Table]:
    return (Table(table.Bytes, table.Indirect(at)) for at in _items(table, field, 4))


def _name(table: Table) -> str:
    return str(table.String(table.Pos + _offset(table, _NAME)).decode(errors="replace"))
