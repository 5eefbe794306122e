"""Sorts runs into those that may be pooled, and backends into those that are the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bench._share.digest import Digest, VariantDigest

Identity = tuple[tuple[str, str], ...]


@dataclass
class HardwareGroup:
    hardware: str
    versions: dict[str, str]
    runs: list[Digest] = field(default_factory=list)


def by_population(runs: Iterable[Digest]) -> dict[tuple[str, str], list[Digest]]:
    """By model and kind of weights. Nothing is ever pooled across these."""
    populations = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.started, run.run_id)):
        populations[run.model, run.weights.kind].append(run)
    return dict(sorted(populations.items()))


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
    return tuple(sorted(variant.identity.items()))


def names(runs: Sequence[Digest]) -> dict[Identity, str]:
    """Call each backend by its commonest label, and add what differs where a label is shared."""
    labels: dict[Identity, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for variant in run.measured:
            labels[identity(variant)][variant.label] += 1
    sharing = defaultdict(list)
    for key, counted in labels.items():
        sharing[counted.most_common(1)[0][0]].append(key)
    named: dict[Identity, str] = {}
    taken: set[str] = set()
    for label, keys in sharing.items():
        common = set(keys[0]).intersection(*keys[1:])
        for key in keys:
            own = ", ".join(f"{name}={value}" for name, value in key if (name, value) not in common)
            name = f"{label} ({own})" if own else label
            while name in taken:
                name += "'"
            taken.add(named.setdefault(key, name))
    return named


def _hardware(run: Digest) -> str:
    if gpu := run.gpu:
        return (gpu.name or gpu.kind) + (f" ({gpu.architecture})" if gpu.architecture else "")
    return f"{run.machine.cpu} ({run.machine.cores} cores)"


def _runtimes(run: Digest) -> dict[str, str]:
    ran = (variant for variant in run.variants if variant.status != "unavailable")
    return {name: version for variant in ran for name, version in variant.runtime.items()}
