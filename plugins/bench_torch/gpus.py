"""Names the GPUs that torch finds. Runs are pooled by these names, so they must tell cards apart.

torch is passed in, for callers that must not import it.
"""

import os
import subprocess
from contextlib import suppress
from types import ModuleType

from bench import Device


def describe_gpu(torch: ModuleType, index: int) -> Device:
    """Describe a card of a CUDA or ROCm build."""
    card = torch.cuda.get_device_properties(index)
    if not torch.version.hip:
        uuid = str(getattr(card, "uuid", ""))
        return Device("cuda", card.name, f"sm_{card.major}{card.minor}", index, uuid)
    name, architecture = card.name, card.gcnArchName.partition(":")[0]
    if name == "AMD Radeon Graphics":  # Any card, where amdgpu.ids is missing or old.
        name += f", {card.multi_processor_count} multiprocessors"
    if os.environ.get("HSA_OVERRIDE_GFX_VERSION"):
        architecture += " by override"
    return Device("rocm", name, architecture, index)


def describe_mps(torch: ModuleType) -> Device:
    mps, cores = torch.backends.mps, ""
    if not hasattr(mps, "get_name"):  # Before torch 2.9. The GPU is named after its chip.
        ask = ("/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string")
        return Device("mps", subprocess.check_output(ask, text=True).strip())
    with suppress(RuntimeError):
        cores = f"{mps.get_core_count()} cores"
    return Device("mps", mps.get_name(), cores)
