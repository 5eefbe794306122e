"""Holds `bench load` against servers whose capacity and waits are known."""

import math
import statistics
from collections.abc import Mapping
from typing import Any

from bench._calibrate.check import Check
from bench._calibrate.trial import planted_servers
from bench._record.events import Level, LoadRequest
from bench._record.record import Record
from bench._report.summary import summarize
from bench._runner.observer import Observer
from bench._workloads.load.figures import LoadFigures

_SERVICE_MS, _UTILISATION, _QUEUE_S = 10, 0.7, 120
_STREAMS = 200


def check_load(observer: Observer) -> list[Check]:
    checks = (_capacities, _queue, _freeze, _crossing, _generator)
    return [check(observer) for check in checks]


def _load(servers: Mapping[str, Mapping[str, float]], observer: Observer, **changes: Any) -> Record:
    return planted_servers(servers, observer, processes=1, sentences=3, **changes)


def _capacities(observer: Observer) -> Check:
    servers = {str(slots): {"slots": slots, "audio_s": 2} for slots in (1, 3, 8)}
    summary = summarize(_load(servers, observer, level_s=4, audible_limit_ms=100))
    found = [load.capacity for load in summary.own_figures(LoadFigures).values()]
    return Check(
        "capacity with 1, 3 and 8 slots", ", ".join(map(str, found)), "1, 3, 8", found == [1, 3, 8]
    )


def _queue(observer: Observer) -> Check:
    rate = 1000 * _UTILISATION / _SERVICE_MS
    server = {"queue": {"service_ms": _SERVICE_MS, "audio_s": 0.3}}
    (level,) = _load(server, observer, level_s=_QUEUE_S, rates=(rate,)).all(Level)
    times = [_wait_ms(request) for request in level.requests]
    # The wait that each arrival was due. Those that were due none show the time without a queue.
    owed, free_at = [], 0.0
    for due_ms in (1000 * request.due_s for request in level.requests):
        owed.append(max(0.0, free_at - due_ms))
        free_at = due_ms + owed[-1] + _SERVICE_MS
    unqueued = statistics.fmean(ms for ms, wait in zip(times, owed, strict=True) if not wait)
    found = statistics.fmean(times) - unqueued
    theory = _SERVICE_MS * _UTILISATION / (2 * (1 - _UTILISATION))
    return Check(
        "mean wait of an M/D/1 queue at 70%",
        f"{found:.2f} ms; these arrivals were due {statistics.fmean(owed):.2f} ms",
        f"within 10% of {theory:.2f} ms",
        abs(found / theory - 1) <= 0.1,
        {"found_ms": found, "theory_ms": theory},
    )


def _freeze(observer: Observer) -> Check:
    server = {"frozen": {"service_ms": 1, "audio_s": 0.3, "freeze_at": 40}}
    (level,) = _load(server, observer, level_s=5, rates=(30,)).all(Level)
    began = next((r.due_s for r in level.requests if _wait_ms(r) >= 1950), 0.0)
    meanwhile = [r for r in level.requests if began <= r.due_s < began + 2]
    shown = sum(began + 1.99 <= r.due_s + _wait_ms(r) / 1000 < math.inf for r in meanwhile)
    return Check(
        "requests that show a freeze of two seconds",
        f"{shown} of {len(meanwhile)}",
        "all that were due meanwhile",
        shown == len(meanwhile) > 30,
    )


def _crossing(observer: Observer) -> Check:
    servers = {"sound": {"audio_s": 1}, "crossed": {"audio_s": 1, "crossed": 1}}
    summary = summarize(_load(servers, observer, level_s=3, listeners=(4,), fidelity="few"))
    grades = [load.levels[0].grade for load in summary.own_figures(LoadFigures).values()]
    is_right = grades == ["matches", "broken"]
    return Check(
        "sound and crossed audio", ", ".join(map(str, grades)), "matches, broken", is_right
    )


def _generator(observer: Observer) -> Check:
    record = _load({"wide": {"audio_s": 4}}, observer, level_s=20, listeners=(_STREAMS,))
    (level,) = summarize(record).own_figures(LoadFigures)["wide"].levels
    lag, cores = level.generator_lag_ms, level.generator_cores
    name, target = f"{_STREAMS} real-time streams", "5 ms, on one core"
    if lag is None or cores is None:
        return Check(name, "no reading", target)
    return Check(
        name,
        f"99% sent within {lag:.1f} ms, on {cores:.0%} of a core",
        target,
        lag <= 5 and cores < 1 and level.met_share == 1,
        {"lag_ms": lag, "cores": cores},
    )


def _wait_ms(request: LoadRequest) -> float:
    audible_ms = request.playback.audible_ms
    return math.inf if audible_ms is None else audible_ms
