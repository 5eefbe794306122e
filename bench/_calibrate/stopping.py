"""Counts the wrong verdicts of runs that stop as soon as they seem decided."""

import time

from bench._analysis.stats.ratio import DIFFERENT
from bench._calibrate.background import background_load
from bench._calibrate.trial import Check, false_rate, planted, rate
from bench._probes.limits import allowed_cpus
from bench._report.summary import summarize
from bench._runner.observer import Observer

_ROUNDS = 5
"""The deadline is the time that this many take, so that any machine gets some early looks."""
_SAME_WORK = dict.fromkeys("ab", "busy=true,ms=5")


def check_stopping(comparisons: int, observer: Observer) -> list[Check]:
    observer.stage("Identical work, under a deadline")
    summaries, began = [], time.monotonic()
    planted(_SAME_WORK, processes=_ROUNDS)
    budget_s = time.monotonic() - began
    with background_load(max(1, len(allowed_cpus()) - 1)):
        for done in range(comparisons):
            observer.progress(f"comparison {done + 1} of {comparisons}", done / comparisons, None)
            summaries.append(summarize(planted(_SAME_WORK, budget_s=budget_s)))
    novel = [summary.comparisons[0] for summary in summaries]
    rounds = sum(found.rounds for found in novel) / comparisons
    misses = [not (found.low or 0) <= 1 <= (found.high or 1) for found in novel]
    return [
        false_rate("false verdicts under --budget", [c.verdict in DIFFERENT for c in novel]),
        rate("  intervals that miss the true ratio", misses),
        Check("  rounds, mean", f"{rounds:.1f}", figures={"rounds": rounds}),
    ]
