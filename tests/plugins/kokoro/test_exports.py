"""Real Kokoro, exported."""

import json

import pytest
import torch

from bench_executorch.contents import read_contents
from bench_executorch.engine import recur
from bench_executorch.export.lowering import lower
from bench_executorch.export.methods import Methods
from bench_executorch.runtime import LoadedProgram
from bench_torch.driver import as_request
from engines import error

FEW = "--corpus short --processes 1 --sentences 2 --scenarios novel"


@pytest.mark.slow(reason="exports Kokoro")
def test_the_prosody_stage_runs_in_executorch_at_any_length(kokoro, tmp_path):
    flow, limit = kokoro.form.flow, 200
    request = as_request(kokoro.form, kokoro.input_for("plˈiz fˈɪks ɪt."))
    methods = Methods(flow, kokoro.modules, request, {"frames": limit})
    programs = {}
    for step in flow.frame_stages[0].steps:
        path = tmp_path / f"{step.module}.pte"
        *_, written = lower(methods.of(step, "frames"), "prosody", path, str)
        assert written.nodes < 150
        assert not {"aten::convolution", "aten::linear"} & read_contents(path).operators
        programs[step.module] = LoadedProgram(path)

    torch.manual_seed(0)
    for frames in (limit, 2, 77):
        features, style = torch.randn(1, frames, 640), request["style"]
        context = kokoro.modules["prosody_lstm"](features)
        assert error(recur(programs["prosody_lstm"], features), context) < 1e-4
        for name in ("pitch", "energy"):
            (got,) = programs[name].call("forward", context, style)
            assert error(got, kokoro.modules[name](context, style)) < 1e-3


def assert_each_output_fits_what_reads_it(manifest):
    for stages in ("token_stages", "frame_stages"):
        written = {}
        for step in (step for stage in manifest["flow"][stages] for step in stage["steps"]):
            program = manifest["programs"][step["module"]]
            method = "project" if step["is_recurrent"] else "forward"
            for name, wanted in zip(step["inputs"], program["methods"][method], strict=True):
                assert (written.get(name) or wanted) == wanted, (step, name)
            (output,) = program["outputs"][method]
            written[step["output"]] = None if step["is_recurrent"] else output
    assert written["audio"]["shape"] == [1, "600*frames"]


@pytest.mark.slow(reason="exports Kokoro")
def test_the_whole_of_kokoro_matches_in_executorch_up_to_510_phonemes(bench):
    backend = "executorch[max_frames=1536]"
    bench(f"export --backend '{backend}' --memory-limit 4G --out app")
    manifest = json.loads((bench.folder / "app/manifest.json").read_text())
    assert manifest["model"]["vocabulary"]["a"] == 43
    assert_each_output_fits_what_reads_it(manifest)
    longest = ("ðə lˈæst tɹˈAn lˈivz æt nˈIn, sˌO wi ʃʊd hˈɜɹi. " * 11)[:509] + "."
    lines = ({"text": text, "frozen": {"kokoro": text}} for text in (longest, "plˈiz fˈɪks ɪt."))
    (bench.folder / "two.jsonl").write_text("\n".join(map(json.dumps, lines)))
    report = bench.run(f"--backends 'it={backend}' {FEW} --corpus two.jsonl --quick --fidelity all")
    found, sentences = report["backends"]["it"], bench.lines("header")[0]["sentences"].values()
    assert max(sentence["input_length"] for sentence in sentences) == 512
    assert (found["novel"]["n"], found["fidelity"]["grade"]) == (2, "matches")
    assert found["fidelity"]["length_ratio"] == 1


@pytest.mark.slow(reason="exports Kokoro")
def test_the_onnx_export_has_no_gain_error_and_replaces_the_communitys_file(bench):
    bench("export --backend onnx --out app")
    report = bench.run(f"--backends 'onnx[export=true],onnx[file=app/model.onnx]' {FEW}")
    for found in report["backends"].values():
        assert found["fidelity"]["grade"] == "matches"
        assert abs(found["fidelity"]["gain_db"]) < 0.2


@pytest.mark.slow(reason="exports Kokoro")
def test_the_onnx_export_runs_unchanged_in_the_kokoro_onnx_package(bench):
    from scripts import example_files

    bench("env create theirs kokoro-onnx")
    example_files.write(bench.folder)
    bench("export --backend onnx --out app")
    package = "function[call=with_kokoro_onnx.py:Speaker,voice=built_in,env=theirs"
    report = bench.run(
        f"--backends 'community={package}],ours={package},model=app/model.onnx]' {FEW}"
    )
    ours = report["backends"]["ours"]
    assert (ours["status"], ours["novel"]["n"]) == ("ok", 2)
    assert ours["fidelity"]["grade"] in ("matches", "close")  # The community's is 3 dB louder.
