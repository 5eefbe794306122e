"""Counts how often verdicts, gates and searches are wrong about planted costs."""

import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench._analysis.comparison import paired, times
from bench._analysis.grouping import group
from bench._analysis.stats.ratio import DIFFERENT, Cluster, Estimate, estimate, paired_spread
from bench._calibrate import pyperf_subject
from bench._calibrate.check import Check, agrees, false_rate, rate, true_rate
from bench._calibrate.trial import background_load, hooks, planted, repeating
from bench._digest.digest import Digest
from bench._digest.digesting import make_digest
from bench._judge.comparing import compare_runs
from bench._plan.size import STANDARD, Size
from bench._probes.limits import allowed_cpus
from bench._record.events import Sample
from bench._record.scenarios import BASIC, NOVEL
from bench._record.settings import Settings
from bench._report.summary import summarize
from bench._runner.observer import Observer

_REQUEST_MS = 10.0
_MOST_NOISE = 0.12
_CROWD = 20
_ROUNDS_IN_BUDGET = 5
"""The deadline is the time that this many take, so that any machine gets some early looks."""
_CANDIDATES_MS = {"stock": 16, "slow": 24, "fair": 12, "near": 10.8, "tied": 10.2, "best": 10}


@dataclass(frozen=True)
class _Outcome:
    verdict: str
    verdict_without_minimum: str
    noise: float
    pyperf: str
    names_a_winner: bool


def check_false_verdicts(comparisons: int, observer: Observer) -> list[Check]:
    with background_load(len(allowed_cpus()) + 1):  # At its height it leaves no CPU free.
        outcomes = _compare_often("Identical work", 1.0, STANDARD, comparisons, observer)
    wrong = [outcome.verdict in DIFFERENT for outcome in outcomes]
    return [
        false_rate("false verdicts", wrong),
        rate(
            "  with no minimum effect", [o.verdict_without_minimum in DIFFERENT for o in outcomes]
        ),
        rate("  by pyperf", [outcome.pyperf in DIFFERENT for outcome in outcomes]),
        false_rate("false headlines, 2 variants", [o.names_a_winner for o in outcomes]),
        _noise(outcomes),
    ]


def check_power(comparisons: int, observer: Observer) -> list[Check]:
    # A lighter load, since the target holds only up to a certain noise.
    with background_load(max(1, len(allowed_cpus()) - 1)):
        outcomes = _compare_often("A 10% slowdown", 1.1, Size(8, 6), comparisons, observer)
    found = [outcome.verdict == "slower" for outcome in outcomes if outcome.noise <= _MOST_NOISE]
    return [
        true_rate(f"10% slowdown found, at noise up to {_MOST_NOISE}", found, 0.8),
        rate("  at any noise", [outcome.verdict == "slower" for outcome in outcomes]),
        rate("  by pyperf", [outcome.pyperf == "slower" for outcome in outcomes]),
        _noise(outcomes),
    ]


def _compare_often(
    title: str, slowdown: float, size: Size, count: int, observer: Observer
) -> list[_Outcome]:
    costs = (_REQUEST_MS, _REQUEST_MS * slowdown)
    backends = {"a": f"busy=true,ms={costs[0]}", "b": f"busy=true,ms={costs[1]}"}
    outcomes = []
    for _ in repeating(title, count, observer):
        record = planted(backends, processes=size.rounds, sentences=size.sentences)
        first, second = group(record)
        clusters = paired(times(first, NOVEL), times(second, NOVEL))
        found = estimate(clusters)
        verdicts = (found.verdict(Settings().thresholds.min_effect), found.verdict(0))
        noise, by_pyperf = paired_spread(clusters), _ask_pyperf(costs, size)
        outcomes.append(_Outcome(*verdicts, noise, by_pyperf, summarize(record).names_a_winner))
    return outcomes


def _ask_pyperf(costs: tuple[float, float], size: Size) -> str:
    """Give pyperf as many processes, values and warm-ups as `bench` had."""
    work = {pyperf_subject.WORK_VARIABLE: hooks().bench_planted_work()[1]}
    flags = f"--processes {size.rounds} --values {size.sentences} --warmups 3 --loops 1 --copy-env"
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder) / name) for name in ("a.json", "b.json")]
        for file, ms in zip(files, costs, strict=True):
            environment = os.environ | work | {pyperf_subject.MS_VARIABLE: str(ms)}
            _python([pyperf_subject.__file__, *flags.split(), "--output", file], environment)
        printed = _python(["-m", "pyperf", "compare_to", *files], dict(os.environ))
    if "not significant" in printed.lower():
        return "same"
    return next((word for word in DIFFERENT if word in printed), "same")


