"""Plants stalls, bad caches, a leak in steps and a crowd of rivals, and reads the verdicts."""

import math
import statistics

from bench._calibrate.trial import ENOUGH_SLOWDOWNS, Check, false_rate, planted, rate
from bench._digest.digest import Digest
from bench._digest.digesting import make_digest
from bench._judge.comparing import compare_runs
from bench._record.header import Settings
from bench._record.scenarios import BASIC, WARM
from bench._report.summary import summarize
from bench._runner.observer import Observer

_CROWD = 20


def check_crowd(headlines: int, observer: Observer) -> list[Check]:
    """Each variant is the baseline in turn, so one run gives a headline for each."""
    observer.stage(f"{_CROWD} identical variants")
    variants, runs = (
        {f"v{n}": "busy=true,ms=5" for n in range(_CROWD)},
        math.ceil(headlines / _CROWD),
    )
    wrong = []
    for done in range(runs):
        observer.progress(f"run {done + 1} of {runs}", done / runs, None)
        record = planted(variants)
        wrong += [summarize(record, baseline=v).headlines[0].names_a_winner for v in variants]
    return [false_rate(f"false headlines, {_CROWD} variants", wrong)]


def check_gate(comparisons: int, observer: Observer) -> list[Check]:
    def run(ms: int) -> Digest:
        digest = make_digest(planted({"a": f"ms={ms},stall_every=20"}, scenarios=BASIC))
        assert digest
        return digest

    observer.stage("A twofold slowdown with stalls")
    trips = []
    for done in range(comparisons):
        observer.progress(f"comparison {done + 1} of {comparisons}", done / comparisons, None)
        changes = compare_runs(run(5), run(10), Settings().min_effect, fail_slower=0.1)
        trips.append(bool(changes.tripped))
    met = statistics.fmean(trips) >= 0.95 if comparisons >= ENOUGH_SLOWDOWNS else None
    return [rate("twice the time, with stalls, trips the gate", trips, "95% or more", met)]


def check_faults() -> list[Check]:
    return [_stalls(), *_bad_caches(), _leak_in_steps()]


def _stalls() -> Check:
    variants = {"even": "ms=10", "stalling": "ms=6,stall_every=20"}
    (found,) = summarize(planted(variants, processes=4, sentences=20)).headlines
    return _verdict(
        "quick but stalling", f"{found.usual}, {found.total} in total", "faster, slower in total"
    )


def _bad_caches() -> list[Check]:
    variants = {"right": "ms=1", "text": "ms=1,wrong=text", "shape": "ms=1,wrong=shape"}
    record = planted(variants, processes=1, scenarios=WARM, fidelity=Settings().fidelity)
    backends = summarize(record).backends
    return [
        _verdict(f"wrong audio for a seen {key}", str(backends[key].fidelity.grade), "broken")
        for key in ("text", "shape")
    ]


def _leak_in_steps() -> Check:
    variants = {"leaky": "ms=0,leak_every=350,leak_kb=22400"}
    soak = (
        summarize(planted(variants, processes=1, sentences=1000, soak_s=600)).backends["leaky"].soak
    )
    assert soak
    return _verdict("a leak in steps", soak.memory["host"].verdict, "leak", "undecided")


def _verdict(name: str, found: str, *right: str) -> Check:
    return Check(name, found, " or ".join(right), found in right)
