"""The shape-stable form, held against the stock model on the real weights."""

from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode

from bench import Output
from bench._fidelity.speech import score
from bench_kokoro.config import MAX_PHONEMES, SAMPLE_RATE, SAMPLES_PER_FRAME
from bench_kokoro.stages.fourier import HOP, WINDOW, InverseStft, Stft
from bench_kokoro.stages.padding import mask_for
from bench_torch.cudagraph import replaying
from bench_torch.driver import Driver, as_request, stepping_through
from bench_torch.replays import Recording, Replays
from engines import engine_for, error, speak

BRIEF = "plˈiz fˈɪks ɪt."
SENTENCE = "ðə lˈæst tɹˈAn lˈivz æt nˈIn, sˌO wi ʃʊd hˈɜɹi bəfˈɔɹ ðə ɡˈAts klˈOz. "


def driver_of(kokoro, modules=None, **buckets):
    flow = replace(kokoro.form.flow, **buckets)
    return Driver(flow, stepping_through(flow, modules or kokoro.modules), is_padded=bool(buckets))


def correlation(one, other):
    assert one.shape == other.shape
    return float(torch.corrcoef(torch.stack([one, other]))[0, 1])


def grade(audio, reference):
    return score(*(Output(x.numpy(), SAMPLE_RATE) for x in (audio, reference)), None).grade


@pytest.fixture(scope="module")
def brief(kokoro):
    """The request, the stock audio and noise, and each step's inputs and output at true length."""
    model_input, steps = kokoro.input_for(BRIEF), {}

    def noting(name, *inputs):
        steps[name] = (inputs[:-1], kokoro.modules[name](*inputs))
        return steps[name][1]

    request, (audio, noise) = as_request(kokoro.form, model_input), kokoro.stock_speech(model_input)
    driver_of(kokoro, {name: partial(noting, name) for name in kokoro.modules}).speak(
        request, noise
    )
    return request, audio, noise, steps


