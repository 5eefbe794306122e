import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError, Output, Sentence, Unspeakable
from bench._fidelity.logits import score
from bench_gpt_sovits import checkpoint
from bench_gpt_sovits.sampling import Sampling
from semantic import decoder_for, gpt_sovits

END = 1024


@pytest.fixture
def stored(tmp_path):
    checkpoint.write_random(checkpoint.SIZES["small"], tmp_path / "s1.ckpt")
    return torch.load(tmp_path / "s1.ckpt", weights_only=True)


def test_a_static_cache_gives_a_growing_ones_logits_whatever_it_held_before():
    growing, _, request = decoder_for("cpu[cache=growing]")
    static, form, _ = decoder_for("cpu")
    for slots in form.cache.layers:
        slots.keys.normal_(std=100), slots.values.normal_(std=100)
    wanted = growing.follow(request, None)
    got = static.follow(request, wanted.steps.tokens.tolist())
    assert abs(got.steps.logits - wanted.steps.logits).max() < 1e-4
    assert growing.counts()["step_shapes"] == request["steps"] - 1
    assert static.counts()["step_shapes"] == 2  # The request crosses into a second window.


def test_attending_to_unused_slots_is_caught():
    masked, _, request = decoder_for("cpu")
    wanted = masked.follow(request, None)
    got = decoder_for("cpu[mask=false]")[0].follow(request, wanted.steps.tokens.tolist())
    assert score(got, wanted, None).grade in ("differs", "broken")
    assert np.array_equal(got.steps.logits[0], wanted.steps.logits[0])  # The prefill is unharmed.


@pytest.mark.parametrize(("eos", "steps"), [(True, 11), (False, 30)])
def test_the_end_token_ends_speech_only_when_asked_and_never_at_once(eos, steps):
    engine, form, request = decoder_for("cpu", gpt_sovits(eos=eos, steps=30))
    form.network.head.register_forward_hook(lambda _, __, y: y.index_fill(1, torch.tensor(END), 99))
    tokens = engine.follow(request, None).values
    assert len(tokens) == steps and END not in tokens


@pytest.mark.parametrize(("stream", "sizes"), [(25, [25, 25, 10]), (30, [30, 30]), (0, [60])])
def test_tokens_come_in_chunks(stream, sizes):
    engine, _, request = decoder_for(f"cpu[stream={stream}]", gpt_sovits(steps=60))
    assert [len(c.values) for c in engine.synthesize(request) if isinstance(c, Output)] == sizes


def test_each_sampling_rule_has_its_known_effect():
    logits = torch.tensor([0.5, 0.3, 0.15, 0.05]).log()

    def after(top_k=4, top_p=1.0, temperature=1.0):
        return Sampling(False, top_k, top_p, temperature, 1).probabilities(logits).tolist()

    assert after(top_k=2) == after(top_p=0.9) == pytest.approx([0.625, 0.375, 0, 0])
    assert after(top_p=0.1) == [1, 0, 0, 0]
    assert after(top_k=2, temperature=0.5) == pytest.approx([25 / 34, 9 / 34, 0, 0])
    sampling = Sampling(False, 4, 1, 1, repetition_penalty=2)
    has_occurred = torch.tensor([True, True, False])
    assert sampling.penalised(torch.tensor([2.0, -2, 2]), has_occurred).tolist() == [1, -4, 2]
    torch.manual_seed(0)
    draws = torch.stack([sampling.draw(logits) for _ in range(2000)])
    assert (draws.bincount() / 2000).tolist() == pytest.approx(logits.exp().tolist(), abs=0.03)


@given(
    st.lists(st.floats(-20, 20, width=32), min_size=1, max_size=30, unique=True),
    st.integers(1, 40),
    st.floats(0, 1),
    st.floats(0.01, 5),
)
def test_sampling_keeps_the_likeliest_and_at_most_top_k(logits, top_k, top_p, temperature):
    found = Sampling(False, top_k, top_p, temperature, 1).probabilities(torch.tensor(logits))
    assert found.sum() == pytest.approx(1, abs=1e-5)
    assert found[np.argmax(logits)] > 0 and (found > 0).sum() <= top_k


