"""`--plugin FILE`."""

import json
import sys
import venv
from pathlib import Path

import numpy
import pytest

from bench import InputError, api
from bench._registry import Registry
from command import SMALL

PLUGIN = """
import dataclasses
import bench
from bench_tone import plugin
from bench_tone.engine import SyntheticEngine

class Mine(SyntheticEngine):
    def evidence(self):
        return dataclasses.replace(super().evidence(), details={"module": __name__})

@bench.hookimpl
def bench_backends():
    (base,) = plugin.bench_backends()
    changes = dict(name="mine", engine="my_plugin:Mine", default=False, reference=False)
    return [dataclasses.replace(base, **changes)]

@bench.hookimpl
def bench_corpora():
    return [bench.CorpusSpec("few", "", lambda: [bench.Sentence("Hello.")])]
"""


@pytest.fixture
def file(bench):
    (bench.folder / "private").mkdir()
    (path := bench.folder / "private/my-plugin.py").write_text(PLUGIN)
    return path


def test_its_class_runs_in_any_interpreter_and_is_never_taken_from_a_record(bench, file):
    venv.create(bench.folder / "other", symlinks=True)
    (site,) = bench.folder.glob("other/lib/*/site-packages")
    for folder in Path(numpy.__file__).parents[1].glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    (site / "my_plugin.py").write_text("raise SystemExit('another module of that name')")
    report = bench.tone("a=mine,b=mine[python=other]", f"{SMALL} --plugin {file}")
    details = [row["evidence"]["details"] for row in report["backends"].values()]
    assert details == [{"module": "my_plugin"}] * 2
    assert " --plugin my-plugin.py " in bench("report run.jsonl --format markdown").stdout
    assert "private" not in (bench.folder / "run.jsonl").read_text()

    (header,) = bench.lines("header")
    header["settings"]["plugins"] = [str(file)]
    (bench.folder / "theirs.jsonl").write_text(json.dumps(header) + "\n")
    file.write_text("open('ran', 'w')")
    assert "not taken from a record" in bench.refuses("run --resume theirs.jsonl")
    assert not (bench.folder / "ran").exists()


def test_an_interrupted_run_resumes_with_it(bench, file):
    stop = "    def load(self, *a):\n        if os.environ.get('STOP'): raise OSError(28, '')\n"
    stop += "        super().load(*a)\n    def evidence"
    file.write_text("import os" + PLUGIN.replace("    def evidence", stop))
    bench.environment["STOP"] = "as if the disk were full"
    bench(f"run --model tone --backends mine {SMALL} --plugin {file} --out run.jsonl", status=1)
    del bench.environment["STOP"]
    bench("run --resume run.jsonl")
    assert api.load(bench.folder / "run.jsonl")["backends"]["mine"]["novel"]["n"] == 2


def test_other_commands_and_python_take_it(bench, file, tmp_path):
    assert "Hello." in bench(f"corpus show few --plugin {file} --plugin {file}").stdout
    with pytest.raises(InputError, match="few has 1"):
        api.run(
            tmp_path / "run.jsonl",
            plugin=file,
            model="tone",
            backends="mine",
            corpus="few",
            sentences=9,
        )
    assert "mine" not in Registry.discover().backends


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("broken.py", "import bench\nbench.Nothing", "broken.py failed to load, at line 2: Attr"),
        ("empty.py", "def bench_backends(): ...", "@bench.hookimpl"),
        ("json.py", PLUGIN, "would hide the module `json`"),
        ("taken.py", PLUGIN.replace('"mine"', '"cpu"'), "`cpu`, a name already taken"),
        ("notes.txt", PLUGIN, "no Python file"),
    ],
)
def test_a_bad_file_stops_the_command(name, source, message, tmp_path):
    (tmp_path / name).write_text(source)
    with pytest.raises(InputError, match=message):
        Registry.discover([str(tmp_path / name)])
    assert sys.modules["json"] is json
