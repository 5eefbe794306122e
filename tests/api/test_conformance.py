"""Every check of `bench.testing` fails on a planted fault. Faults share a run where they can."""

import runpy
import sys

import pytest

from bench import InputError, Unavailable
from bench._runner.process import plugin_code
from bench.testing import check_backend
from command import ROOT
from speech_server import serving

SMALL = {"model": "tone", "corpus": "short", "processes": 1, "sentences": 1}


@pytest.fixture
def install(bench, monkeypatch):
    """Makes what has been planted for the `bench` command visible to this process too."""

    def expose():
        monkeypatch.setenv("PYTHONPATH", bench.environment["PYTHONPATH"])
        for folder in bench.environment["PYTHONPATH"].split(":"):
            monkeypatch.syspath_prepend(folder)
        plugin_code._plugins.cache_clear()

    yield expose
    plugin_code._plugins.cache_clear()
    for name in ("planted", "example", "humming_plugin"):
        sys.modules.pop(name, None)


@pytest.fixture
def check(bench, install):
    def checked(methods, **flags):
        bench.add_backend(methods)
        install()
        check_backend("planted", **SMALL | flags)

    return checked


@pytest.fixture
def faults(check):
    def found(methods, **flags):
        with pytest.raises(AssertionError, match="`planted` does not conform") as caught:
            check(methods, **flags)
        return str(caught.value).split("\n- ")[1:]

    return found


def assert_named(faults, *phrases):
    assert [p for p in phrases if not any(p in fault for fault in faults)] == [], faults
    assert len(faults) == len(phrases), faults


def test_a_sound_backend_passes_though_it_streams_from_one_buffer(check):
    streams = """
        def synthesize(self, request):
            buffer = request.values[:2000].copy()
            for start in range(0, request.values.size, 2000):
                piece = request.values[start : start + 2000]
                buffer[: piece.size] = piece
                yield bench.Output(buffer[: piece.size], request.rate)
    """
    assert check(streams) is None


def test_mistakes_that_a_run_would_not_show(faults):
    found = faults(
        """
        import numpy, psutil, socket, threading

        def __init__(self, context):
            super().__init__(context)
            os.environ["PLANTED"] = "1"
            os.chdir(".")
            pathlib.Path("scratch").touch()
            subprocess.run(["true"])
            with self.socket.create_server(("127.0.0.1", 0)) as own:
                self.socket.create_connection(own.getsockname()).close()
            self.threading.Thread(target=time.sleep, args=[60], daemon=True).start()
            self.buffer = self.numpy.zeros(10_000, "f4")

        def check(self):
            return bench.Device(name="Planted 9000")

        def stage(self, model_input):
            time.sleep(0.05)
            return super().stage(model_input)

        def synthesize(self, request):
            self.buffer[: request.values.size] = request.values
            return bench.Output(self.buffer[: request.values.size], request.rate)

        def evidence(self):
            from bench._probes.machine import describe_machine
            settings = {
                "processor": describe_machine().cpu,
                "card": "Planted 9000",
                "pid": os.getpid(),
                "library": os.__file__,
                "intra_op_threads": self.context.threads,
                "host": self.socket.gethostname(),
                "runtime": "1.2.3",
                "repository": "someone/model/file.onnx",
                "layers": self.context.threads,
            }
            return bench.Evidence(settings, {"runtime": "1.2.3"})
        """,
        processes=2,
    )
    assert_named(
        found,
        "`planted` imports psutil, and",
        "`__init__` sets an environment variable",
        "`__init__` changes the working folder",
        "`__init__` writes a file",
        "`__init__` starts a process",
        "`__init__` starts a thread",
        "Do the model's work in `synthesize`",
        "overwrote the output",
        "`pid` changes between readings",
        "`library` holds a path",
        "`intra_op_threads` holds a number of threads",
        "`host` holds the host's name",
        "`runtime` holds a version",
        "`processor` holds the processor's name",
        "`card` holds the device's name",
        "`__init__` opens a connection",
    )


def test_output_that_ignores_its_input_and_evidence_that_says_nothing(faults):
    found = faults("""
        def synthesize(self, request):
            self._requests += 1
            if self._requests == 2:
                raise bench.RequestFailed("HTTP 429", "Busy.")
            self.first = getattr(self, "first", request)
            samples = (self.first.values * 30_000).astype("i2")
            yield bench.Output(samples[:2000].reshape(2, -1), request.rate)
            yield bench.Output(samples[2000:], 8000)

        def evidence(self):
            return bench.Evidence({})
    """)
    assert_named(
        found,
        "the very same output",
        "Its output is broken",
        "has 2 axes",
        "The audio is int16",
        "differ in `rate`",
        "failed with HTTP 429",
        "`Evidence.settings` is empty",
    )


def test_another_rendering_passes_only_on_request(faults):
    found = faults("""
        def synthesize(self, request):
            import numpy
            swell = numpy.linspace(0.5, 1.5, request.values.size)
            return bench.Output(request.values * swell, request.rate)
    """)
    assert_named(found, "pass `allow_differs=True`")
    check_backend("planted", **SMALL, allow_differs=True)


def test_output_that_nobody_graded_does_not_pass(faults):
    assert_named(faults("pass", fidelity="none"), "never graded")


@pytest.mark.parametrize(
    ("method", "phrase"),
    [
        ("def synthesize(self, request): return request.values", "Wrap it as `Output("),
        ("def synthesize(self, request): return bench.Output([1], 8)", "Make it a NumPy array"),
        ("def evidence(self): pass", "Return an `Evidence("),
        ("def evidence(self): return bench.Evidence({}, fallback='CPU.')", "CPU. Mend"),
        ("def load(self, form): 1 / 0", "in the phase `load`: ZeroDivisionError"),
        ("evidence = bench.Engine.evidence", "abstract method"),
    ],
)
def test_mistakes_that_end_the_run(faults, method, phrase):
    assert_named(faults(method, fidelity="none"), phrase)


def test_a_backend_that_cannot_run_here_does_not_pass(check):
    with pytest.raises(Unavailable, match=r"No card\. Buy one\."):
        check("def check(self): raise bench.Unavailable('No card.', 'Buy one.')")


def test_it_checks_one_backend():
    with pytest.raises(InputError, match="one backend"):
        check_backend("synthetic", model="tone", sweep="ms=1,2")


def test_the_example_backend_has_under_50_lines_with_its_registration():
    folder = ROOT / "docs/examples/plugin/bench_example"
    registration = (folder / "__init__.py").read_text().rpartition("@hookimpl")[0]
    assert len(((folder / "backend.py").read_text() + registration).strip().splitlines()) < 50


def test_the_example_plugin_passes_its_own_test(bench, install):
    bench.add_example_plugin()
    install()
    tests = runpy.run_path(str(ROOT / "docs/examples/plugin/test_backend.py"))
    assert tests["test_it_conforms"]() is None


@pytest.mark.parametrize(
    "backend", ["cpu", "cpu[shapes=bucketed]", "onnx[export=true]", "executorch"]
)
def test_the_built_in_backends_conform(bench, install, backend):
    bench.add_humming()
    install()
    assert check_backend(backend, model="humming") is None


def test_the_server_backend_conforms():
    with serving() as server:
        assert check_backend(f"server[url={server.url}]") is None
