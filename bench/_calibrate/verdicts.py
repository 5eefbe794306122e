"""Counts wrong verdicts under a changing load, beside pyperf's on the same work."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench._analysis.comparison import paired, times
from bench._analysis.grouping import group
from bench._analysis.stats.ratio import DIFFERENT, estimate, paired_spread
from bench._calibrate import pyperf_subject
from bench._calibrate.background import background_load
from bench._calibrate.trial import ENOUGH_SLOWDOWNS, Check, false_rate, instrument, planted, rate
from bench._plan.size import STANDARD, Size
from bench._probes.limits import allowed_cpus
from bench._record.header import Settings
from bench._record.scenarios import NOVEL
from bench._report.summary import summarize
from bench._runner.observer import Observer

_REQUEST_MS = 10.0
_MOST_NOISE = 0.12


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
    met = statistics.fmean(found) >= 0.8 if len(found) >= ENOUGH_SLOWDOWNS else None
    return [
        rate("10% slowdown found", found, f"80% or more, at noise up to {_MOST_NOISE}", met),
        rate("  at any noise", [outcome.verdict == "slower" for outcome in outcomes]),
        rate("  by pyperf", [outcome.pyperf == "slower" for outcome in outcomes]),
        _noise(outcomes),
    ]


def _compare_often(
    title: str, slowdown: float, size: Size, count: int, observer: Observer
) -> list[_Outcome]:
    observer.stage(title)
    costs = (_REQUEST_MS, _REQUEST_MS * slowdown)
    backends = {"a": f"busy=true,ms={costs[0]}", "b": f"busy=true,ms={costs[1]}"}
    outcomes = []
    for done in range(count):
        observer.progress(f"comparison {done + 1} of {count}", done / count, None)
        record = planted(backends, processes=size.rounds, sentences=size.sentences)
        first, second = group(record)
        clusters = paired(times(first, NOVEL), times(second, NOVEL))
        found = estimate(clusters)
        verdicts = (found.verdict(Settings().min_effect), found.verdict(0))
        (headline,) = summarize(record).headlines
        noise, by_pyperf = paired_spread(clusters), _ask_pyperf(costs, size)
        outcomes.append(_Outcome(*verdicts, noise, by_pyperf, headline.names_a_winner))
    return outcomes


def _ask_pyperf(costs: tuple[float, float], size: Size) -> str:
    """Give pyperf as many processes, values and warm-ups as `bench` had."""
    work = {pyperf_subject.WORK_VARIABLE: str(instrument().planted_work)}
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
