"""Drives the real runner with a simulated clock and workers in the test's own process.

    record = simulate("tune --backends a=planted[ms=100,noise=0.09],b=planted[ms=70]", seed=3)

The line is that of `bench run`, `tune`, `soak` or `load`, with no --model or --out. `OPTIONS` lists
what a backend can have planted. Hours pass in milliseconds, and a seed gives the same times again.
Grading is real work, so add `--fidelity none` to runs that are made by the hundred.

For the clock, the JSON report, or any command with its output and exit status:

    def test_something(simulation):  # Or `with Simulation(folder, seed) as simulation`.
        report = simulation.report("run --backends planted[hang_at=5] --budget 10")
        assert simulation.now < 16
        status, shown = simulation.command(f"decide {simulation.out}")

The runner is real, and so is the worker's code that drives an engine. Processes, pipes, threads and
readings of the machine are not: a level of load is served one request at a time.
"""

import functools
import io
import itertools
import json
import os
import random
import shlex
import shutil
import sys
import tempfile
import time
import warnings
from contextlib import ExitStack, nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import bench
from bench._api.playback import first_audible
from bench._cli.main import main
from bench._fidelity.waveform import find_flaw, outer_silence
from bench._probes.family import Family
from bench._probes.limits import available_memory
from bench._probes.load import Load, LoadMeter
from bench._probes.machine import describe_machine
from bench._probes.rss import open_rss_probe
from bench._record.header import Machine
from bench._record.record import read_record
from bench._registry import Registry
from bench._runner.measure.outlines import outline_of
from bench._runner.observer import Observer
from bench._runner.process.faults import WorkerFault
from bench._runner.process.workspace import Workspace
from bench._runner.run import run
from bench._worker.errors import Reporter
from bench._worker.generator import Generator
from bench._worker.measuring import Measurer
from bench._worker.preparing import Checker, Preparer
from bench._worker.protocol import Message
from bench_tone.model import Tone, ToneForm

OPTIONS = (
    bench.Option("ms", float, 100.0, "the cost of each request"),
    bench.Option("shape_ms", float, 0.0, "extra, when a process first meets a shape"),
    bench.Option("noise", float, 0.0, "of each request, as the deviation of its logarithm"),
    bench.Option("bias", float, 0.0, "the same, of each process"),
    bench.Option("odd_ms", float, 0.0, "extra, in every other process of the variant"),
    bench.Option("stall_rate", float, 0.0, "the share of requests that take 30 times as long"),
    bench.Option("run_on_rate", float, 0.0, "the share of texts that take 10 times as long"),
    bench.Option("miss_rate", float, 0.0, "the share of requests that fail"),
    bench.Option("check_s", float, 0.0, "the cost of checking that it can run"),
    bench.Option("load_s", float, 0.1, "the cost of loading"),
    bench.Option("mb", int, 100, "its resident memory"),
    bench.Option("gain", float, 1.0, "multiplies the audio"),
    bench.Option("idle_spin", bool, False, "keep a core busy between requests"),
    bench.Option("hang_at", int, None, "the request of a process that is never answered"),
    bench.Option("crash_at", int, None, "the request that ends a process. The first is 1"),
)
_SENTENCES = 400
_STALL_FACTOR = 30
_FOREVER_S = 1e7
_FIRST_PID = 1 << 23  # No system has such a process.
_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def simulate(line, seed=0, slowdown=None):
    with (
        tempfile.TemporaryDirectory(dir=_MEMORY) as folder,
        Simulation(Path(folder), seed) as simulation,
    ):
        simulation.slowdown = slowdown or simulation.slowdown
        return simulation.run(line)


