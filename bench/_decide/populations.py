"""Sorts runs into those that may be pooled, and backends into those that are the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bench._api.engine import Device
from bench._digest.digest import Digest, VariantDigest
from bench._record.header import Machine
from bench.languages import primary

Identity = tuple[tuple[str, str], ...]


@dataclass
class HardwareGroup:
    hardware: str
    versions: dict[str, str]
    runs: list[Digest] = field(default_factory=list)

    def can_run(self, backend: str, device_kind: str) -> bool:
        """Whether a backend that needs this kind of device could be measured here."""
        kinds = {"cpu", *(gpu.kind for run in self.runs if (gpu := run.gpu))}
        statuses = {v.status for run in self.runs for v in run.variants if v.backend == backend}
        return device_kind in kinds and statuses != {"unavailable"}


def by_population(runs: Iterable[Digest]) -> list[list[Digest]]:
    """By model, weights and language. Nothing is ever pooled across these."""
    populations = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.started, run.run_id)):
        key = (run.subject, run.weights.kind, run.weights.sha256, primary(run.language))
        populations[key].append(run)
    return [populations[key] for key in sorted(populations)]


def by_hardware(runs: Sequence[Digest]) -> list[HardwareGroup]:
    """A run joins a group unless they differ in hardware or in the version of a shared runtime."""
    groups: dict[str, list[HardwareGroup]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: -len(_runtimes(run))):
        hardware, versions = _hardware(run), _runtimes(run)
        fitting = (
            group
            for group in groups[hardware]
            if all(group.versions.get(name, v) == v for name, v in versions.items())
        )
        if (group := next(fitting, None)) is None:
            groups[hardware].append(group := HardwareGroup(hardware, {}))
        group.versions |= versions
        group.runs.append(run)
    return [group for hardware in sorted(groups) for group in groups[hardware]]


def identity(variant: VariantDigest) -> Identity:
    """Variants with one identity are the same backend, on whatever machine and by any label.

    A running server's settings are out of sight, so there the user's own label counts too.
    """
    facts = variant.identity | ({"commit": variant.commit} if variant.commit else {})
    if (device := variant.device) and device.is_external:
        is_named = not variant.label.startswith(f"{variant.backend}[")
        facts |= {"label": variant.label} if is_named else {"instance": device.instance}
    return tuple(sorted(facts.items()))


def names(runs: Sequence[Digest]) -> dict[Identity, str]:
    """Call each backend by its commonest label, and add what differs where a label is shared."""
    labels: dict[Identity, Counter[str]] = defaultdict(Counter)
    public: dict[Identity, dict[str, str]] = {}
    for run in runs:
        for variant in run.measured:
            labels[key := identity(variant)][variant.label] += 1
            # The engine is a plugin's private class, so the backend's name stands in for it.
            public[key] = {"backend": variant.backend} | {n: v for n, v in key if n != "engine"}
    sharing = defaultdict(list)
    for key, counted in labels.items():
        sharing[counted.most_common(1)[0][0]].append(key)
    named: dict[Identity, str] = {}
    taken: set[str] = set()
    for label, keys in sharing.items():
        common = set(public[keys[0]].items()).intersection(*(public[k].items() for k in keys))
        for key in keys:
            own = ", ".join(f"{n}={v}" for n, v in public[key].items() if (n, v) not in common)
            name = f"{label} ({own})" if own else label
            while name in taken:
                name += "'"
            taken.add(named.setdefault(key, name))
    return named


def baseline_first(runs: Iterable[Digest], names: Mapping[Identity, str]) -> list[str]:
    """Return the backends as they were listed, after the one that most rounds had first."""
    rounds_first: Counter[str] = Counter()
    for run in runs:
        for place, variant in enumerate(run.measured):
            rounds_first[names[identity(variant)]] += 0 if place else len(run.rounds)
    baseline = [name for name, _ in rounds_first.most_common(1)]
    return list(dict.fromkeys([*baseline, *rounds_first]))


def gpu_name(gpu: Device) -> str:
    return (gpu.name or gpu.kind) + (f" ({gpu.architecture})" if gpu.architecture else "")


def processor_name(machine: Machine) -> str:
    return f"{machine.cpu} ({machine.cores} cores)"


def _hardware(run: Digest) -> str:
    return gpu_name(run.gpu) if run.gpu else processor_name(run.machine)


def _runtimes(run: Digest) -> dict[str, str]:
    ran = (variant for variant in run.variants if variant.status != "unavailable")
    return {name: version for variant in ran for name, version in variant.runtime.items()}
