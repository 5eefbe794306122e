"""What every GPU driver's probe offers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class ProcessMemory:
    device: int | None
    gtt: int | None = None


class Card(Protocol):
    """One GPU. A reading that the driver cannot give is None; no method raises."""

    name: str
    driver: str

    def processes(self) -> Mapping[int, ProcessMemory] | None: ...

    def memory(self) -> tuple[int, int] | None:
        """Return the bytes used and the bytes in all, over the whole device."""

    def busy_percent(self) -> float | None: ...


class NoCard(Exception):
    """Says why the driver cannot be asked."""