def _python(arguments: list[str], environment: dict[str, str]) -> str:
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


def _noise(outcomes: list[_Outcome]) -> Check:
    median = statistics.median(outcome.noise for outcome in outcomes)
    return Check("  paired noise, median", f"sd {median:.3f}", figures={"sd": median})


def check_crowd(headlines: int, observer: Observer) -> list[Check]:
    """Each variant is the baseline in turn, so one run gives a headline for each."""
    variants = {f"v{n}": "busy=true,ms=5" for n in range(_CROWD)}
    wrong = []
    for _ in repeating(f"{_CROWD} identical variants", math.ceil(headlines / _CROWD), observer):
        record = planted(variants)
        wrong += [summarize(record, baseline=v).names_a_winner for v in variants]
    return [false_rate(f"false headlines, {_CROWD} variants", wrong)]


def check_gate(comparisons: int, observer: Observer) -> list[Check]:
    def run(ms: int) -> Digest:
        return make_digest(planted({"a": f"ms={ms},stall_every=20"}, scenarios=BASIC))

    trips = [
        bool(
            compare_runs(run(5), run(10), Settings().thresholds.min_effect, fail_slower=0.1).tripped
        )
        for _ in repeating("A twofold slowdown with stalls", comparisons, observer)
    ]
    return [true_rate("twice the time, with stalls, trips the gate", trips, 0.95)]


def check_stopping(comparisons: int, observer: Observer) -> list[Check]:
    """Runs under a deadline stop as soon as they seem decided."""
    variants, began = dict.fromkeys("ab", "busy=true,ms=5"), time.monotonic()
    planted(variants, processes=_ROUNDS_IN_BUDGET)
    budget_s = time.monotonic() - began
    with background_load(max(1, len(allowed_cpus()) - 1)):
        novel = [
            summarize(planted(variants, budget_s=budget_s)).comparisons[0]
            for _ in repeating("Identical work, under a deadline", comparisons, observer)
        ]
    rounds = statistics.fmean(found.rounds for found in novel)
    # A run that was too slow for an interval could not be wrong, and so shows nothing.
    totals = (found.judged for found in novel)
    judged = [
        (c.verdict in DIFFERENT, not c.low <= 1 <= c.high) for c in totals if c.low and c.high
    ]
    return [
        false_rate("false verdicts under --budget", [is_wrong for is_wrong, _ in judged]),
        rate("  intervals that miss the true ratio", [misses for _, misses in judged]),
        Check("  rounds, mean", f"{rounds:.1f}", figures={"rounds": rounds}),
    ]


def check_tuning(searches: int, observer: Observer) -> list[Check]:
    variants = {label: f"busy=true,ms={ms}" for label, ms in _CANDIDATES_MS.items()}
    hits, shares, errors = [], [], []
    with background_load(max(1, len(allowed_cpus()) - 1)):
        for _ in repeating("Tuning among planted candidates", searches, observer):
            record = planted(variants, is_tuning=True, life_requests=10**6)
            summary = summarize(record)
            winner = next(label for label, b in summary.backends.items() if b.course.chosen_after)
            hits.append(winner in ("tied", "best"))
            timed = sum(sample.scenario == NOVEL for sample in record.all(Sample))
            shares.append(timed / (STANDARD.total * len(variants)))
            if gain := summary.comparison(winner, NOVEL):
                errors.append(math.log(_plain_ratio(variants, winner) / gain.ratio))
    return _judge_searches(hits, shares, errors)


def _judge_searches(hits: list[bool], shares: list[float], errors: list[float]) -> list[Check]:
    """`errors` are the logarithms of each reported gain over the true one."""
    cost = _over_searches([math.log(each) for each in shares])
    share, interval = cost.ratio, cost.interval
    cheap = None if not interval or interval[0] <= 0.5 < interval[1] else interval[1] <= 0.5
    return [
        true_rate("tuning picks within 3% of the best", hits, 0.95),
        Check("  share of a full grid's requests", f"{share:.0%}", "half", cheap, {"share": share}),
        *([agrees("  gain, over that of a plain run", _over_searches(errors))] if errors else []),
    ]


def _over_searches(logs: list[float]) -> Estimate:
    return estimate([Cluster.of([each]) for each in logs])


def _plain_ratio(variants: Mapping[str, str], winner: str) -> float:
    """The winner's time over the stock's, in a run that chooses nothing.

    The planted ratio will not do as the truth: a busy machine adds a little to every request.
    """
    record = planted({label: variants[label] for label in ("stock", winner)})
    return next(c.ratio for c in summarize(record).comparisons if c.scenario == NOVEL)
