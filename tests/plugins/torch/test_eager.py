"""The eager backends. For the GPU ones, torch is patched to claim a card."""

import json
from types import SimpleNamespace

import pytest
import torch
from torch.autograd import DeviceType
from torch.autograd.profiler_util import FunctionEvent

from bench import InputError, Unavailable
from bench_function.gpu import TorchGpus
from bench_torch import profiling, self_check
from command import SMALL
from engines import engine_for

PROPERTIES = SimpleNamespace(name="Card", gcnArchName="gfx1100:xnack-", major=9, minor=0, uuid="u")


class Module(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = torch.nn.Conv1d(64, 64, 7)
        self.lstm = torch.nn.LSTM(2, 2)
        self.lstm.dropout = 0.2

    def forward(self):
        self.lstm(torch.ones(3, 1, 2))
        return self.convolution(torch.ones(1, 64, 2000))


def loaded(item):
    engine, form = engine_for(item), SimpleNamespace(module=Module(), sample_rate=1)
    engine.configure()
    engine.load(form)
    return engine, form.module


@pytest.fixture(autouse=True)
def restore_switches():
    backends = torch.backends
    switches = [(backends.cudnn, name) for name in ("enabled", "benchmark", "allow_tf32")]
    switches += [(backends.mkldnn, "enabled"), (backends.cuda.matmul, "allow_tf32")]
    before = [(owner, name, getattr(owner, name)) for owner, name in switches]
    attention = backends.cuda.cudnn_sdp_enabled()
    backends.cudnn.allow_tf32 = True  # As in a new process.
    yield
    backends.cuda.enable_cudnn_sdp(attention)
    for saved in before:
        setattr(*saved)


@pytest.fixture
def card(monkeypatch):
    """Returns a function that picks the build. The calls that reach the card are collected."""
    calls = []

    def record(name, answer=None):
        monkeypatch.setattr(torch.cuda, name, lambda *index: calls.append((name, *index)) or answer)

    def pretend(build, present=True):
        monkeypatch.setattr(torch.version, "hip", "7.2" if build == "rocm" else None)
        monkeypatch.setattr(torch.version, "cuda", "13.0" if build == "cuda" else None)
        record("is_available", present)
        return calls

    for name in ("set_device", "synchronize", "reset_peak_memory_stats"):
        record(name)
    record("device_count", 2)
    record("get_device_properties", PROPERTIES)
    record("max_memory_allocated", 100)
    record("max_memory_reserved", 200)
    monkeypatch.setattr(torch.cuda.tunable, "is_enabled", lambda: False)
    monkeypatch.setattr(torch.backends.cudnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "version", lambda: 3005001)
    monkeypatch.setattr(Module, "to", lambda self, device: calls.append(("to", device)) or self)
    monkeypatch.setattr(self_check, "check_arithmetic", lambda device: None)
    on_card = SimpleNamespace(device=torch.device("cuda"))
    monkeypatch.setattr(Module, "parameters", lambda self: [on_card])
    return pretend


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize(
    ("item", "kernels"),
    [("cpu", "mkldnn_convolution x1, mkldnn_rnn_layer x1"), ("cpu-no-onednn", "none")],
)
def test_the_audit_sees_which_kernels_ran(item, kernels):
    evidence = loaded(item)[0].audit(())
    assert (evidence.details["mkldnn_calls"], evidence.fallback) == (kernels, None)
    assert evidence.settings["onednn"] == (item == "cpu")


def test_dtype_takes_effect():
    engine, module = loaded("cpu-no-onednn[dtype=bf16]")
    seen = []
    module.register_forward_hook(lambda _, __, output: seen.append(output.dtype))
    assert engine.synthesize(()).values.dtype == "float32"
    assert (seen, engine.evidence().fallback) == ([torch.bfloat16], None)


@pytest.mark.parametrize(
    ("build", "item", "library", "is_on"),
    [
        ("rocm", "rocm", "miopen", False),
        ("rocm", "rocm-miopen", "miopen", True),
        ("cuda", "cuda", "cudnn", True),
        ("cuda", "cuda-no-cudnn", "cudnn", False),
    ],
)
def test_switches_are_set_and_read_back(card, build, item, library, is_on):
    card(build)
    torch.backends.cudnn.enabled = not is_on
    engine, module = loaded(item)
    assert engine.check().architecture == {"rocm": "gfx1100", "cuda": "sm_90"}[build]
    evidence = engine.evidence()
    assert torch.backends.cudnn.enabled == evidence.settings[library] == is_on
    assert (evidence.fallback, evidence.versions[library]) == (None, "3005001")
    assert module.lstm.dropout == (0 if build == "rocm" else 0.2)

    torch.backends.cudnn.enabled = not is_on
    assert f"switched {library}" in engine.evidence().fallback


@pytest.mark.parametrize(
    ("item", "override", "in_products", "in_convolutions", "is_noted"),
    [
        ("cuda", "1", False, True, True),
        ("cuda", "0", False, False, False),
        ("cuda[tf32=false]", "1", False, False, False),
        ("cuda[dtype=fp16]", "1", False, True, False),
        ("cuda-no-cudnn", "1", False, False, False),
        ("cuda-no-cudnn[tf32=true]", "1", True, True, False),
        ("rocm", "1", False, False, False),
        ("rocm-miopen", "0", False, True, False),  # This card has no TF32.
    ],
)
def test_tf32_is_recorded_where_it_applies_and_noted_if_it_was_not_asked_for(
    card, monkeypatch, item, override, in_products, in_convolutions, is_noted
):
    card(item[:4])
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", override)
    evidence = loaded(item)[0].evidence()
    assert evidence.settings["tf32_matmul"] == in_products
    assert evidence.settings["tf32_convolution"] == in_convolutions
    assert any("`{label}`" in n and "`tf32=false`" in n for n in evidence.notes) == is_noted


@pytest.mark.parametrize(("item", "is_on"), [("cuda", True), ("cuda-no-cudnn", False)])
def test_attention_follows_the_cudnn_switch(card, item, is_on):
    card("cuda")
    torch.backends.cuda.enable_cudnn_sdp(True)
    loaded(item)
    assert torch.backends.cuda.cudnn_sdp_enabled() == is_on


@pytest.mark.parametrize(
    ("build", "item", "variable"),
    [
        ("cuda", "cuda", "NVIDIA_TF32_OVERRIDE"),
        ("rocm", "rocm-miopen", "MIOPEN_DEBUG_CONV_GEMM"),
        ("cpu", "mps", "PYTORCH_MPS_FAST_MATH"),
    ],
)
def test_a_variable_that_changes_the_kernels_is_a_setting(card, monkeypatch, build, item, variable):
    card(build)
    monkeypatch.setenv(variable, "0")
    assert engine_for(item)._device.settings()[variable] == "0"


def test_options_reach_the_chosen_card(card):
    calls = card("cuda")
    engine, _ = loaded("cuda[gpu=1,tf32=true,benchmark=true]")
    engine.synchronize()
    peaks = engine.allocator_peaks()
    assert (peaks.allocated_bytes, peaks.reserved_bytes) == (100, 200)
    assert calls[:3] == [("set_device", 1), ("to", "cuda:1"), ("synchronize", 1)]
    assert calls[-1] == ("reset_peak_memory_stats", 1)
    assert torch.backends.cuda.matmul.allow_tf32
    assert torch.backends.cudnn.benchmark


@pytest.mark.parametrize(
    ("build", "on", "off"), [("rocm", "rocm-miopen", "rocm"), ("cuda", "cuda", "cuda-no-cudnn")]
)
def test_the_audit_holds_the_kernels_against_the_switch(card, monkeypatch, build, on, off):
    card(build)
    assert "none of its kernels ran" in loaded(on)[0].audit(()).fallback
    assert loaded(off)[0].audit(()).fallback is None

    def forward(self):
        with torch.profiler.record_function(kernel):
            return torch.ones(1)

    kernel = {"rocm": "aten::miopen_batch_norm", "cuda": "aten::_cudnn_rnn"}[build]
    assert hasattr(torch.ops.aten, kernel.removeprefix("aten::"))
    monkeypatch.setattr(Module, "forward", forward)
    assert loaded(on)[0].audit(()).fallback is None
    assert "is off, yet" in loaded(off)[0].audit(()).fallback


@pytest.mark.parametrize(
    ("build", "present", "item", "message"),
    [
        ("rocm", True, "cuda", "is a ROCm build.*Use `rocm`"),
        ("cuda", True, "rocm", "is a CUDA build.*install a ROCm build"),
        ("cpu", False, "cuda", "without CUDA"),
        ("rocm", False, "rocm-miopen", "no AMD GPU.*/dev/kfd"),
        ("cuda", False, "cuda", "no NVIDIA GPU.*nvidia-smi"),
        ("cuda", True, "cuda[gpu=2]", "sees no GPU 2"),
    ],
)
def test_the_wrong_build_or_a_missing_card_is_refused(card, build, present, item, message):
    card(build, present)
    with pytest.raises(Unavailable, match=message):
        engine_for(item).check()


def test_the_audit_sees_cudnns_attention(card, monkeypatch):
    def forward(self):
        with torch.profiler.record_function("aten::_scaled_dot_product_cudnn_attention"):
            return torch.ones(1)

    card("cuda")
    monkeypatch.setattr(Module, "forward", forward)
    assert "is off, yet" in loaded("cuda-no-cudnn")[0].audit(()).fallback


def test_a_native_norm_gives_the_same_without_a_batch_norm():
    class Normed(torch.nn.Sequential):
        def forward(self):
            return super().forward(torch.arange(40.0).view(1, 4, 10).sin())

    def calls_and_output(item):
        norm = torch.nn.InstanceNorm1d(4, affine=True)
        norm.weight.data, norm.bias.data = torch.arange(4.0), torch.ones(4)
        engine = engine_for(item)
        engine.load(SimpleNamespace(module=Normed(norm), sample_rate=1))
        return engine._operator_calls(()), engine.synthesize(()).values

    (stock_calls, stock), (calls, native) = map(calls_and_output, ("cpu", "cpu[norm=native]"))
    assert native == pytest.approx(stock, abs=1e-5)
    assert (stock_calls["batch_norm"], calls["batch_norm"]) == (1, 0)
    with pytest.raises(Unavailable, match="no instance norm"):
        loaded("cpu[norm=native]")


def test_a_native_norm_that_reaches_miopen_is_a_fallback(card, monkeypatch):
    def forward(self):
        with torch.profiler.record_function("aten::miopen_batch_norm"):
            return torch.ones(1)

    card("rocm")
    monkeypatch.setattr(Module, "forward", forward)
    engine, module = engine_for("rocm-miopen[norm=native]"), Module()
    module.norm = torch.nn.InstanceNorm1d(2)
    engine.configure()
    engine.load(SimpleNamespace(module=module, sample_rate=1))
    assert "is to be native, yet miopen_batch_norm ran" in engine.audit(()).fallback


@pytest.mark.parametrize(
    ("build", "present", "item", "kind"),
    [
        ("rocm", True, "cudagraph", "rocm"),
        ("cuda", True, "cudagraph", "cuda"),
        ("rocm", True, "compile", "rocm"),
        ("cuda", False, "compile", "cpu"),
        ("cuda", True, "compile[device=cpu]", "cpu"),
    ],
)
def test_compiled_backends_find_their_device(card, monkeypatch, build, present, item, kind):
    monkeypatch.setattr("bench_torch.compiler.Compiler.check", lambda self, kind: None)
    card(build, present)
    assert engine_for(item).check().kind == kind


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("cpu[buckets=128]", "does not apply to the stock model"),
        ("cpu[shapes=exact,buckets=128]", "needs `shapes=bucketed`"),
        ("cpu[shapes=bucketed,buckets=128/many]", "like 128/256/512"),
        ("cpu[shapes=bucketed,buckets=0]", "from 8 to"),
        ("cpu-no-onednn[shapes=exact,kernels=packed]", "needs fp32, oneDNN"),
        ("compile[device=cpu,scope=stages,kernels=spectral]", "run eagerly"),
        ("compile[device=cpu,mode=reduce-overhead]", "does nothing on a CPU"),
        ("compile[device=cpu,tf32=true]", "does nothing on this device"),
        ("compile[scope=model,shapes=bucketed]", "neither padded nor rewritten"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(item, message):
    with pytest.raises(InputError, match=message):
        engine_for(item).check()


def test_mps_synchronises(monkeypatch):
    calls = []
    monkeypatch.setattr(torch.mps, "synchronize", lambda: calls.append("mps"))
    engine_for("mps").synchronize()
    assert calls == ["mps"]


def test_an_apple_gpu_has_its_own_name(monkeypatch):
    mps = torch.backends.mps
    monkeypatch.setattr(mps, "is_available", lambda: True)
    monkeypatch.setattr(mps, "get_name", lambda: "Apple M4 Max", raising=False)
    monkeypatch.setattr(mps, "get_core_count", lambda: 40, raising=False)
    monkeypatch.setattr(self_check, "check_arithmetic", lambda device: None)
    device = engine_for("mps").check()
    assert (device.name, device.architecture) == ("Apple M4 Max", "40 cores")

    monkeypatch.delattr(mps, "get_name")
    monkeypatch.setattr("subprocess.check_output", lambda command, text: "Apple M1\n")
    assert engine_for("mps").check().name == "Apple M1"


def test_annotations_on_the_gpus_timeline_are_not_kernels(monkeypatch):
    on_host = profiling.profile.events
    on_gpu = [
        FunctionEvent(0, name, 0, 1, 2, device_type=DeviceType.CUDA, is_user_annotation=is_mirror)
        for name, is_mirror in [("gemm", False), ("CachingAutotuner (dynamo_timed)", True)]
    ]
    monkeypatch.setattr(profiling.profile, "events", lambda self: [*on_host(self), *on_gpu])
    spans = profiling.spans_of(torch.ones, [1], has_gpu=False)
    assert [span.name for span in spans if span.kind == "kernel"] == ["gemm"]


PRETEND_ROCM = """
    import json, os, sys, types
    if "-u" in sys.orig_argv:
        import torch
        torch.version.hip = "7.2"
        torch.backends.cudnn.is_available = torch.cuda.is_available = lambda: True
        torch.backends.cudnn.version = torch.cuda.device_count = lambda: 1
        torch.cuda.tunable.is_enabled = lambda: False
        torch.cuda.get_device_properties = lambda i: types.SimpleNamespace(name="", gcnArchName="")
        for name in "set_device synchronize reset_peak_memory_stats".split():
            setattr(torch.cuda, name, lambda index: None)
        torch.cuda.max_memory_allocated = torch.cuda.max_memory_reserved = lambda index: 1

        def stay_on_the_cpu(module, device):
            with open(os.environ["SEEN"], "a") as log:
                print(json.dumps(dict(os.environ)), file=log)
            return module

        torch.nn.Module.to = stay_on_the_cpu
        torch.Tensor.to = lambda tensor, device: tensor
"""


def test_rocm_workers_get_their_own_variables_and_caches(bench):
    bench.add_module("sitecustomize", PRETEND_ROCM)
    bench.add_example_plugin()
    users = str(bench.folder / "users")
    bench.environment |= {
        "SEEN": str(bench.folder / "seen"),
        "MIOPEN_FIND_MODE": "3",
        "MIOPEN_USER_DB_PATH": users,
    }
    report = bench.run(
        f"--model beeps --backends rocm,rocm-miopen,rocm-miopen-fast {SMALL}", status=1
    )

    seen = [json.loads(line) for line in (bench.folder / "seen").read_text().splitlines()]
    assert [variables.get("MIOPEN_FIND_MODE") for variables in seen] == [None, None, "2"]
    caches = ("MIOPEN_USER_DB_PATH", "MIOPEN_CUSTOM_CACHE_DIR", "AMD_COMGR_CACHE_DIR", "TMPDIR")
    assert len({variables[name] for variables in seen for name in caches} - {users}) == 12
    assert "ROCFFT_RTC_CACHE_PATH" not in seen[0]
    assert bench.lines("header")[0]["variants"][1]["overridden"] == {"MIOPEN_FIND_MODE": "3"}
    # The weights never left the CPU, and the evidence must say so.
    assert {backend["status"] for backend in report["backends"].values()} == {"fallback"}


@pytest.mark.parametrize("backend", ["rocm", "function"])
def test_amd_cards_that_torch_calls_alike_are_told_apart(card, monkeypatch, backend):
    card("rocm")
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda index: 1)

    def described(count):
        known = {"name": "AMD Radeon Graphics", "multi_processor_count": count}
        properties = SimpleNamespace(**vars(PROPERTIES) | known)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda index: properties)
        return TorchGpus().device() if backend == "function" else engine_for(backend).check()

    assert described(6).name != described(48).name
    stock = described(6).architecture
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "11.0.0")
    assert (stock, described(6).architecture) == ("gfx1100", "gfx1100 by override")


def test_a_torch_that_cannot_use_numpy_is_unavailable(monkeypatch):
    def refuse(tensor):
        raise RuntimeError("Numpy is not available")

    monkeypatch.setattr(torch.Tensor, "numpy", refuse)
    with pytest.raises(Unavailable, match="cannot use this NumPy"):
        engine_for("cpu").check()


def test_a_profiler_that_fails_costs_a_note_and_not_the_timings(monkeypatch):
    def fail(**_):
        raise RuntimeError("Kineto is unwell")

    monkeypatch.setattr(torch.autograd.profiler, "profile", fail)
    evidence = loaded("cpu")[0].audit(())
    assert evidence.fallback is None
    assert evidence.notes[0].endswith("not checked: Kineto is unwell")
