"""Real Kokoro speech, through the whole tool."""

import json

import pytest

from command import Bench

ONE = "--processes 1 --sentences 1 --scenarios novel"
BRIEF = {"text": "Please fix it.", "frozen": {"kokoro": "plˈiz fˈɪks ɪt."}}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("real"))
    (bench.folder / "brief.jsonl").write_text(json.dumps(BRIEF))
    backends = "cpu,onnx,int8=onnx[precision=int8]"
    bench.report = bench.run(f"--backends '{backends}' --corpus brief.jsonl {ONE}")
    return bench


def test_each_backend_gets_its_grade(real):
    cpu, onnx, int8 = (backend["fidelity"] for backend in real.report["backends"].values())
    assert (cpu["grade"], cpu["length_ratio"]) == ("matches", 1)
    assert 0.99 <= cpu["correlation"] < 1
    assert (onnx["grade"], len(onnx["deviations"])) == ("close", 1)
    assert onnx["deviations"][0].startswith("gain +3.")
    assert onnx["correlation"] >= 0.97
    assert int8["grade"] in ("close", "differs")


def test_the_record_names_its_sources_and_predicts_lengths_exactly(real):
    weights, header = real.report["weights"], real.lines("header")[0]
    assert (weights["kind"], len(weights["sha256"])) == ("real", 64)
    assert real.report["backends"]["int8"]["artifact"]["source"].endswith("model_quantized.onnx")
    for sample in real.lines("sample"):
        if sample["process"] == 0:
            assert (
                sample["output_length"] == header["sentences"][sample["sentence"]]["stock_length"]
            )


def test_a_second_run_makes_nothing_again_and_needs_no_network(real, private_cache):
    def cached():
        return {
            path: path.stat().st_mtime_ns for path in private_cache.rglob("*-*") if path.is_file()
        }

    before = cached()
    real.environment["HF_HUB_OFFLINE"] = "1"
    progress = real(f"run --backends onnx --corpus brief.jsonl {ONE} --out second.jsonl").stderr
    assert not any(word in progress for word in ("Downloading", "Converting", "Rendering"))
    assert cached() == before
    assert real.json("report second.jsonl")["backends"]["onnx"]["fidelity"]["grade"] == "close"


def test_offline_with_nothing_cached_says_what_to_do(bench):
    bench.environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(bench.folder / "hub")}
    assert "Check the connection" in bench(f"run --backends onnx {ONE}", status=1).stderr


def test_random_weights_download_nothing_and_are_never_compared_with_real_ones(real, bench):
    bench.environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(bench.folder / "hub")}
    report = bench.run(f"--weights random --corpus {real.folder}/brief.jsonl {ONE}")
    assert report["backends"]["cpu"]["fidelity"]["grade"] == "matches"
    assert "onnx" not in report["backends"]
    assert bench("report run.jsonl").stdout.startswith("RANDOM WEIGHTS")
    assert "workloads differ" in bench.refuses(f"compare run.jsonl {real.folder}/run.jsonl")