def test_with_the_same_noise_the_speech_is_the_stock_models(kokoro, brief):
    _, stock, _, steps = brief
    audio = steps["synthesis"][1][0]
    assert correlation(audio, stock) > 0.9999
    assert float(audio.std() / stock.std()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("spare", [0, 1, 37])
def test_padding_does_not_change_the_speech(kokoro, brief, spare):
    request, stock, noise, _ = brief
    tokens, frames = request["input_ids"].shape[1], len(stock) // SAMPLES_PER_FRAME
    driver = driver_of(kokoro, token_buckets=(tokens + spare,), frame_buckets=(frames + spare,))
    assert correlation(driver.speak(request, noise), stock) > 0.9999


def test_no_step_lets_garbage_in_the_padding_through(kokoro, brief):
    request, stock, _, steps = brief
    flow = kokoro.form.flow
    for stage in flow.stages:
        is_by_token = stage in flow.token_stages
        length = request["input_ids"].shape[1] if is_by_token else len(stock) // SAMPLES_PER_FRAME
        for step in {step.module: step for step in stage.steps}.values():
            inputs, wanted = steps[step.module]
            padded = [
                value
                if name in flow.constants
                # The spectrogram is the one value that is zeroed by the step which makes it.
                else with_garbage(value, 5 * (value.shape[1] // length), 3 * (name != "source"))
                for name, value in zip(step.inputs, inputs, strict=True)
            ]
            got = kokoro.modules[step.module](*padded, torch.tensor([length]))
            assert error(got[:, : wanted.shape[1]].float(), wanted.float()) < 1e-4, step.module


def with_garbage(value, count, scale):
    garbage = torch.rand(1, count, *value.shape[2:], generator=torch.Generator().manual_seed(0))
    return torch.cat([value, (garbage * scale).to(value.dtype)], dim=1)


@settings(max_examples=25)
@given(hops=st.integers(3, 200), spare=st.integers(0, 9))
def test_the_transforms_are_torchs(hops, spare):
    torch.manual_seed(hops)
    window, padded = torch.hann_window(WINDOW), torch.randn((hops + spare) * HOP)
    wanted = torch.stft(padded[: hops * HOP], WINDOW, HOP, window=window, return_complex=True)
    magnitude, phase = Stft()(padded, torch.tensor([hops * HOP])).chunk(2, dim=1)
    assert error(torch.polar(magnitude, phase)[0, :, 0, : hops + 1], wanted) < 1e-5
    assert (phase[0, [0, -1]] >= 0).all()

    phase = torch.randn_like(phase)
    mask = mask_for(hops + spare + 1, torch.tensor([hops + 1])) if spare else None
    spectrum = torch.polar(magnitude, phase)[0, :, 0, : hops + 1]
    got = InverseStft()(magnitude, phase, mask)[0]
    assert error(got[: hops * HOP], torch.istft(spectrum, WINDOW, HOP, window=window)) < 1e-5
    assert got.isfinite().all()


class OnlyOn(TorchDispatchMode):
    """Fails on any tensor that is made elsewhere, which a GPU would have to copy."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        assert getattr(result, "device", self.device) == self.device, operator
        return result


def test_each_stage_can_be_captured(kokoro, brief):
    """Fake tensors hold no data, so a synchronisation or a data-dependent shape raises."""
    elsewhere, traced = torch.device("meta"), []
    modules = {name: module.to(elsewhere) for name, module in kokoro.form.modules().items()}
    on_the_cpu = driver_of(kokoro, frame_buckets=(64,))
    run_for_real, run_faked = on_the_cpu.run_stage, stepping_through(kokoro.form.flow, modules)

    def trace(run, stage, inputs, length):
        with FakeTensorMode(allow_non_fake_inputs=True):
            fakes = [
                torch.empty(v.shape, dtype=v.dtype, device=elsewhere) for v in (*inputs, length)
            ]
            with OnlyOn(elsewhere):
                return run(stage, fakes[:-1], fakes[-1])

    def run_both(stage, inputs, length):
        outputs = run_for_real(stage, inputs, length)
        assert [v.shape for v in trace(run_faked, stage, inputs, length)] == [
            v.shape for v in outputs
        ]
        traced.append(stage.name)
        return outputs

    replace(on_the_cpu, run_stage=run_both).speak(brief[0])
    assert traced == ["text", "prosody", "decoder", "vocoder"]
    for blocker in (int, torch.nonzero, lambda length: length + torch.arange(1)[0]):
        with pytest.raises((RuntimeError, AssertionError)):
            trace(lambda _, __, length, f=blocker: f(length), None, [], torch.ones(1))


def test_replays_take_kokoros_values_in_the_layout_that_rocm_gives_them(kokoro, brief):
    def capture(work):
        outputs = work()
        return Recording(lambda: None, outputs)

    request, stock, noise, _ = brief
    driver = driver_of(kokoro, frame_buckets=(len(stock) // SAMPLES_PER_FRAME + 1,))
    replays = Replays(capture)
    driver.run_stage = replaying(driver.run_stage, replays.run)
    with torch.backends.mkldnn.flags(enabled=False):
        assert correlation(driver.speak(request, noise), stock) > 0.9999
    assert replays.captures == 4


def test_autocast_spares_the_norms_and_the_excitation(kokoro, brief):
    (pitch, noise), _ = brief[3]["excitation"]
    excite, norm = kokoro.modules["excitation"], kokoro.modules["pitch"].before.norm1
    x, manner = torch.randn(1, 512, 1, 50).half() * 1000, brief[0]["style"][:, 128:]
    wanted = excite(pitch.half().float(), noise), norm(x.float(), manner, None)
    with torch.autocast("cpu", torch.float16):
        assert torch.equal(excite(pitch.half(), noise), wanted[0])
        assert error(norm(x, manner, None), wanted[1]) < 1e-2


@pytest.mark.parametrize(("option", "kernels"), [("", "native"), (",kernels=spectral", "spectral")])
def test_the_tuned_kernels_give_the_same_speech(kokoro, brief, option, kernels):
    engine = engine_for(f"cpu[shapes=exact{option}]")
    engine.load(kokoro.form)
    request, stock, noise, _ = brief
    with torch.no_grad():
        assert correlation(engine._driver.speak(request, noise), stock) > 0.9999
    assert engine.evidence().settings["kernels"] == kernels


@pytest.mark.parametrize("phonemes", [30, 31])
def test_it_matches_at_the_edge_of_the_first_bucket(kokoro, phonemes):
    assert_every_shape_matches(kokoro, phonemes)


@pytest.mark.slow(reason="renders six minutes of speech")
@pytest.mark.parametrize("phonemes", [62, 63, 126, 127, 254, 255, MAX_PHONEMES])
def test_it_matches_at_the_edges_of_the_other_buckets_and_at_the_limit(kokoro, phonemes):
    assert_every_shape_matches(kokoro, phonemes)


def assert_every_shape_matches(kokoro, phonemes):
    model_input = kokoro.input_for((SENTENCE * 9)[: phonemes - 1] + ".")
    stock, _ = kokoro.stock_speech(model_input)
    frames = len(stock) // SAMPLES_PER_FRAME
    for options in ("exact", "bucketed", f"bucketed,buckets={frames}/{frames + 1}"):
        engine = engine_for(f"cpu[shapes={options}]")
        engine.load(kokoro.form)
        assert grade(speak(engine, model_input, seed=1), stock) == "matches", options
