"""Finds what changed between two runs of the same work."""

import math
from collections.abc import Callable, Iterator, Sequence

from bench._analysis.lists import counted
from bench._api.errors import InputError
from bench._digest.digest import Digest, VariantDigest
from bench._judge.capacity import capacity_changes, lost_capacity, unknown_capacity
from bench._judge.changes import BackendChange, Changes, change_between_runs
from bench._judge.gates import gate_changes
from bench._judge.measure_changes import measure_changes
from bench._record.scenarios import NOVEL
from bench.languages import primary


def compare_runs(
    old: Digest,
    new: Digest,
    min_effect: float,
    *,
    fail_slower: float | None = None,
    fail_memory: float | None = None,
    fail_capacity: float | None = None,
    warnings: Sequence[str] = (),
) -> Changes:
    rounds = _shared_rounds(old, new)
    min_effect = min(min_effect, math.inf if fail_slower is None else fail_slower)
    pairs, added = _match(old.variants, new.variants)
    if not any(after for _, after in pairs):
        raise InputError("The two runs have no backend in common.", "Give them the same labels.")
    text = _text_ratios(old, new)
    backends = [
        change_between_runs(before, after, rounds, min_effect, text) for before, after in pairs
    ]
    notes = [*warnings, *(f"`{variant.label}` is only in the new run." for variant in added)]
    if _hardware(old) != _hardware(new):
        notes.insert(0, "The hardware differs, so a change in time may be the machine's.")
    if len(rounds) < max(len(old.rounds), len(new.rounds)):
        shared = counted(len(rounds), "round")
        notes.append(f"Times are compared over the {shared} that both runs have.")
    if _are_separate_draws(old, new):
        scaled = " The new run's times are scaled to the old one's amount of text." if text else ""
        notes.append(f"The runs' rounds have other sentences.{scaled}")
    is_gated = any(limit is not None for limit in (fail_slower, fail_memory, fail_capacity))
    gate = gate_changes(backends if is_gated else (), fail_slower, fail_memory, min_effect)
    capacities = capacity_changes(old, new, pairs)
    if fail_capacity is not None:
        gate.tripped.extend(lost_capacity(capacities, fail_capacity))
        gate.undecided.extend(unknown_capacity(capacities, fail_capacity))
    if is_gated and not new.complete:
        gate.tripped.append("The new run is unfinished.")
    if is_gated and not any(backend.times or backend.cached for backend in backends):
        gate.tripped.append("No backend was measured in both runs.")
    for age, run in (("old", old), ("new", new)):
        notes += (f"In the {age} run: {disturbance}" for disturbance in run.disturbances)
    notes += gate.warnings
    notes += _audio_notes(backends)
    differences = _differences(old, new, [(a, b) for a, b in pairs if b])
    return Changes(
        old.weights.kind,
        old.model,
        len(rounds),
        backends,
        differences,
        [*old.weights.caveats, *notes],
        gate.tripped,
        measures=[
            change
            for measure in old.measures
            if measure in new.measures
            for change in measure_changes(measure, pairs, rounds, min_effect)
        ],
        capacities=capacities,
        undecided=gate.undecided,
    )


def _audio_notes(backends: Sequence[BackendChange]) -> Iterator[str]:
    for backend in (backend for backend in backends if backend.times):
        name = f"`{backend.label}`"
        if backend.audio is None:
            yield f"The audio of {name} is not compared: the runs keep that of no common sentence."
        elif not backend.audio.fingerprinted:
            yield (
                f"Only the lengths of {name}'s audio are compared. A run has no fingerprints, "
                "since it is from an older release or had `--fidelity none`."
            )


