import os
import statistics
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch

from bench import Cache, InputError, ModelContext, Sentence, Unavailable, file_sha256
from bench._corpus.corpus import load_corpus
from bench._registry import Registry
from bench.forms import ONNX_FILE, TORCH_MODULE
from bench_kokoro import checkpoint, hub, random_weights, voices
from bench_kokoro.model import Kokoro

SENTENCES = load_corpus("default", Registry.discover()).sentences


def kokoro(weights=None, voice=None, cache=None, say=lambda text: None):
    options = {"weights": weights and str(weights), "voice": voice and str(voice)}
    return Kokoro(ModelContext(options, cache or Cache.default(), say))


def tensors_of(model):
    return torch.load(model.provide(TORCH_MODULE, {}).files["checkpoint"], weights_only=True)


@pytest.fixture(scope="module")
def real():
    return tensors_of(kokoro())


@pytest.fixture(scope="module")
def official(real, tmp_path_factory):
    """Five state dicts saved through DataParallel, without the untrained affine parameters."""
    parts = {}
    for name, tensor in real.items():
        part, _, key = name.partition(".")
        if ".norm." not in key:
            parts.setdefault(part, {})[f"module.{key}"] = tensor
    assert (len(parts), sum(map(len, parts.values()))) == (5, 688 - 140)
    path = tmp_path_factory.mktemp("official") / "kokoro-v1_0.pth"
    torch.save(parts, path)
    yield path
    path.unlink()


def test_the_official_layout_loads_whole(real, official):
    model = kokoro(official.parent)
    weights, loaded = model.weights(), tensors_of(model)
    assert (weights.kind, weights.source, weights.sha256) == (
        "real",
        official.name,
        file_sha256(official),
    )
    assert loaded.keys() == real.keys()
    assert all(torch.equal(loaded[name], real[name]) for name in real)


def test_the_official_repository_is_preferred_and_a_refusal_is_explained(
    official, tmp_path, monkeypatch
):
    find = huggingface_hub.try_to_load_from_cache
    hub.COMMUNITY_GRAPHS["fp32"].fetch(print)
    monkeypatch.setattr(
        huggingface_hub,
        "try_to_load_from_cache",
        lambda r, n: None if r == hub.OFFICIAL else find(r, n),
    )
    # Converting is tested above, and would take most of this test's time.
    monkeypatch.setattr("bench_kokoro.weights._convert", lambda context, source: source.path)

    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *names, force_download: str(official)
    )
    assert kokoro(cache=Cache(tmp_path)).weights().source == "hexgrad/Kokoro-82M/kokoro-v1_0.pth"

    def refuse(*names, force_download):
        raise OSError("403 Forbidden")

    said = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    assert kokoro(cache=Cache(tmp_path), say=said.append).weights().source.startswith("recovered")
    assert "403 Forbidden" in said[-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda found: found.pop("decoder.F0_conv.bias"),
            "1 missing, such as decoder.F0_conv.bias",
        ),
        (lambda found: found.update({"decoder.extra": torch.ones(1)}), "1 unknown"),
        (lambda found: found.update({"bert_encoder.bias": torch.ones(3)}), "1 of the wrong shape"),
    ],
)
def test_a_partial_load_is_an_error(real, change, message):
    found = dict(real)
    change(found)
    with pytest.raises(InputError, match=message):
        checkpoint.complete(found, real, "theirs.pth")


def test_the_communitys_graph_is_not_passed_off_as_a_users_own_weights(official):
    assert "caveat" not in kokoro().provide(ONNX_FILE, {}).details
    assert "not those of `--weights`" in kokoro(official).provide(ONNX_FILE, {}).details["caveat"]


def test_the_quantized_file_gives_no_weights():
    with pytest.raises(InputError, match="missing"):
        kokoro(hub.COMMUNITY_GRAPHS["int8"].fetch(print).path)


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"bert": {"x": Payload()}}, tmp_path / "theirs.pt")
    for option in ("weights", "voice"):
        with pytest.raises(InputError, match=r"theirs\.pt"):
            kokoro(**{option: tmp_path / "theirs.pt"})
    assert not (tmp_path / "ran").exists()


def test_random_weights_are_seeded_labelled_and_realistic():
    model, real = kokoro("random"), kokoro()
    stored, again = tensors_of(model), random_weights.generate()
    assert all(torch.equal(stored[name], again[name]) for name in stored)
    assert model.weights().kind == "random"
    inputs = [model.prepare(sentence).input for sentence in SENTENCES[:320:40]]
    ratios = np.divide(model.output_lengths(inputs), real.output_lengths(inputs))
    assert 0.7 < statistics.geometric_mean(ratios) < 1.3
    assert all(0.4 < ratio < 1.6 for ratio in ratios)
    with pytest.raises(Unavailable, match="random"):
        model.provide(ONNX_FILE, {})


@pytest.mark.parametrize("suffix", [".bin", ".pt"])
def test_a_voices_row_follows_the_phoneme_count(tmp_path, suffix):
    rows = torch.linspace(1, 2, 510)[:, None, None].repeat(1, 1, 256)
    path = tmp_path / f"af_mine{suffix}"
    rows.numpy().tofile(path) if suffix == ".bin" else torch.save(rows, path)
    model = kokoro(voice=path)
    assert model.prepare(Sentence("", {"kokoro": "hˈI"})).input["style"] == rows[2, 0].tolist()
    assert model.weights().details["voice"].startswith("af_mine (")


@pytest.mark.parametrize("content", [b"", bytes(1024), b"\1" * 1000, b"\xff" * 1024])
def test_a_bad_voice_is_refused(tmp_path, content):
    (tmp_path / "bad.bin").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.bin"):
        voices.load(str(tmp_path / "bad.bin"), print)


def test_a_worker_and_frozen_text_need_no_text_stack():
    program = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["misaki", "spacy", "phonemizer"]))
        sys.modules["torchao"] = None  # ExecuTorch brings it, and it logs as it is imported.
        import bench, bench_kokoro.model, bench_kokoro.torch_form
        context = bench.ModelContext({"weights": None, "voice": None}, bench.Cache.default(), id)
        model = bench_kokoro.model.Kokoro(context)
        form = bench_kokoro.torch_form.StockKokoro(model.provide("torch-module", {}))
        prepared = model.prepare(bench.Sentence("", {"kokoro": "hˈI"}))
        print(form.module.training, form.module(*form.arguments(prepared.input)).std() > 0.01)
    """
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", program], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("False tensor(True)\n", "")
