"""A GPU as its driver sees it, which includes what no allocator does."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any, Protocol

from bench._api.engine import Device
from bench._probes.family import Family

_AMD_FILTERS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
_VERSION = re.compile(r"\d+(\.\d+)+")
_AMD_GENERIC_NAME = "AMD Radeon Graphics"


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


class NvidiaCard:
    def __init__(self, device: Device, environment: Mapping[str, str]) -> None:
        try:
            import pynvml

            self._nvml = pynvml
            pynvml.nvmlInit()
            self._handle = self._find(device, environment)
            self.driver = _decoded(pynvml.nvmlSystemGetDriverVersion())
            self.name = _decoded(pynvml.nvmlDeviceGetName(self._handle))
        except NoCard:
            raise
        except Exception as error:
            raise NoCard(f"NVML is not usable ({error})") from error

    def processes(self) -> dict[int, ProcessMemory] | None:
        listed = self._ask(self._nvml.nvmlDeviceGetComputeRunningProcesses)
        return None if listed is None else {p.pid: ProcessMemory(p.usedGpuMemory) for p in listed}

    def memory(self) -> tuple[int, int] | None:
        info = self._ask(self._nvml.nvmlDeviceGetMemoryInfo)
        return None if info is None else (info.used, info.total)

    def busy_percent(self) -> float | None:
        rates = self._ask(self._nvml.nvmlDeviceGetUtilizationRates)
        return None if rates is None else float(rates.gpu)

    def _find(self, device: Device, environment: Mapping[str, str]) -> Any:
        """NVML's indices ignore CUDA_VISIBLE_DEVICES and CUDA's own order, so match by UUID."""
        nvml = self._nvml
        handles = [nvml.nvmlDeviceGetHandleByIndex(i) for i in range(nvml.nvmlDeviceGetCount())]
        if len(handles) == 1:
            return handles[0]
        visible = environment.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else [str(i) for i in range(len(handles))]
        wanted = device.uuid or "".join(names[device.index : device.index + 1]).strip()
        if not device.uuid and wanted.isdigit():
            # CUDA puts the fastest card first; among equals both go by PCI address.
            alike = len({nvml.nvmlDeviceGetName(handle) for handle in handles}) == 1
            if alike or environment.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
                return handles[int(wanted)]
        elif wanted:
            for handle in handles:
                uuid = _decoded(nvml.nvmlDeviceGetUUID(handle)).removeprefix("GPU-")
                if uuid.startswith(wanted.removeprefix("GPU-")):
                    return handle
        raise NoCard("NVML cannot tell which card is in use; set CUDA_VISIBLE_DEVICES to its UUID")

    def _ask(self, query: Callable[[Any], Any]) -> Any:
        try:
            return query(self._handle)
        except self._nvml.NVMLError:
            return None


def _decoded(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


class AmdCard:
    """Through amdsmi, which ships with ROCm. Any of its figures may be "N/A"."""

    def __init__(self, device: Device, environment: Mapping[str, str]) -> None:
        try:
            # Without its shared library the import prints advice, then raises KeyError.
            with redirect_stdout(io.StringIO()):
                import amdsmi

            self._smi = amdsmi
            amdsmi.amdsmi_init()
            handles = amdsmi.amdsmi_get_processor_handles()
        except Exception as error:
            raise NoCard(
                f"amdsmi is not usable ({type(error).__name__}); "
                "on Linux, install /opt/rocm/share/amd_smi and not the one on PyPI"
            ) from error
        self._handle = self._find(handles, device, environment)
        # With the kernel's own driver this is all of /proc/version, with its builder's user@host.
        driver = _VERSION.search(_text(self._ask("driver_info", {}).get("driver_version")))
        self.driver = driver[0] if driver else ""
        names = (device.name, _text(self._ask("asic_info", {}).get("market_name")))
        self.name = next(
            (n for n in names if n and not n.startswith(_AMD_GENERIC_NAME)), device.name
        )

    def processes(self) -> dict[int, ProcessMemory] | None:
        listed = self._ask("process_list", None)
        if listed is None:
            return None
        return {
            entry["pid"]: _held(_number(use.get("vram_mem")), _number(use.get("gtt_mem")))
            for entry in listed
            if isinstance(entry, dict) and isinstance(use := entry.get("memory_usage"), dict)
        }

    def memory(self) -> tuple[int, int] | None:
        usage = self._ask("vram_usage", {})
        used, total = _number(usage.get("vram_used")), _number(usage.get("vram_total"))
        if used is None or not total:
            return None
        gtt_used, gtt_total = (self._gtt(figure) for figure in ("usage", "total"))
        # A discrete card can map host memory too, but that gives its models no room.
        is_apu = gtt_used > used << 20
        return (used << 20) + gtt_used, (total << 20) + (gtt_total if is_apu else gtt_used)

    def busy_percent(self) -> float | None:
        return _number(self._ask("activity", {}).get("gfx_activity"))

    def _find(self, handles: list[Any], device: Device, environment: Mapping[str, str]) -> Any:
        if len(handles) == 1:
            return handles[0]
        numbered = {}
        for handle in handles:  # Their order can differ from the runtime's.
            self._handle = handle
            info = self._ask("enumeration_info", {})
            if (hip_id := _number(info.get("hip_id"))) is not None:
                numbered[hip_id] = (str(info.get("hip_uuid")), handle)
        if not numbered:
            raise NoCard("amdsmi cannot tell which card is in use; that needs ROCm 6.4 or later")
        # Only their order holds: `hip_id` has gaps where a container is denied a card.
        cards = [numbered[hip_id] for hip_id in sorted(numbered)]
        rocr, hip, cuda = (environment.get(name) for name in _AMD_FILTERS)
        for names in filter(None, (rocr, hip or cuda)):
            cards = list(_visible(cards, names))
        if device.index >= len(cards):
            raise NoCard("amdsmi cannot tell which card is in use; check HIP_VISIBLE_DEVICES")
        return cards[device.index][1]

    def _gtt(self, figure: str) -> int:
        kind = getattr(getattr(self._smi, "AmdSmiMemoryType", None), "GTT", None)
        return _number(self._ask(f"memory_{figure}", None, kind)) or 0

    def _ask(self, subject: str, otherwise: Any, *arguments: Any) -> Any:
        try:
            return getattr(self._smi, f"amdsmi_get_gpu_{subject}")(self._handle, *arguments)
        except Exception:  # Functions and exception types both vary between releases.
            return otherwise


def _held(vram: int | None, gtt: int | None) -> ProcessMemory:
    """An APU keeps a model in GTT, which is host memory, and only a few MiB in VRAM."""
    return ProcessMemory((vram or 0) + (gtt or 0) or None, gtt)


def _visible(cards: Sequence[tuple[str, Any]], names: str) -> Iterator[tuple[str, Any]]:
    """Apply a list of indices and UUIDs, up to the first that does not name exactly one card."""
    for name in (name.strip().lower() for name in names.split(",")):
        named = [card for i, card in enumerate(cards) if name in (str(i), card[0].lower())]
        if len(named) != 1:
            return
        yield named[0]


def _text(value: object) -> str:
    return "" if value in (None, "N/A") else str(value)


def _number(value: object) -> int | None:
    return value if isinstance(value, int) else None
