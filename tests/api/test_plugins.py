import shutil
import subprocess
import sys

from bench._record.events import Sample
from bench._record.record import read_record
from command import ROOT, SMALL


def test_a_plugin_installed_by_pip_appears_and_runs(bench, tmp_path):
    source = shutil.copytree(ROOT / "docs/examples/plugin", tmp_path / "source")
    flags = ["-q", "--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, source], check=True)
    bench.environment["PYTHONPATH"] = str(tmp_path / "site")

    rows = [line.split() for line in bench("list").stdout.splitlines()]
    described, pairs = (row for row in rows if row[:1] == ["inference-mode"])
    models = next(row for row in rows if row[:1] == ["backend"] and "kokoro" in row)
    assert described[1] == "yes"
    assert pairs[models.index("kokoro")] == pairs[models.index("beeps")] == "yes"
    flags = "--processes 1 --sentences 1 --scenarios novel"
    report = bench.run(f"--model beeps --backends cpu,inference-mode {flags}")
    theirs = report["backends"]["inference-mode"]
    assert (theirs["status"], theirs["fidelity"]["grade"]) == ("ok", "matches")
    assert theirs["evidence"]["settings"] == {"inference_mode": True}


def test_broken_plugins_are_lines_in_the_list(bench):
    bench.add_plugin("unimportable", "print('chatter')\nimport no_such_module")
    bench.add_plugin("misspelt", "import bench\n@bench.hookimpl\ndef bench_backend(): pass")
    bench.add_plugin("usurper", "from bench_torch.plugin import bench_backends")
    for runtime in ("torch", "executorch"):  # Checking their backends would take ten seconds.
        bench.add_module(runtime, "raise ImportError")
    listed = bench("list").stdout
    assert "Plugin unimportable failed to load: ModuleNotFoundError" in listed
    assert "Plugin misspelt failed to load" in listed
    assert "Plugin usurper offers `cpu`, a name already taken" in listed
    assert "chatter" not in listed
    assert bench.tone("synthetic")["backends"]["synthetic"]["status"] == "ok"


def test_chunks_are_timed_and_joined(bench):
    bench.add_backend("""
        def synthesize(self, request):
            buffer = request.values[:2000].copy()
            for start in range(0, request.values.size, 2000):
                piece = request.values[start : start + 2000]
                buffer[: piece.size] = piece
                yield bench.Output(buffer[: piece.size], request.rate)
    """)
    report = bench.tone("planted", f"{SMALL} --fidelity few")
    assert report["backends"]["planted"]["fidelity"]["correlation"] > 0.9999
    for sample in read_record(bench.folder / "run.jsonl").all(Sample):
        times = [chunk.ms for chunk in sample.arrivals]
        assert len(times) == -(-sample.output_length // 2000)
        assert times == sorted(times)
        assert sample.first_chunk_ms == times[0] <= times[-1] <= sample.ms


def test_a_model_can_give_tokens_and_choose_its_scorer(bench):
    bench.add_plugin(
        "letters",
        """
        import numpy, bench

        class Letters(bench.Model):
            def weights(self): return bench.Weights("synthetic", "letters", "none")
            def provide(self, form, options): return bench.Artifact({}, {"caveat": "It mumbles."})
            def prepare(self, sentence):
                return bench.Prepared(sentence.text * self.context.options["copies"], 1)

        class Spell(bench.Engine):
            def load(self, form): pass
            def stage(self, text): return text
            def evidence(self): return bench.Evidence({})
            def synthesize(self, text):
                return bench.Output(numpy.array(list(text.encode())), 25, "tokens")

        def agreement(output, reference, noise):
            same = output.kind == "tokens" and (output.values == reference.values).all()
            return bench.Fidelity("close" if same else "broken", {}, ("by its own scorer",))

        @bench.hookimpl
        def bench_models():
            options = [bench.Option("copies", int, 1, "")]
            parts = ("letters:Letters", {"spelling": "builtins:id"}, options)
            return [bench.ModelSpec("letters", "", *parts, scorer="letters:agreement")]

        @bench.hookimpl
        def bench_backends():
            return [bench.BackendSpec("spell", "", "spelling", "letters:Spell", reference=True)]
        """,
    )
    flags = f"{SMALL} --fidelity few --model-option copies=2"
    report = bench.run(f"--model letters --backends spell {flags}")
    assert "`spell`: It mumbles." in report["warnings"]
    fidelity = report["backends"]["spell"]["fidelity"]
    assert (fidelity["grade"], fidelity["deviations"]) == ("close", ["by its own scorer"])
    assert bench.lines("sample")[0]["output_length"] == 2 * len("Good morning, everyone.")


def test_a_worker_runs_in_an_interpreter_that_has_only_numpy(bench, tmp_path):
    import numpy

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (site,) = tmp_path.glob("bare/lib/*/site-packages")
    for folder in type(tmp_path)(numpy.__file__).parents[1].glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    assert bench.tone("far=synthetic[python=bare]")["backends"]["far"]["status"] == "ok"
    refused = bench.run("--backends 'far=cpu[python=bare]'", status=1, out="torch.jsonl")
    assert "No module named 'torch'" in refused["backends"]["far"]["reason"]
