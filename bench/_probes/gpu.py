"""A GPU as its driver sees it, which includes what no allocator does."""

from collections.abc import Mapping

from bench._api.engine import Device
from bench._probes.amd import AmdCard
from bench._probes.card import Card, NoCard
from bench._probes.family import Family
from bench._probes.nvidia import NvidiaCard


def open_card(device: Device, environment: Mapping[str, str]) -> Card:
    """Find the runtime's device among the driver's, given the worker's environment."""
    if device.kind == "cuda":
        return NvidiaCard(device, environment)
    if device.kind == "rocm":
        return AmdCard(device, environment)
    if device.kind == "cpu":
        raise NoCard("it runs on the CPU")
    raise NoCard(f"there is no driver probe for {device.kind}")


class DeviceMemory:
    """Follows one worker's use of a card. Create it before the worker touches the card."""

    def __init__(self, card: Card, pid: int) -> None:
        self._card = card
        # In a container the driver lists host process ids, and a stranger's may equal ours.
        self._strangers = set(card.processes() or {})
        self._pid = pid
        self._family = Family(pid)
        self._was_listed = False
        self._held = 0
        self._used_at_reset: int | None = None
        self.device: int | None = None
        self.gtt: int | None = None
        self.growth: int | None = None

    @property
    def note(self) -> str | None:
        if self._was_listed:
            return None
        return "the driver gave no figure for this process, as in containers, WSL and Windows"

    def reset(self) -> None:
        self.device = self.gtt = self.growth = None
        self._used_at_reset = self._used()

    def poll(self) -> None:
        listed = self._card.processes() or {}
        ours = {self._pid, *self._family.descendants()} - self._strangers
        if own := [listed[pid] for pid in ours if pid in listed]:
            # Zero is how a driver says that it does not know.
            self.device = max(self.device or 0, sum(p.device or 0 for p in own)) or None
            self.gtt = max(self.gtt or 0, sum(p.gtt or 0 for p in own)) or None
            self._was_listed |= self.device is not None
        self.growth = max(self.growth or 0, self._held + self._change()) or None

    def finish_step(self) -> None:
        """Only one worker works at a time, so what the device gained in the step is this one's."""
        self._held = max(0, self._held + self._change())

    def _change(self) -> int:
        used = self._used()
        return 0 if used is None or self._used_at_reset is None else used - self._used_at_reset

    def _used(self) -> int | None:
        memory = self._card.memory()
        return memory[0] if memory else None
