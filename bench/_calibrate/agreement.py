"""Holds the figures for a real model against a bare script's."""

import json
import subprocess
import sys
from collections import defaultdict

from bench._analysis.comparison import paired, times
from bench._analysis.grouping import group
from bench._analysis.stats.ratio import estimate
from bench._api.errors import BenchError
from bench._api.specs import ModelSpec
from bench._calibrate.trial import Check, trial
from bench._plan.turns import balanced
from bench._record.header import Header
from bench._record.scenarios import NOVEL
from bench._report.text import ratio_with_interval
from bench._runner.observer import Observer

_SENTENCES = 4
_TOLERANCE = 0.03

_Times = dict[tuple[int, str], float]


def check_agreement(model: ModelSpec, rounds: int, observer: Observer) -> list[Check]:
    observer.stage(f"{model.name} beside a bare script")
    harness: dict[str, _Times] = defaultdict(dict)
    bare: dict[str, _Times] = defaultdict(dict)
    for index in range(rounds):
        observer.progress(f"round {index + 1} of {rounds}", index / rounds, None)
        for side in balanced(["harness", "bare"], index):
            if side == "harness":
                size = {"processes": 1, "sentences": _SENTENCES, "corpus": model.quick_corpus}
                record = trial(model.name, ",".join(model.bare_scripts), None, **size)
                for log in group(record):
                    measured = times(log, NOVEL).items()
                    harness[log.label] |= {(index, name): ms for (_, name), ms in measured}
            else:
                for backend, script in model.bare_scripts.items():
                    measured_bare = _run_bare(script, backend, record.header).items()
                    bare[backend] |= {(index, name): ms for name, ms in measured_bare}
    return [_judge(f"{model.name} on {name}", harness[name], bare[name]) for name in bare]


def _run_bare(script: str, backend: str, header: Header) -> dict[str, float]:
    names = [*header.plan.reserved, *header.plan.rounds[0].novel]
    done = subprocess.run(
        [sys.executable, "-m", script, backend, str(header.settings.threads)],
        input=json.dumps([header.sentences[name].text for name in names]),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise BenchError("The bare script failed:", done.stderr[-2000:])
    return dict(zip(names, json.loads(done.stdout.splitlines()[-1]), strict=True))


def _judge(subject: str, harness: _Times, bare: _Times) -> Check:
    found = estimate(paired(bare, harness)).judged(_TOLERANCE)
    return Check(
        f"{subject}, over a bare script",
        ratio_with_interval(found.ratio, found.low, found.high),
        f"the whole interval within {_TOLERANCE:.0%}",
        None if found.verdict == "undecided" else found.verdict == "same",
        {"ratio": found.ratio, "low": found.low or found.ratio, "high": found.high or found.ratio},
    )
