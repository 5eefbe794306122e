"""An AMD card through amdsmi, which ships with ROCm. Any of its figures may be "N/A"."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

from bench._api.engine import Device
from bench._probes.card import NoCard, ProcessMemory

_FILTERS = ("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
_VERSION = re.compile(r"\d+(\.\d+)+")
_GENERIC_NAME = "AMD Radeon Graphics"


class AmdCard:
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
        self.name = next((n for n in names if n and not n.startswith(_GENERIC_NAME)), device.name)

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
        rocr, hip, cuda = (environment.get(name) for name in _FILTERS)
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