def test_a_checkpoint_has_upstreams_names_and_counts_as_real(stored, tmp_path):
    assert {
        "model.bert_proj.bias",
        "model.ar_audio_position.alpha",
        "model.ar_text_embedding.word_embeddings.weight",
        "model.h.layers.1.self_attn.in_proj_weight",
        "model.h.layers.1.self_attn.out_proj.bias",
        "model.ar_predict_layer.weight",
    } < stored["weight"].keys()
    weights = gpt_sovits(weights=str(tmp_path / "s1.ckpt")).weights()
    assert (weights.kind, weights.source) == ("real", "s1.ckpt")


class _Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda s, _: s["weight"].pop("model.bert_proj.bias"), "missing, such as model.bert_proj"),
        (lambda s, _: s["weight"].update(extra=torch.ones(1)), "unknown, such as extra"),
        (lambda s, _: s["config"]["model"].update(vocab_size=9), "of the wrong shape"),
        (lambda s, _: s["config"]["model"].update(n_layer=10**5), "no usable `config`"),
        (lambda s, _: s.pop("config"), "no usable `config`"),
        (lambda s, ran: s.update(info=_Planted(ran)), "more than tensors and plain data"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_unexecuted(stored, tmp_path, spoil, message):
    spoil(stored, tmp_path / "ran")
    torch.save(stored, tmp_path / "odd.ckpt")
    with pytest.raises(InputError, match=message):
        gpt_sovits(weights=str(tmp_path / "odd.ckpt"))
    assert not (tmp_path / "ran").exists()


def test_the_longest_text_fills_the_cache_exactly_and_longer_is_left_out():
    model = gpt_sovits(steps=1500)
    longest = model.prepare(Sentence("a" * 815)).input
    assert len(longest["phonemes"]) + len(longest["prompt"]) + longest["steps"] == 2500
    for text in ("a" * 816, "?!"):
        with pytest.raises(Unspeakable):
            model.prepare(Sentence(text))


@pytest.mark.slow(reason="installs another's package")
def test_upstreams_decoder_gives_the_same_logits_and_probabilities_at_the_real_size(tmp_path):
    # Its decoder needs few of its requirements. Its top-level modules stay out of this process.
    site, packages = (
        tmp_path / "site",
        ("gpt-sovits-cpufast==0.1.0", "torchmetrics", "lightning-utilities"),
    )
    install = ["install", "-q", "--no-deps", "--target", site, *packages]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)

    checkpoint.write_random(checkpoint.SIZES["real"], tmp_path / "model.ckpt")
    stored = torch.load(tmp_path / "model.ckpt", weights_only=True)
    torch.manual_seed(0)
    for name, value in stored["weight"].items():  # Ones and zeros would hide a swap of names.
        if ".norm" in name or name.endswith("alpha"):
            value += torch.randn_like(value) / 5
    torch.save(stored, tmp_path / "model.ckpt")
    options = {"steps": 60, "top_p": 0.02, "temperature": 0.8}
    model = gpt_sovits(weights=str(tmp_path / "model.ckpt"), **options)
    engine, _, request = decoder_for("cpu", model)
    (tmp_path / "request.json").write_text(json.dumps(request))
    subprocess.run(
        [sys.executable, Path(__file__).with_name("upstream.py"), tmp_path],
        env=os.environ | {"PYTHONPATH": f"{site}/GPT_SoVITS{os.pathsep}{site}"},
        check=True,
    )

    draws = json.loads((tmp_path / "draws.json").read_text())
    assert len(draws) == 60
    ours = engine.follow(request, [[draw["token"]] for draw in draws]).steps.logits[:, 0]
    sampling, has_occurred = Sampling(**request["sampling"]), torch.zeros(END + 1, dtype=bool)
    has_occurred[request["prompt"]] = True
    for logits, draw in zip(torch.from_numpy(ours), draws, strict=True):
        wanted = torch.tensor(draw["logits"])
        assert (logits[: len(wanted)] - wanted).abs().max() < 1e-4
        scores = sampling.penalised(wanted, has_occurred[: len(wanted)])
        assert torch.allclose(sampling.probabilities(scores), torch.tensor(draw["probabilities"]))
        has_occurred[draw["token"]] = True
