"""Simulated runs of two backends that cost the same, in which any verdict is false."""

import functools
import random
from statistics import fmean

from bench._report.summary import summarize
from simulator import simulate

SLOW_MODEL = "ms=1200,load_s=5,noise=0.15"
"""Like Kokoro on a CPU, where the deadline ends a run after a few rounds."""
FAST_MODEL = "ms=100,load_s=1,noise=0.05"
"""Quiet and quick, so that a process's bias stands out and there are many looks."""


def drifting(seed):
    """Other work comes and goes every five seconds, and at its height doubles every time."""
    return functools.partial(_load_at, seed)


def _load_at(seed, now):
    return 1 + random.Random(seed * 10_000 + int(now // 5)).random() ** 2


def false_headlines(planted: str, runs: int, *, flags: str = "", drifts: bool = False) -> float:
    line = f"run --quick --fidelity none --backends a=planted[{planted}],b=planted[{planted}]"
    records = (
        simulate(f"{line} {flags}", seed, drifting(seed) if drifts else None)
        for seed in range(runs)
    )
    return fmean(summarize(record).names_a_winner for record in records)
