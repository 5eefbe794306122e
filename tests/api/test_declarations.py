"""What a plugin declares, the core obeys without knowing the plugin."""

import json
import shutil

import pytest

from bench import BackendSpec, InputError, Option
from bench._plan.variants import resolve
from bench._record.settings import Choice
from bench._registry import Registry
from command import SMALL, Bench

SPEAKER = """
import numpy, bench
from bench.forms import TEXT

class Speaker(bench.Engine):
    def load(self, form): self.held = numpy.ones(60 << 20, "u1")
    def stage(self, text): return text
    def evidence(self):
        said = {"binary": self.context.options["binary"]}
        return bench.Evidence(said, notes=("`{label}` hums.", "All of them hum."))
    def synthesize(self, text):
        return bench.Output(numpy.sin(numpy.arange(400 * len(text)) / 9) / 4, 24000)

@bench.hookimpl
def bench_backends():
    options = [
        bench.Option("binary", str, "", "", private=True),
        bench.Option("accent", str, "", "", executes=False),
    ]
    return [bench.BackendSpec("speaker", "", TEXT, "speaker:Speaker", options)]
"""


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("speaker"))
    bench.add_plugin("speaker", SPEAKER)
    backends = "a=speaker[binary=hum --pin 90210],b=speaker[accent=flat]"
    flags = f"--backends '{backends}' --reference speaker {SMALL} --fidelity few"
    return bench, bench.run(flags)


def test_a_backend_that_takes_text_in_the_worker_has_memory_and_can_be_the_reference(spoken):
    _, report = spoken
    assert report["backends"]["a"]["memory"]["peak_rss_bytes"] > 60 << 20
    assert report["backends"]["a"]["fidelity"]["grade"] == "matches"
    assert "server" not in " ".join(report["warnings"])
    assert "HTTP" not in " ".join(report["warnings"])


def test_a_plugins_notes_are_shown_once_each(spoken):
    notes = [note for note in spoken[1]["warnings"] if "hum" in note]
    assert notes == ["`a` hums. The same goes for `b`.", "All of them hum."]


def test_a_private_option_is_in_no_record(spoken):
    bench, report = spoken
    assert "90210" not in (bench.folder / "run.jsonl").read_text()
    assert report["backends"]["a"]["options"]["binary"].startswith("<hash")


def test_a_strangers_record_cannot_set_an_option_that_may_execute(spoken):
    bench, _ = spoken
    header = json.loads((bench.folder / "run.jsonl").read_text().splitlines()[0])
    header["settings"]["backends"][0]["options"]["binary"] = "theirs"
    (bench.folder / "theirs.jsonl").write_text(json.dumps(header) + "\n")
    refusal = bench.refuses("run --resume theirs.jsonl")
    assert "`binary`" in refusal
    assert "accent" not in refusal


@pytest.mark.parametrize(
    ("model", "form", "option"),
    [
        ("gpt-sovits", "step-decoder", Option("cache", bool, False, "")),
        ("kokoro", "onnx-file", Option("precision", str, "f16", "", ("f16", "f32"))),
        ("kokoro", "onnx-file", Option("threads", str, "all", "")),
    ],
)
def test_a_clash_of_option_names_is_refused(model, form, option):
    registry = Registry.discover()
    registry.backends["mine"] = BackendSpec("mine", "", form, "mine:Engine", [option])
    with pytest.raises(InputError, match=f"`{option.name}` of `mine` clashes"):
        resolve(Choice(backend="mine"), "mine", registry, 1, registry.model(model))


def test_a_backend_need_not_declare_its_forms_options():
    registry = Registry.discover()
    registry.backends["mine"] = BackendSpec("mine", "", "onnx-file", "mine:Engine")
    variant = resolve(Choice(backend="mine"), "mine", registry, 1, registry.model("kokoro"))
    assert variant.options == {"precision": "fp32", "file": None}


def test_another_environment_runs_the_version_of_a_plugin_that_it_records(bench, tmp_path):
    bench.add_backend(
        """
        def evidence(self):
            return bench.Evidence({"edition": "new"})
        """,
        spec="packages=['planted']",
    )
    older = shutil.copytree(tmp_path / "site", tmp_path / "older")
    (older / "planted.py").write_text((older / "planted.py").read_text().replace("new", "old"))
    (metadata,) = older.glob("*/METADATA")
    metadata.write_text(metadata.read_text().replace("1.0", "0.9"))
    backends = f"own=planted[env.PYTHONPATH={older}],lent=planted[env.PYTHONPATH=]"
    found = {
        label: (row["versions"]["planted"], row["evidence"]["settings"]["edition"])
        for label, row in bench.tone(backends)["backends"].items()
    }
    assert found == {"own": ("0.9", "old"), "lent": ("1.0", "new")}
