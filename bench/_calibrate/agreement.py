"""Holds the figures for real Kokoro against a bare script's."""

import json
import subprocess
import sys
from collections import defaultdict

from bench._analysis.comparison import paired, times
from bench._analysis.grouping import group
from bench._analysis.stats.ratio import estimate
from bench._api.errors import BenchError
from bench._calibrate.trial import Check, trial
from bench._plan.turns import balanced
from bench._record.header import Header
from bench._record.scenarios import NOVEL
from bench._report.text import ratio_with_interval
from bench._runner.observer import Observer

_BACKENDS = ("cpu", "onnx")
_SENTENCES = 4

_Times = dict[str, dict[tuple[int, str], float]]


def check_agreement(rounds: int, observer: Observer) -> list[Check]:
    observer.stage("Kokoro beside a bare script")
    harness: _Times = defaultdict(dict)
    bare: _Times = defaultdict(dict)
    for index in range(rounds):
        observer.progress(f"round {index + 1} of {rounds}", index / rounds, None)
        for side in balanced(["harness", "bare"], index):
            if side == "harness":
                size = {"processes": 1, "sentences": _SENTENCES}
                record = trial(",".join(_BACKENDS), None, model="kokoro", corpus="short", **size)
                for log in group(record):
                    measured = times(log, NOVEL).items()
                    harness[log.label] |= {(index, name): ms for (_, name), ms in measured}
            else:
                for backend in _BACKENDS:
                    measured_bare = _run_bare(backend, record.header).items()
                    bare[backend] |= {(index, name): ms for name, ms in measured_bare}
    return [_judge(backend, harness, bare) for backend in _BACKENDS]


def _run_bare(backend: str, header: Header) -> dict[str, float]:
    names = [*header.plan.reserved, *header.plan.rounds[0].novel]
    done = subprocess.run(
        [sys.executable, "-m", "bench_kokoro.bare", backend, str(header.settings.threads)],
        input=json.dumps([header.sentences[name].text for name in names]),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise BenchError("The bare script failed:", done.stderr[-2000:])
    return dict(zip(names, json.loads(done.stdout.splitlines()[-1]), strict=True))


def _judge(backend: str, harness: _Times, bare: _Times) -> Check:
    found = estimate(paired(bare[backend], harness[backend]))
    low, high = found.interval or (found.ratio, found.ratio)
    return Check(
        f"Kokoro on {backend}, over a bare script",
        ratio_with_interval(found.ratio, low, high),
        "within 3%, or within the interval",
        abs(found.ratio - 1) <= 0.03 or low <= 1 <= high,
        {"ratio": found.ratio, "low": low, "high": high},
    )
