"""Searches among planted candidates: how often `bench tune` is right, and at what cost."""

import math
import statistics
from collections.abc import Mapping

from bench._calibrate.background import background_load
from bench._calibrate.trial import ENOUGH_SLOWDOWNS, Check, planted, rate
from bench._plan.size import STANDARD
from bench._probes.limits import allowed_cpus
from bench._record.events import Sample
from bench._record.scenarios import NOVEL
from bench._report.summary import summarize
from bench._runner.observer import Observer

_COSTS_MS = {"stock": 16, "slow": 24, "fair": 12, "near": 10.8, "tied": 10.2, "best": 10}
_RIGHT = ("tied", "best")


def check_tuning(searches: int, observer: Observer) -> list[Check]:
    observer.stage("Tuning among planted candidates")
    variants = {label: f"busy=true,ms={ms}" for label, ms in _COSTS_MS.items()}
    hits, shares, errors = [], [], []
    with background_load(max(1, len(allowed_cpus()) - 1)):
        for done in range(searches):
            observer.progress(f"search {done + 1} of {searches}", done / searches, None)
            record = planted(variants, is_tuning=True, life_requests=10**6)
            summary = summarize(record)
            winner = next(label for label, b in summary.backends.items() if b.chosen_after)
            hits.append(winner in _RIGHT)
            timed = sum(sample.scenario == NOVEL for sample in record.all(Sample))
            shares.append(timed / (STANDARD.total * len(variants)))
            if gain := summary.comparison(winner, NOVEL):
                errors.append(math.log(_plain_ratio(variants, winner) / gain.ratio))
    is_judged, share, bias = searches >= ENOUGH_SLOWDOWNS, *map(statistics.fmean, (shares, errors))
    reach = 2 * statistics.pstdev(errors) / math.sqrt(len(errors))
    met = [statistics.fmean(hits) >= 0.95, share <= 0.5, abs(bias) <= max(reach, 0.01)]
    right, cheap, fair = met if is_judged else [None] * 3
    return [
        rate("tuning picks within 3% of the best", hits, "95% or more", right),
        Check("  share of a full grid's requests", f"{share:.0%}", "half", cheap, {"share": share}),
        Check("  gain overstated by", f"{bias:+.1%} ± {reach:.1%}", "none", fair, {"bias": bias}),
    ]


def _plain_ratio(variants: Mapping[str, str], winner: str) -> float:
    """The winner's time over the stock's, in a run that chooses nothing.

    The planted ratio will not do as the truth: a busy machine adds a little to every request.
    """
    record = planted({label: variants[label] for label in ("stock", winner)})
    return next(c.ratio for c in summarize(record).comparisons if c.scenario == NOVEL)
