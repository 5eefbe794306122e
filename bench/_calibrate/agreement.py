"""Holds the figures for a real model against a bare script's."""

import json
import subprocess
import sys
from collections import ChainMap, defaultdict
from collections.abc import Mapping

from bench._analysis.comparison import paired, times
from bench._analysis.grouping import group
from bench._analysis.stats.ratio import estimate
from bench._api.errors import BenchError
from bench._api.specs import ModelSpec
from bench._calibrate.check import Check, agrees
from bench._calibrate.trial import hooks, repeating, trial
from bench._plan.turns import balanced
from bench._record.header import Header
from bench._record.scenarios import NOVEL
from bench._runner.observer import Observer

_SENTENCES = 4


def bare_scripts() -> dict[str, Mapping[str, str]]:
    return dict(ChainMap(*hooks().bench_bare_scripts()))


def check_agreement(model: ModelSpec, rounds: int, observer: Observer) -> list[Check]:
    scripts = bare_scripts()[model.name]
    harness: dict[str, dict[tuple[int, str], float]] = defaultdict(dict)
    bare: dict[str, dict[tuple[int, str], float]] = defaultdict(dict)
    for index in repeating(f"{model.name} beside a bare script", rounds, observer):
        for side in balanced(["harness", "bare"], index):
            if side == "harness":
                size = {"processes": 1, "sentences": _SENTENCES, "corpus": model.quick_corpus}
                record = trial(model.name, ",".join(scripts), None, **size)
                for log in group(record):
                    measured = times(log, NOVEL).items()
                    harness[log.label] |= {(index, name): ms for (_, name), ms in measured}
            else:
                for backend, script in scripts.items():
                    measured_bare = _run_bare(script, backend, record.header).items()
                    bare[backend] |= {(index, name): ms for name, ms in measured_bare}
    return [
        agrees(f"{model.name} on {name}, over a bare script", estimate(paired(ms, harness[name])))
        for name, ms in bare.items()
    ]


def _run_bare(script: str, backend: str, header: Header) -> dict[str, float]:
    names = [*header.plan.reserved, *header.plan.rounds[0].novel]
    done = subprocess.run(
        [sys.executable, "-m", script, backend, str(header.settings.workers.threads)],
        input=json.dumps([header.sentences[name].text for name in names]),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise BenchError("The bare script failed:", done.stderr[-2000:])
    return dict(zip(names, json.loads(done.stdout.splitlines()[-1]), strict=True))