class Simulation(ExitStack):
    current = None

    def __init__(self, folder, seed=0):
        super().__init__()
        self.now = 0.0
        self.out = folder / "run.jsonl"
        self.download_s = 0.0
        """What fetching the weights takes. It and the next three are for a test to change."""
        self.slowdown = lambda now: 1.0
        self.free_bytes = 1 << 40
        self.foreign_cores = lambda now: 0.0
        self.chance = random.Random(seed)
        self.workers = {}
        self.working = None
        """The worker whose code is running."""
        self.loads = []
        """The options of each engine that has been loaded."""

    def __enter__(self):
        fakes = {
            Workspace: _Workspace,
            Family: _Family,
            LoadMeter: _LoadMeter,
            open_rss_probe: _RssProbe,
            available_memory: lambda: self.free_bytes,
            describe_machine: lambda: Machine("Linux 6.8", "x86_64", "A CPU", 8, 16, 32 << 30),
            **_REMEMBERING,
        }
        registry = _registry()
        for real, fake in fakes.items():
            _swap(real.__name__, real, fake)
            self.callback(_swap, real.__name__, fake, real)  # Also in modules imported meanwhile.
        for owner, name, fake in (
            (Simulation, "current", self),
            (Registry, "discover", lambda files=None: registry),
            (time, "monotonic", lambda: self.now),
            (time, "perf_counter", lambda: self.now),
            (time, "perf_counter_ns", lambda: round(self.now * 1e9)),
            (time, "process_time", lambda: self.now * bool(self.working and self.working.spins)),
            (time, "sleep", self.sleep),
            (os, "fsync", lambda descriptor: None),
            (sys.modules[Generator.__module__], "threading", _ONE_THREAD),
        ):
            self._replace(owner, name, fake)
        self.enter_context(warnings.catch_warnings())  # A worker hooks into them.
        return self

    def sleep(self, seconds):
        self.now += max(seconds, 1e-9)

    def run(self, line):
        return run(self._settings(line), self.out, _registry(), Observer())

    def command(self, line):
        """Return the exit status and the standard output of `bench LINE`."""
        with redirect_stdout(io.StringIO()) as output, mock.patch("signal.signal"):
            return main(shlex.split(line)), output.getvalue()

    def printed(self, line, status=0):
        found, output = self.command(line)
        assert found == status, output
        return output

    def json(self, line):
        return json.loads(self.printed(f"{line} --format json"))

    def report(self, line, status=0):
        """Run a command that makes a record, and return that record's JSON report."""
        self.shown = " ".join(self.printed(f"{line} --out {self.out}", status).split())
        self.record = read_record(self.out)
        return self.json(f"report {self.out}")

    def _settings(self, line):
        """Run the command as far as the runner, once for each line."""

        def intercept(settings, *rest):
            raise _Asked(settings)

        if line not in _SETTINGS:
            _swap("run", run, intercept)
            try:
                self.command(f"{line} --out {shlex.quote(str(self.out))}")
            except _Asked as asked:
                _SETTINGS[line] = asked.args[0]
            finally:
                _swap("run", intercept, run)
        assert line in _SETTINGS, "the command was refused"
        return _SETTINGS[line]

    def _replace(self, owner, name, fake):
        self.callback(setattr, owner, name, vars(owner)[name])
        setattr(owner, name, fake)


class _Asked(BaseException):
    pass


class _Crash(BaseException):
    pass


_SETTINGS = {}


def _swap(name, old, new):
    for names in _core_namespaces(len(sys.modules)):
        if names.get(name) is old:
            names[name] = new


@functools.lru_cache(maxsize=1)
def _core_namespaces(modules_loaded):
    return [vars(module) for name, module in sys.modules.items() if name.startswith("bench.")]


@functools.cache
def _registry():
    model = bench.ModelSpec(
        "simulated", "", f"{__name__}:_Model", {"tone": "bench_tone.model:ToneForm"}
    )
    planted = bench.BackendSpec(
        "planted", "", "tone", f"{__name__}:_Engine", OPTIONS, default=True, reference=True
    )
    sentences = [bench.Sentence(f"Tone {number}.") for number in range(_SENTENCES)]
    reserved = Registry.discover().corpora
    return Registry(
        models={model.name: replace(model, corpus="few", quick_corpus="few", default_for="any")},
        backends={planted.name: planted},
        corpora=reserved | {"few": bench.CorpusSpec("few", "", lambda: sentences)},
    )


class _Model(Tone):
    def weights(self):
        time.sleep(Simulation.current.download_s)
        return super().weights()


@functools.cache
def _tone(seed, samples):
    return ToneForm(bench.Artifact()).render({"seed": seed, "samples": samples})


