"""Parler-TTS needs an environment of several gigabytes, so all but the first test are slow."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from command import ROOT

SMALL = "--model parler --processes 1 --sentences 1 --scenarios novel --model-option steps=20"


def test_without_its_environment_the_command_that_makes_it_is_named(bench):
    bench.environment["BENCH_CACHE_DIR"] = str(bench.folder / "cache")
    assert "Run `bench env create parler`" in bench("run --model parler", status=1).stderr
    assert "Say what to install" in bench.refuses("env create kokoro")


@pytest.fixture(scope="module")
def in_its_environment(environment, tmp_path_factory):
    python, folder = environment("parler"), tmp_path_factory.mktemp("parler-mini")

    def run(task):
        done = subprocess.run(
            [python, Path(__file__).with_name("with_the_package.py"), task, folder],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, _lent(tmp_path_factory)))},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])

    run("publish")
    run.folder = folder
    yield run
    shutil.rmtree(folder)


def _lent(tmp_path_factory):
    import pluggy

    site = tmp_path_factory.mktemp("site")
    (site / "pluggy").symlink_to(Path(pluggy.__file__).parent)
    return ROOT, ROOT / "plugins", site


@pytest.mark.slow(reason="installs an environment")
def test_every_variant_gives_the_logits_and_the_audio_of_the_packages_generate(in_its_environment):
    found = in_its_environment("compare")
    for name, variant in found.items():
        assert variant["logit_error"] < 1e-5, name
        assert variant["audio_r"] > (0.9 if name == "streamed" else 0.99999), name
        assert variant["has_the_delays"], name
    assert (found["fixed"]["shapes"], found["growing mask"]["shapes"]) == (1, 39 + 2)
    assert [found[name]["settings"]["attention"] for name in ("fixed", "eager")] == [
        "sdpa",
        "eager",
    ]
    assert found["growing cache"]["settings"]["cache"] == "growing"


@pytest.mark.slow(reason="installs an environment")
def test_codebooks_end_in_turn_and_the_audio_stops_where_the_first_did(in_its_environment):
    found = in_its_environment("end")
    assert found["ended"] == [0] * 18 + list(range(1, 10))
    assert found["samples"] == 18 * 512


@pytest.mark.slow(reason="installs an environment")
def test_a_published_layout_runs_compiled_and_only_a_growing_mask_costs_graphs(
    in_its_environment, bench
):
    backends = "cpu,fixed=compile[shapes=static],grows=compile[shapes=static,mask=growing"
    report = bench.run(
        f"{SMALL} --weights {in_its_environment.folder} --backends '{backends},recompile_limit=3]'",
        status=1,
    )
    eager, fixed, grows = report["backends"].values()
    assert report["weights"]["kind"] == "real"
    assert eager["fidelity"]["grade"] == fixed["fidelity"]["grade"] == "matches"
    assert fixed["fidelity"]["logit_correlation"] > 0.9999
    assert fixed["evidence"]["details"]["graphs"] == 1
    assert grows["status"] == "fallback"


@pytest.mark.slow(reason="installs an environment")
def test_a_folder_that_is_damaged_or_short_of_a_tensor_is_refused(in_its_environment, bench):
    from safetensors.numpy import load_file, save_file

    folder = shutil.copytree(in_its_environment.folder, bench.folder / "copy")
    tensors = load_file(folder / "model.safetensors")
    del tensors["embed_prompts.weight"]
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    report = bench.run(f"{SMALL} --weights copy --backends cpu --fidelity none", status=1)
    assert "missing tensors (1), such as embed_prompts" in report["backends"]["cpu"]["reason"]

    (folder / "model.safetensors").write_bytes(b"cut short")
    assert "model.safetensors is damaged" in bench.refuses(f"run {SMALL} --weights copy")
    (folder / "tokenizer.json").unlink()
    assert "holds no tokenizer.json" in bench.refuses(f"run {SMALL} --weights copy")
