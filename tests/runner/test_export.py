"""The core's side of exporting, held against an exporter with planted costs."""

import json
import sys
from pathlib import Path

import pytest

from command import SMALL

EXPORTER = """
import os, sys, time
import bench
from bench_tone import costs

class Planted(bench.Exporter):
    def export(self, form, example, folder):
        yield bench.ExportStep("voice", "tone", "trace")
        time.sleep(0.2)
        yield bench.ExportStep("voice", "tone", "partition")
        costs.spike(self.context.options["spike_mb"] or 1)
        if self.context.options["fail"]:
            raise RuntimeError("planted")
        yield bench.ExportStep("voice", "tone", "serialise")
        (folder / "tone.bin").write_text(sys.prefix)
        yield bench.Program("voice", "tone.bin")
"""
READS_THE_EXPORT = """
    def evidence(self):
        made_in = pathlib.Path(self.context.exported, "tone.bin").read_text()
        names = {"made_in": made_in, "run_in": sys.prefix}
        return bench.Evidence({key: os.path.basename(path) for key, path in names.items()})
"""


@pytest.fixture
def bench(bench):
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "cache")
    bench.add_module("exporter", EXPORTER)
    spec = "export=bench.ExportSpec('exporter:Planted', ('spike_mb', 'fail'))"
    bench.add_backend(READS_THE_EXPORT, spec)
    return bench


def export(bench, options, flags="", status=0):
    line = f"export --model tone --backend 'it=planted[{options}]' {flags}"
    return bench.json(line, status)["backends"]["it"]


def test_time_and_memory_fall_to_the_step_that_took_them(bench):
    steps = {step["step"]: step for step in export(bench, "spike_mb=300")["export"]["steps"]}
    assert steps["trace"]["seconds"] >= 0.2
    grew = {
        name: step["peak_rss_bytes"] - steps["trace"]["peak_rss_bytes"]
        for name, step in steps.items()
    }
    assert grew["partition"] == pytest.approx(300 << 20, rel=0.05)
    assert grew["serialise"] < 10 << 20


def test_it_is_cached_by_the_options_that_decide_it_and_by_its_code(bench):
    first = export(bench, "spike_mb=2")
    assert (first["cached"], export(bench, "spike_mb=2,ms=7")["cached"]) == (False, True)
    assert not export(bench, "spike_mb=3")["cached"]
    Path(first["folder"], "tone.bin").write_text("damaged")
    assert not export(bench, "spike_mb=2")["cached"]
    bench.add_module("exporter", EXPORTER + "# edited")
    assert not export(bench, "spike_mb=2")["cached"]


@pytest.mark.parametrize(
    ("options", "flags", "status", "step"),
    [
        ("spike_mb=400", "--memory-limit 200M", "out-of-memory", "partition"),
        ("fail=crash", "", "failed", "partition"),
    ],
)
def test_a_failure_names_its_step_and_leaves_nothing(bench, options, flags, status, step):
    found = export(bench, options, flags, status=1)
    assert (found["status"], found["steps_to_failure"][-1]["step"]) == (status, step)
    assert f"stopped in step `{step}` of `tone`" in found["reason"]
    assert [path.suffix for path in (bench.folder / "cache/exports").iterdir()] in ([], [".lock"])


def test_in_a_run_a_failed_export_is_a_row_with_the_reason(bench):
    found = bench.tone("synthetic,it=planted[fail=crash]", status=1)["backends"]
    assert found["synthetic"]["status"] == "ok"
    assert found["it"]["status"] == "failed"
    assert "step `partition`" in found["it"]["reason"]


def test_what_cannot_export_is_refused_with_what_can(bench):
    assert "Choose one of: executorch, onnx" in bench.refuses("export --backend cpu")
    assert "Choose another --model: kokoro, tone." in bench.refuses("export --model piper")
    assert "cannot inspect" in bench.refuses("export --backend onnx --inspect")
    assert "exports nothing" in bench.refuses(f"run --backends 'onnx[export_python={sys.prefix}]'")
    assert "There is no file" in bench.refuses("export --inspect absent.pte")


@pytest.mark.slow(reason="installs environments")
def test_one_run_crosses_exporting_and_running_environments(bench):
    bench.environment["PIP_COMPILE"] = "no"  # Workers import little of NumPy.
    bench("env create small six")
    (listed,) = bench.json("env list")["environments"]
    assert (listed["name"], listed["requirements"]) == ("small", ["six"])
    bench.tone("planted[export_env=small],planted[env=small,spike_mb=2]")
    here = Path(sys.prefix).name
    settings = {json.dumps(line["evidence"]["settings"]) for line in bench.lines("testimony")}
    assert settings == {
        json.dumps({"made_in": "small", "run_in": here}),
        json.dumps({"made_in": "small", "run_in": "small"}),
    }

    assert "exists, with six" in bench.refuses("env create small other")
    bench("env create small six")
    bench("env remove small")
    assert bench.json("env list") == {"environments": []}
    refusal = bench.refuses(f"run --model tone --backends 'planted[env=small]' {SMALL}")
    assert "`bench env create small REQUIREMENT...`" in refusal


@pytest.mark.parametrize("name", ["..", "../cache", "a/b", "-", ""])
def test_a_name_cannot_lead_out_of_the_cache(bench, name):
    assert "cannot name an environment" in bench.refuses(f"env remove -- '{name}'")


@pytest.mark.slow(reason="installs environments")
def test_an_environment_that_fails_to_install_is_removed(bench):
    assert "Correct the requirements" in bench("env create bad ./absent.whl", status=1).stderr
    assert not (bench.folder / "cache/environments/bad").exists()
