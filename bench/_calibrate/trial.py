"""The real runs that calibration makes, and what it asks of the built-in plugins for them."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from bench._analysis.grouping import group
from bench._api.errors import BenchError
from bench._plan.choices import format_choice, parse_choices
from bench._record.record import Record
from bench._record.scenarios import NOVEL
from bench._record.settings import Choice, Settings
from bench._registry import Registry, is_built_in
from bench._runner.observer import Observer, Progress
from bench._runner.run import run

_hookspec = pluggy.HookspecMarker("bench")

# Half the time on, in spells of up to three seconds. It ends when its input closes.
_LOAD = """
import os, random, sys, threading, time
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
random.seed(sys.argv[1])
while True:
    time.sleep(random.uniform(0.1, 3))
    end = time.monotonic() + random.uniform(0.1, 3)
    while time.monotonic() < end:
        pass
"""


class _Hooks:
    """They are no part of the public API, so a plugin marks them `optionalhook`."""

    @_hookspec(firstresult=True)
    def bench_planted_work(self) -> tuple[str, str] | None:
        """Name the backend whose options plant costs and faults, and as "module:function" the
        work of its `busy` request, which takes the milliseconds."""

    @_hookspec(firstresult=True)
    def bench_planted_server(self) -> tuple[str, Callable[..., dict[str, str]]] | None:
        """Name a backend, with a function from a server's costs to the options that start it."""

    @_hookspec
    def bench_bare_scripts(self) -> Mapping[str, Mapping[str, str]] | None:
        """By model and backend, name a module that times it without the harness. That is run with
        the backend and a thread count, and turns a JSON list of texts into one of times."""


@cache
def hooks() -> pluggy.HookRelay:
    manager = pluggy.PluginManager("bench")
    manager.add_hookspecs(_Hooks)
    for entry in filter(is_built_in, entry_points(group="bench")):
        manager.register(entry.load())
    return manager.hook


def planted(options: Mapping[str, str], observer: Observer | None = None, **changes: Any) -> Record:
    """Run synthetic variants, given the options of each by its label."""
    (name, _), registry = hooks().bench_planted_work(), Registry.discover()
    model = next(m for m in registry.models.values() if registry.backend(name).form in m.forms)
    backends = ",".join(f"{label}={name}[{given}]" for label, given in options.items())
    return trial(model.name, backends, observer, **changes)


def planted_servers(
    costs: Mapping[str, Mapping[str, float]], observer: Observer | None = None, **changes: Any
) -> Record:
    """Run synthetic servers, given the costs of each by its label."""
    name, start = hooks().bench_planted_server()
    choices = (Choice(name, label, start(planted)) for label, planted in costs.items())
    backends = ",".join(map(format_choice, choices))
    return trial(Registry.discover().default_model([name]), backends, observer, **changes)


def trial(model: str, backends: str, observer: Observer | None = None, **changes: Any) -> Record:
    """Go through the whole of `bench run`: by default, novel sentences only."""
    plain: dict[str, Any] = {"model": model, "scenarios": (NOVEL,), "fidelity": "none"}
    settings = Settings.of(backends=parse_choices(backends), **(plain | changes))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "trial.jsonl"
        record = run(settings, out, Registry.discover(), observer or Observer())
    for log in group(record):
        if log.status != "ok":
            reason = log.failure.reason if log.failure else log.info.unavailable
            cause = f"Calibration needs `{log.label}`. {reason}"
            raise BenchError(cause, "Or name other checks with --only.")
    return record


def repeating(title: str, count: int, observer: Observer) -> Iterator[int]:
    observer.stage(title)
    for done in range(count):
        observer.progress(f"{done + 1} of {count}", Progress(done / count))
        yield done


@contextmanager
def background_load(processes: int) -> Iterator[None]:
    with ExitStack() as stack:
        for seed in range(processes):
            command = [sys.executable, "-c", _LOAD, str(seed)]
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            )
        yield