def _shared_rounds(old: Digest, new: Digest) -> list[tuple[int, int]]:
    remedy = "Run both with the same model, weights, voice, corpus, --sentences and --seed."
    if (old.model, old.weights.kind) != (new.model, new.weights.kind):
        runs = (f"{run.model} with {run.weights.kind} weights" for run in (old, new))
        raise InputError(f"The workloads differ: {' against '.join(runs)}.", remedy)
    if primary(old.language) != primary(new.language):
        languages = f"`{primary(old.language)}` against `{primary(new.language)}`"
        raise InputError(f"The languages differ: {languages}.", "Give both the same --language.")
    places = {work: index for index, work in enumerate(new.rounds)}
    shared = [(index, places[work]) for index, work in enumerate(old.rounds) if work in places]
    if _are_separate_draws(old, new):
        return [(index, index) for index in range(min(len(old.rounds), len(new.rounds)))]
    if not shared and not any(variant.cached for run in (old, new) for variant in run.variants):
        raise InputError("The workloads differ: no finished round has the same inputs.", remedy)
    return shared


def _are_separate_draws(old: Digest, new: Digest) -> bool:
    """Whether the rounds differ only since a run chose their sentences, or their lengths."""
    if old.has_long_rounds or new.has_long_rounds:
        is_alike = (old.corpus, old.weights.sha256) == (new.corpus, new.weights.sha256)
        return is_alike and any(a != b for a, b in zip(old.rounds, new.rounds, strict=False))

    def work(run: Digest) -> object:
        counts = (round_[NOVEL].n for variant in run.measured for round_ in variant.rounds)
        return run.corpus, run.weights.sha256, run.replay, max(counts, default=None)

    has_chosen = old.chose_its_seed or new.chose_its_seed
    return has_chosen and work(old) == work(new) and old.rounds[:1] != new.rounds[:1]


def _text_ratios(old: Digest, new: Digest) -> list[float]:
    """Return how much more text each round of the new run has, where it has other sentences."""
    if not _are_separate_draws(old, new):
        return []
    return [after / before for before, after in zip(old.characters, new.characters, strict=False)]


def _match(
    old: Sequence[VariantDigest], new: Sequence[VariantDigest]
) -> tuple[list[tuple[VariantDigest, VariantDigest | None]], list[VariantDigest]]:
    """Pair by label, then by effective settings, then by backend, wherever that is unambiguous."""
    keys: list[Callable[[VariantDigest], object]] = [
        lambda variant: variant.label,
        lambda variant: variant.identity or variant.label,
        lambda variant: variant.backend,
    ]
    matched: dict[int, VariantDigest] = {}
    left = list(new)
    for key in keys:
        for index, before in enumerate(old):
            peers = [v for i, v in enumerate(old) if i not in matched and key(v) == key(before)]
            fitting = [variant for variant in left if key(variant) == key(before)]
            if index not in matched and len(peers) == len(fitting) == 1:
                matched[index] = fitting[0]
                left.remove(fitting[0])
    return [(before, matched.get(index)) for index, before in enumerate(old)], left


def _hardware(run: Digest) -> dict[str, str]:
    gpu = {"GPU": f"{run.gpu.name} {run.gpu.architecture}".strip()} if run.gpu else {}
    return {"CPU": run.machine.cpu, "cores": str(run.machine.cores), **gpu}


def _differences(
    old: Digest, new: Digest, pairs: list[tuple[VariantDigest, VariantDigest]]
) -> dict[str, tuple[str | None, str | None]]:
    def facts(run: Digest, side: int) -> dict[str, str]:
        machine = run.machine
        found = _hardware(run) | machine.environment
        found |= {"system": machine.system, "CPU quota": str(machine.cpu_quota or "none")}
        found |= {"bench": run.tool_version, "weights": run.weights.sha256[:12], "cache": run.cache}
        for pair in pairs:
            if pair[0].status == pair[1].status == "ok":
                variant = pair[side]
                own = {"threads": str(variant.threads), "driver": variant.driver} | variant.identity
                found |= variant.versions | {f"{pair[0].label}: {k}": v for k, v in own.items()}
        return found

    before, after = facts(old, 0), facts(new, 1)
    changed = (name for name in before | after if before.get(name) != after.get(name))
    return {name: (before.get(name), after.get(name)) for name in changed}
