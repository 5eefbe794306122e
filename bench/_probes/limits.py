"""The CPU and memory that this process may really use, inside a container too."""

import platform
import subprocess
from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def allowed_cpus() -> list[int]:
    process = psutil.Process()
    has_affinity = hasattr(process, "cpu_affinity")
    return process.cpu_affinity() if has_affinity else list(range(psutil.cpu_count() or 1))


def usable_cores() -> int:
    """Count physical cores: two hardware threads of one core share its arithmetic units."""
    allowed = allowed_cpus()
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = {_read(Path(topology.format(cpu))) for cpu in allowed} - {""}
    return len(cores) or min(len(allowed), psutil.cpu_count(logical=False) or len(allowed))


def cpu_quota() -> float | None:
    """Return the tightest cgroup quota, in cores."""
    v1 = _CGROUPS / "cpu"
    pairs = [_read(folder / "cpu.max").split() for folder in _own_cgroups()]
    pairs.append([_read(v1 / "cpu.cfs_quota_us"), _read(v1 / "cpu.cfs_period_us")])
    quotas = [int(p[0]) / int(p[1]) for p in pairs if len(p) == 2 and all(map(str.isdigit, p))]
    return min(quotas, default=None)


def common_threads() -> int:
    quota, cores = cpu_quota(), _performance_cores() or usable_cores()
    return cores if quota is None else max(1, min(cores, int(quota)))


def _performance_cores() -> int:
    """On a Mac, stock torch leaves the efficiency cores out. Elsewhere, return 0."""
    if platform.system() != "Darwin":
        return 0
    ask = ("/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu")
    return int(subprocess.run(ask, capture_output=True).stdout or 0)


def available_memory() -> int:
    groups = [(folder, "memory.max", "anon") for folder in _own_cgroups()]
    groups.append((_CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"))
    room = [
        # Page cache counts towards a limit but gives way, so only anonymous memory is charged.
        int(limit) - _statistic(folder / "memory.stat", used)
        for folder, name, used in groups
        if (limit := _read(folder / name)).isdigit()
    ]
    return min([psutil.virtual_memory().available, *room])


def oom_kills() -> int:
    return _statistic(Path("/proc/vmstat"), "oom_kill")


def _own_cgroups() -> Iterator[Path]:
    yield _CGROUPS
    for line in _read(_MEMBERSHIP).splitlines():
        if line.startswith("0::"):
            own = Path(line.removeprefix("0::").lstrip("/"))
            yield from (_CGROUPS / folder for folder in (own, *own.parents))


def _statistic(path: Path, name: str) -> int:
    fields = (line.split() for line in _read(path).splitlines())
    return next((int(field[1]) for field in fields if field[:1] == [name]), 0)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
