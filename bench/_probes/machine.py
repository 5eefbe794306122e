"""Describes the machine without identifying it."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import psutil

from bench._probes import limits
from bench._record.header import Machine
from bench._record.privacy import Scrubber


def describe_machine() -> Machine:
    scrubber = Scrubber()
    # A distribution's kernel suffix can name a company or a host.
    release = re.match(r"[\d.]*", platform.release())
    wsl = " (WSL)" if "microsoft" in platform.release().lower() else ""
    return Machine(
        system=f"{platform.system()} {release[0] if release else ''}".strip() + wsl,
        architecture=platform.machine(),
        cpu=_cpu_name(),
        cores=limits.usable_cores(),
        logical_cpus=psutil.cpu_count() or 1,
        memory_bytes=psutil.virtual_memory().total,
        cpu_quota=limits.cpu_quota(),
        environment=scrubber.environment(os.environ),
        tuning_advice=tuple(map(scrubber.value, _tuning_advice())),
    )


def _cpu_name() -> str:
    name = ""
    if sys.platform == "darwin":
        name = _output("sysctl", "-n", "machdep.cpu.brand_string")
    elif Path("/proc/cpuinfo").exists():
        pattern = re.compile(r"^model name\s*:(.+)", re.IGNORECASE | re.MULTILINE)
        # Arm kernels give no name, but lscpu knows one.
        found = pattern.search(Path("/proc/cpuinfo").read_text()) or pattern.search(
            _output("lscpu")
        )
        name = found[1] if found else ""
    return " ".join((name or platform.processor() or platform.machine()).split())


def _tuning_advice() -> list[str]:
    """Return what `pyperf system show` advises. It changes nothing."""
    shown = _output(sys.executable, "-I", "-m", "pyperf", "system", "show")
    section = re.search(r"^Advices\n=+\n\n(.*?)(?:\n\n|\Z)", shown, re.MULTILINE | re.DOTALL)
    return section[1].splitlines() if section else []


def _output(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout
