"""Finds what changed between two runs of the same work."""

import math
from collections.abc import Callable, Sequence

from bench._analysis.stats.ratio import Estimate, estimate_of_totals
from bench._api.errors import InputError
from bench._decide.changes import BackendChange, Changes, MemoryChange, TimeChange
from bench._decide.gates import near_misses, tripped_gates
from bench._decide.measure_changes import measure_changes
from bench._record.scenarios import BASIC, COLD
from bench._share.digest import Digest, VariantDigest

# What a quiet machine can drift between two runs, with no sign of it inside either.
_LEAST_DRIFT = 0.02


def compare_runs(
    old: Digest,
    new: Digest,
    min_effect: float,
    *,
    fail_slower: float | None = None,
    fail_memory: float | None = None,
    warnings: Sequence[str] = (),
) -> Changes:
    rounds = _shared_rounds(old, new)
    if fail_slower is not None and len(rounds) < 2:
        raise InputError(
            "One round gives no interval, so --fail-slower could never trip.",
            "Record both runs with --processes 4 or more.",
        )
    pairs, added = _match(old.variants, new.variants)
    if not any(after for _, after in pairs):
        raise InputError("The two runs have no backend in common.", "Give them the same labels.")
    backends = [_change(before, after, rounds, min_effect) for before, after in pairs]
    notes = [*warnings, *(f"`{variant.label}` is only in the new run." for variant in added)]
    if _hardware(old) != _hardware(new):
        notes.insert(0, "The hardware differs, so a change in time may be the machine's.")
    if len(rounds) < max(len(old.rounds), len(new.rounds)):
        notes.append(f"Times are compared over the {len(rounds)} round(s) that both runs have.")
    is_gated = fail_slower is not None or fail_memory is not None
    tripped = [
        why for b in backends if is_gated for why in tripped_gates(b, fail_slower, fail_memory)
    ]
    if is_gated and not new.complete:
        tripped.append("The new run is unfinished.")
    if is_gated and not any(backend.times for backend in backends):
        tripped.append("No backend was measured in both runs.")
    for age, run in (("old", old), ("new", new)):
        notes += (f"In the {age} run: {disturbance}" for disturbance in run.disturbances)
    notes += (why for backend in backends for why in near_misses(backend, fail_slower))
    differences = _differences(old, new, [(a, b) for a, b in pairs if b])
    return Changes(
        old.weights.kind,
        old.model,
        len(rounds),
        backends,
        differences,
        [*old.weights.caveats, *notes],
        tripped,
        measures=[
            change
            for measure in old.measures
            if measure in new.measures
            for change in measure_changes(measure, pairs, rounds, min_effect, _allowing_for_drift)
        ],
    )


def _shared_rounds(old: Digest, new: Digest) -> list[tuple[int, int]]:
    remedy = "Run both with the same model, weights, voice, corpus, --sentences and --seed."
    if (old.model, old.weights.kind) != (new.model, new.weights.kind):
        runs = (f"{run.model} with {run.weights.kind} weights" for run in (old, new))
        raise InputError(f"The workloads differ: {' against '.join(runs)}.", remedy)
    places = {work: index for index, work in enumerate(new.rounds)}
    shared = [(index, places[work]) for index, work in enumerate(old.rounds) if work in places]
    if not shared:
        raise InputError("The workloads differ: no finished round has the same inputs.", remedy)
    return shared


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


def _change(
    old: VariantDigest, new: VariantDigest | None, rounds: list[tuple[int, int]], min_effect: float
) -> BackendChange:
    if new is None or not old.status == new.status == "ok":
        return BackendChange(old.label, old.status, new.status if new else "absent")
    times = (_time_change(old, new, name, rounds, min_effect) for name in (*BASIC, COLD))
    memory = [
        MemoryChange(kind, before, after, after / before)
        for kind, before in old.memory.items()
        if (after := new.memory.get(kind))
    ]
    timed = list(filter(None, times))
    had = {*(name for round_ in old.rounds for name in round_ if name in BASIC), *old.memory}
    lost = had - {time.scenario for time in timed} - new.memory.keys()
    label = old.label if old.label == new.label else f"{old.label} → {new.label}"
    fidelities = (old.fidelity, new.fidelity)
    return BackendChange(
        label, "ok", "ok", timed, memory, *fidelities, sorted(lost), new.failed_requests
    )


def _time_change(
    old: VariantDigest,
    new: VariantDigest,
    scenario: str,
    rounds: list[tuple[int, int]],
    min_effect: float,
) -> TimeChange | None:
    tallies = [(old.rounds[i].get(scenario), new.rounds[j].get(scenario)) for i, j in rounds]
    if old.failed_requests and new.failed_requests:
        return None  # Equal counts could be of different sentences.
    shared = [
        (before, after) for before, after in tallies if before and after and before.n == after.n
    ]
    if not shared:
        return None
    count = sum(before.n for before, _ in shared)
    totals = [(before.total_ms, after.total_ms) for before, after in shared]
    old_ms, new_ms = map(math.fsum, zip(*totals, strict=True))
    found = _allowing_for_drift(estimate_of_totals(totals)).judged(min_effect)
    return TimeChange(scenario, old_ms / count, new_ms / count, **found.fields())


def _allowing_for_drift(found: Estimate) -> Estimate:
    """Widen the interval, since the two runs were not interleaved.

    Each has a drift that no number of rounds averages out. It is taken to be as large as the
    drift from one round to the next.
    """
    error = found.error and found.error * math.sqrt(found.rounds + 1)
    return Estimate(found.mean, error, found.rounds, least_half_width=_LEAST_DRIFT)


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