class _Engine(bench.Engine):
    def check(self):
        time.sleep(self.context.options["check_s"])
        return bench.Device()

    def load(self, form):
        simulation, options = Simulation.current, self.context.options
        time.sleep(options["load_s"])
        simulation.working.resident_bytes = options["mb"] << 20
        simulation.working.spins = options["idle_spin"]
        self._ms = options["ms"] + simulation.loads.count(options) % 2 * options["odd_ms"]
        simulation.loads.append(options)
        self._bias = simulation.chance.gauss(0, options["bias"])
        self._shapes, self._requests = set(), itertools.count(1)

    def stage(self, model_input):
        tone = _tone(**model_input)
        return bench.Output(tone.values * self.context.options["gain"], tone.rate)

    def synthesize(self, request):
        chance, options = Simulation.current.chance, self.context.options
        if (number := next(self._requests)) == options["crash_at"]:
            raise _Crash
        if chance.random() < options["miss_rate"]:
            raise bench.RequestFailed("planted", "It was planted to fail.")
        ms = self._ms + (request.values.size not in self._shapes) * options["shape_ms"]
        self._shapes.add(request.values.size)
        ms *= _STALL_FACTOR if chance.random() < options["stall_rate"] else 1
        if options["run_on_rate"]:
            ms *= 10 if random.Random(request.values.size).random() < options["run_on_rate"] else 1
        ms *= chance.lognormvariate(self._bias, options["noise"])
        ms *= Simulation.current.slowdown(Simulation.current.now)
        time.sleep(_FOREVER_S if number == options["hang_at"] else ms / 1000)
        return request

    def evidence(self):
        return bench.Evidence(dict(self.context.options))


class _Worker:
    """It does each operation at once, then puts the clock back and answers when that is due."""

    def __init__(self, budget):
        self._simulation = Simulation.current
        roles = (Checker(), Measurer(Reporter()), Preparer(say=print))
        self._roles = {type(role).__name__: role for role in roles}
        self.budget, self.has_failed, self.busy_s = budget, False, 0.0
        self.resident_bytes, self.spins = 10 << 20, False
        self.pid = _FIRST_PID + len(self._simulation.workers)
        self._simulation.workers[self.pid] = self
        self.is_closed = False

    def send(self, request):
        assert not self.is_closed
        simulation, sent = self._simulation, self._simulation.now
        simulation.working, (role, name) = self, request.fields["op"].split(".")
        try:
            result = getattr(self._roles[role], name)(**request.fields["args"])
            self._reply = Message({"result": result})
        except _Crash:
            self._reply = None
        except Exception as error:
            self._reply = Message({"error": vars(Reporter()(error))})
        self._due, simulation.now, simulation.working = simulation.now, sent, None

    def receive(self, within_s):
        now = self._simulation.now
        self._simulation.now = max(now, min(self._due, now + within_s))
        if self._simulation.now < self._due:
            return None
        if self._reply is None:
            raise WorkerFault("failed", "The worker ended with exit status 70.")
        return self._reply

    def log_tail(self):
        return ""

    def close(self, *, gracefully=False):
        self.is_closed = True


class _Workspace(Workspace):
    def __enter__(self):
        self._root = Path(tempfile.mkdtemp(dir=_MEMORY))
        return self

    def __exit__(self, *exception):
        shutil.rmtree(self._root)

    def start(self, *where):
        return _Worker(self.budget)

    _start = start


def _remembering(check):
    """The same few tones come again and again, and looking at them would be most of the work."""
    known = {}

    def remembered(audio, *rest):
        key = (hash(getattr(audio, "values", audio).tobytes()), *rest)
        return known[key] if key in known else known.setdefault(key, check(audio, *rest))

    return remembered


_REMEMBERING = {
    check: _remembering(check) for check in (find_flaw, first_audible, outer_silence, outline_of)
}


class _Family:
    def __init__(self, pid):
        self.descendants, self.busy_cores, self.cpu_s = list, float, float


class _RssProbe:
    note = None

    def __init__(self, pid, counts_worker=True):
        self._worker = Simulation.current.workers[pid]

    def poll(self):
        return self._worker.resident_bytes

    def reset(self):
        pass


class _LoadMeter:
    def __init__(self, servers=()):
        self._began = time.monotonic()

    def read(self):
        now = time.monotonic()
        return Load(now - self._began, Simulation.current.foreign_cores((self._began + now) / 2), 0)


class _Condition(nullcontext):
    """With one thread, nothing happens during a wait but that time passes."""

    def wait(self, seconds):
        time.sleep(seconds)

    def wait_for(self, is_met, seconds):
        assert is_met()

    def notify_all(self):
        pass


_ONE_THREAD = SimpleNamespace(Condition=_Condition, Lock=nullcontext)
