"""An NVIDIA card through NVML."""

from collections.abc import Callable, Mapping
from typing import Any

from bench._api.engine import Device
from bench._probes.card import NoCard, ProcessMemory


class NvidiaCard:
    def __init__(self, device: Device, environment: Mapping[str, str]) -> None:
        try:
            import pynvml

            self._nvml = pynvml
            pynvml.nvmlInit()
            self._handle = self._find(device, environment)
            self.driver = _text(pynvml.nvmlSystemGetDriverVersion())
            self.name = _text(pynvml.nvmlDeviceGetName(self._handle))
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
                uuid = _text(nvml.nvmlDeviceGetUUID(handle)).removeprefix("GPU-")
                if uuid.startswith(wanted.removeprefix("GPU-")):
                    return handle
        raise NoCard("NVML cannot tell which card is in use; set CUDA_VISIBLE_DEVICES to its UUID")

    def _ask(self, query: Callable[[Any], Any]) -> Any:
        try:
            return query(self._handle)
        except self._nvml.NVMLError:
            return None


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value
