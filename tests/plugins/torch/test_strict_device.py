"""Every GPU engine, with real models, on a device that refuses a stray host tensor."""

from contextlib import nullcontext
from pkgutil import resolve_name

import pytest
import torch

from bench import Cache, EngineContext, ModelContext, Output, Sentence, Unavailable
from bench._plan.choices import parse_choices
from bench._plan.variants import parse_options, resolve
from bench._registry import Registry
from bench_torch import self_check
from bench_torch.compiler import Compiler
from bench_torch.cudagraph import _Replaying
from bench_torch.replays import Recording
from engines import engine_for
from humming import StagedHumming
from strict_device import StrictDevice


def rerunning(work):
    outputs = work()
    return Recording(lambda: [o.copy_(n) for o, n in zip(outputs, work(), strict=True)], outputs)


@pytest.fixture(autouse=True)
def no_driver(monkeypatch):
    monkeypatch.setattr(torch.cuda, "synchronize", lambda index: None)
    monkeypatch.setattr(_Replaying, "make_capture", lambda self: rerunning)
    monkeypatch.setattr(Compiler, "insisting", lambda self: nullcontext())
    self_check.check_arithmetic.cache_clear()
    with torch.compiler.set_stance("force_eager"):  # Inductor would need a real card.
        yield


@pytest.mark.parametrize(
    ("name", "item"),
    [
        ("kokoro", "cudagraph[buckets=64]"),
        ("gpt-sovits", "cudagraph"),
        ("kokoro", "cuda"),
        ("kokoro", "rocm[norm=native]"),
        ("kokoro", "mps"),
        ("kokoro", "cuda[shapes=exact]"),
        ("kokoro", "compile[device=cuda]"),
        ("kokoro", "compile[device=cuda,scope=model]"),
        ("gpt-sovits", "rocm"),
        ("gpt-sovits", "compile[device=cuda]"),
    ],
)
def test_an_engine_keeps_every_tensor_on_its_device(name, item):
    registry = Registry.discover()
    spec = registry.model(name)
    options = parse_options(spec.options, {"weights": "random"}, name)
    model = resolve_name(spec.model)(ModelContext(options, Cache.default(), print))
    model.weights()
    variant = resolve(parse_choices(item)[0], item, registry, 1, spec)
    form = resolve_name(spec.forms[variant.spec.form])(
        model.provide(variant.spec.form, variant.options)
    )
    engine = resolve_name(variant.spec.engine)(EngineContext(variant.options, 1))
    prepared = model.prepare(Sentence("Hi.", {"kokoro": "hˈI."}))
    with StrictDevice(engine._device.name) as device:
        engine.load(form)
        assert all(map(device.holds, engine._module.parameters()))
        made = engine.synthesize(engine.stage(prepared.input))
        outputs = [made] if isinstance(made, Output) else list(made)
    assert any(isinstance(output, Output) and output.values.size for output in outputs)


def test_a_stray_host_tensor_fails(monkeypatch):
    engine = engine_for("cuda[shapes=bucketed]")
    monkeypatch.setattr("humming._mask", lambda x, length: torch.ones(x.shape[1], 1))
    with StrictDevice():
        engine.load(StagedHumming())
        with pytest.raises(RuntimeError, match="of the host and of the device"):
            engine.synthesize(engine.stage([1, 2, 3]))


@pytest.mark.parametrize(
    ("fault", "says"),
    [(lambda x: x * 2, "is 100% away"), (lambda x: x.view(7), "raised `shape")],
)
def test_the_self_check_names_what_failed_and_what_to_send(monkeypatch, fault, says):
    with StrictDevice() as device:
        self_check.check_arithmetic("cuda:0")
        faulty = {"a sine": lambda x: fault(x) if device.holds(x) else x}
        monkeypatch.setattr(self_check, "_CHECKS", faulty)
        with pytest.raises(Unavailable, match=f"a sine {says}.*bench doctor"):
            self_check.check_arithmetic("cuda")
