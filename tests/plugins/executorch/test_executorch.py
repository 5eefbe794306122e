"""The real exporter and runtime, on a small model."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from executorch.exir import to_edge
from hypothesis import given
from hypothesis import strategies as st

from bench import EngineContext
from bench_executorch.contents import read_contents
from bench_executorch.engine import ExecuTorchEngine
from command import Bench
from humming import StagedHumming

BACKEND = "executorch[max_frames=100]"
EXPORT = f"export --model humming --backend '{BACKEND}'"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("exported"))
    bench.add_humming()
    bench.result = bench.json(f"{EXPORT} --out app")["backends"][BACKEND]
    return bench


def test_each_step_of_each_program_has_its_time_and_memory(exported):
    export = exported.result["export"]
    of_hum = [step for step in export["steps"] if step["program"] == "hum"]
    assert [step["step"] for step in of_hum] == ["trace", "edge", "partition", "serialise"]
    assert all(step["seconds"] > 0 and step["peak_rss_bytes"] > 100e6 for step in of_hum)
    hum = export["programs"][-1]
    assert 0 < hum["delegated_nodes"] <= hum["nodes"]
    assert hum["planned_bytes"] >= 100 * 400 * 4
    assert (
        export["files"]["hum.pte"]["size_bytes"] == (exported.folder / "app/hum.pte").stat().st_size
    )


def test_the_manifest_says_how_to_drive_the_programs(exported):
    manifest = json.loads((exported.folder / "app/manifest.json").read_text())
    assert manifest["limits"] == {"tokens": 512, "frames": 100}
    assert (manifest["model"], manifest["flow"]["expanded"]) == (
        {"vocabulary": "bytes"},
        ["levels"],
    )
    inputs = manifest["programs"]["hum"]["methods"]["forward"]
    assert [value["shape"] for value in inputs] == [[1, "frames", 8], [1, "frames", 400], [1]]
    (audio,) = manifest["programs"]["hum"]["outputs"]["forward"]
    assert audio == {"dtype": "float32", "shape": [1, "400*frames"]}
    assert "is not empty" in exported.refuses(f"{EXPORT} --out app")


def test_a_run_reuses_the_export_and_reports_what_is_past_its_limits(exported):
    (exported.folder / "lines.txt").write_text(f"Hum a bar.\nAnd now another.\n{'Go on. ' * 20}\n")
    flags = "--corpus lines.txt --processes 1 --sentences 3 --scenarios repeat,revisit"
    done = exported(f"run --model humming --backends 'it={BACKEND},cpu' {flags} --out run.jsonl")
    assert "Exporting" not in done.stderr
    assert "`it` left out 1 sentence," in done.stdout
    assert "Raise `max_frames`" in " ".join(done.stdout.split())
    found = exported.json("report run.jsonl")["backends"]["it"]
    assert (found["skipped"], found["novel"]["n"], found["revisit"]["n"]) == (1, 2, 2)
    assert (found["fidelity"]["grade"], found["fidelity"]["length_ratio"]) == ("matches", 1)
    programs = found["programs"]
    assert [p["name"] for p in programs["programs"]] == [
        "durations.pte",
        "embedding.pte",
        "hum.pte",
    ]
    assert programs["together"]["planned_bytes"] == sum(
        p["planned_bytes"] for p in programs["programs"]
    )
    assert exported.json("decide run.jsonl")["groups"][0]["default"] != "it"


def write_undelegated(module, example, path):
    path.write_bytes(to_edge(torch.export.export(module, example)).to_executorch().buffer)


def test_inspect_measures_a_users_own_program_and_names_a_damaged_one(exported):
    class Wide(torch.nn.Module):
        def forward(self, x):
            return x.expand(25 << 20, 1).exp().sum()

    write_undelegated(Wide(), (torch.ones(1, 1),), exported.folder / "own.pte")
    (exported.folder / "text.pte").write_text("not a program")
    result = exported.json("export --inspect own.pte text.pte", status=1)["backends"]["executorch"]
    own, text = result["inspection"]["programs"]
    assert 200 << 20 <= own["planned_bytes"] < 201 << 20
    assert own["after_run_bytes"] == pytest.approx(own["planned_bytes"], rel=0.1)
    assert text["after_load_bytes"] is None
    assert "text.pte is not an ExecuTorch program" in text["reason"]


def test_a_convolution_left_on_a_portable_kernel_is_a_fallback(exported, tmp_path):
    def fallback():
        engine = ExecuTorchEngine(EngineContext({}, 1, str(folder)))
        engine.load(StagedHumming())
        return engine.evidence().fallback

    folder = shutil.copytree(exported.folder / "app", tmp_path / "app")
    assert fallback() is None
    write_undelegated(torch.nn.Conv2d(2, 2, 1), (torch.ones(1, 2, 2, 2),), folder / "hum.pte")
    assert fallback() == "Delegation failed: `hum` runs aten::convolution on a portable kernel."


@given(st.integers(0, 4000), st.binary(max_size=4), st.booleans())
def test_a_damaged_program_is_read_or_refused(exported, at, junk, is_cut):
    data = (exported.folder / "app/embedding.pte").read_bytes()
    path = exported.folder / "damaged.pte"
    path.write_bytes(data[:at] + junk + (b"" if is_cut else data[at + len(junk) :]))
    with suppress(ValueError):
        assert isinstance(read_contents(path).planned_bytes, int)


def test_a_damaged_export_is_made_again(exported):
    cached = exported.json(EXPORT)["backends"][BACKEND]
    assert cached["cached"]
    Path(cached["folder"], "hum.pte").write_bytes(b"")
    again = exported.json(EXPORT)["backends"][BACKEND]
    assert (again["cached"], again["export"]["programs"]) == (False, cached["export"]["programs"])


def test_a_monolithic_export_is_one_program_that_is_never_run(exported):
    backend = "executorch[strategy=monolithic,max_tokens=8,max_frames=16]"
    result = exported.json(f"export --model humming --backend '{backend}'")["backends"][backend]
    assert [program["file"] for program in result["export"]["programs"]] == ["model.pte"]
    assert "never run" in exported.refuses(f"run --model humming --backends '{backend}'")
