"""The native and the portable layers, against the plain ones with real weights."""

import copy
import functools
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import Unavailable
from bench_kokoro.stages import library, native
from bench_kokoro.stages.padding import as_plane, mask_for
from bench_kokoro.stages.portable import PortableSnakeBlock
from bench_torch import rewriting
from engines import engine_for, error


@pytest.fixture(scope="module")
def blocks(kokoro):
    plain = [
        *kokoro.modules["synthesis"].upsampling.branches,
        kokoro.modules["upsampling"].branches[0],
    ]
    return [(block, native.native_form(block), PortableSnakeBlock(block)) for block in plain]


@settings(max_examples=25)
@given(
    which=st.integers(0, 3), length=st.integers(8, 90) | st.integers(300, 900), pad=st.booleans()
)
@torch.no_grad()
def test_they_compute_the_same(blocks, which, length, pad):
    plain, compiled, portable = blocks[which]
    torch.manual_seed(length)
    x = as_plane(torch.randn(1, length + 9 * pad, plain.each[0].conv1.in_channels))
    style, mask = (
        torch.randn(1, 128) / 5,
        mask_for(x.shape[3], torch.tensor(length) if pad else None),
    )
    before = x.clone()
    wanted = plain(x, style, mask)[..., :length]
    assert error(compiled(x, style, mask)[..., :length], wanted) < 1e-4
    assert error(portable(x[..., :length], style, None), wanted) < 1e-4
    assert torch.equal(x, before)


@torch.no_grad()
def test_the_exported_form_keeps_the_variance_of_nearly_constant_channels(blocks):
    plain, _, portable = blocks[0]
    torch.manual_seed(0)
    x = as_plane(100 + torch.randn(1, 900, plain.each[0].conv1.in_channels) / 50)
    style = torch.randn(1, 128) / 5
    assert error(portable(x, style, None) - x, plain(x, style, None) - x) < 1e-2


@pytest.mark.parametrize("has_openmp", [True, False])
@torch.no_grad()
def test_whole_levels_and_lstms_compute_the_same_on_any_threads(kokoro, monkeypatch, has_openmp):
    if not has_openmp:
        monkeypatch.setattr(library, "torchs_openmp", lambda: None)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    torch.manual_seed(0)
    level = (torch.randn(1, 200, 256), torch.randn(1, 1201, 22), torch.randn(1, 256) / 5)
    cases = {"synthesis": level, "prosody_lstm": (30 * torch.randn(1, 12, 640),)}
    for name, inputs in cases.items():
        fast = torch.nn.Sequential(copy.deepcopy(kokoro.modules[name]))
        rewriting.replace_layers(fast, native.native_form)
        rewriting.replace_layers(fast, rewriting.packed)
        for length, kept in ((None, None), (torch.tensor([8]), 8 if "lstm" in name else 4800)):
            got, wanted = (m(*inputs, length)[:, :kept] for m in (fast[0], kokoro.modules[name]))
            assert error(got, wanted) < 1e-3


def test_the_library_is_built_once_for_each_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path))
    (tiny := tmp_path / "tiny.c").write_text("int answer(void) { return ANSWER; }")
    monkeypatch.setattr(library, "SOURCE", tiny)
    built = []
    for answer in (1, 2, 1):
        monkeypatch.setenv("CC", f"cc -DANSWER={answer}")
        assert library.library.__wrapped__().answer() == answer
        built.append({file: file.stat().st_mtime_ns for file in tmp_path.glob("kokoro/*.so")})
    assert (len(built[0]), len(built[1]), built[2]) == (1, 2, built[1])


@pytest.mark.parametrize(
    ("compiler", "emulator"),
    [
        ("aarch64-linux-gnu-gcc -mcpu=cortex-a76", "qemu-aarch64"),
        ("clang --target=aarch64-linux-gnu -mcpu=cortex-a76", "qemu-aarch64"),
        ("clang -march=native", ""),
    ],
)
@torch.no_grad()
def test_other_compilers_and_arm_compute_the_same(
    kokoro, program, monkeypatch, tmp_path, compiler, emulator
):
    """The emulator has no Python, so each call's memory is sent to a small program and back."""
    name, *flags = compiler.split()
    build = [
        program(name),
        *flags,
        *library.FLAGS,
        "-Wall",
        "-Werror",
        "-static",
        "-o",
        tmp_path / "replay",
    ]
    subprocess.run([*build, library.SOURCE, Path(__file__).with_name("replay.c")], check=True)
    elsewhere = Elsewhere([*([program(emulator)] if emulator else []), tmp_path / "replay"])
    monkeypatch.setattr(native, "library", elsewhere)
    monkeypatch.setattr(native, "_addresses", elsewhere.addresses)
    torch.manual_seed(0)
    branches, lstm = kokoro.modules["synthesis"].upsampling.branches, kokoro.modules["prosody_lstm"]
    inputs = as_plane(torch.randn(1, 170, 128)), torch.randn(1, 128) / 5, None
    assert error(native.native_form(branches)(*inputs), branches(*inputs)) < 1e-4
    assert error(native.native_form(lstm)(x := torch.randn(1, 5, 640)), lstm(x)) < 1e-4
    assert elsewhere.calls == 19


class Elsewhere:
    """Stands in for the module `library`. See replay.c for what is sent."""

    convolve, recur, calls = 1, 2, 0

    def __init__(self, command):
        self._command, self._tensors = command, {}

    def library(self):
        return self

    @functools.cache  # noqa: B019
    def panel_width(self):
        return int(subprocess.run(self._command, input=b"", capture_output=True, check=True).stdout)

    def addresses(self, *tensors):
        self._tensors |= {t.data_ptr(): t for t in tensors if t is not None}
        return tuple(None if t is None else t.data_ptr() for t in tensors)

    def on_all_threads(self, kernel, call):
        parts = [call.layer.contents, call] if kernel == self.convolve else [call]
        sizes = [size for part in parts for size in part.sizes]
        tensors = [self._tensors.get(address) for part in parts for address in part.tensors]
        flat = [torch.empty(0) if t is None else t.view(-1) for t in tensors]
        head = np.array([kernel, len(sizes), len(flat), *sizes, *map(len, flat)], np.int64)
        sent = head.tobytes() + torch.cat(flat).numpy().tobytes()
        back = subprocess.run(self._command, input=sent, capture_output=True, check=True).stdout
        written = flat[-2:] if kernel == self.convolve else flat[-1:]
        values = torch.frombuffer(bytearray(back), dtype=torch.float32)
        for tensor, part in zip(written, values.split([*map(len, written)]), strict=True):
            tensor.copy_(part)
        call.taken, self.calls = 1 << 20, self.calls + 1


def test_without_a_compiler_the_plain_kernels_run_unless_native_was_asked_for(kokoro, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    library.library.cache_clear()
    with pytest.raises(Unavailable, match="needs a C compiler"):
        engine_for("cpu[shapes=exact,kernels=native]").load(kokoro.form)
    (engine := engine_for("cpu[shapes=exact]")).load(kokoro.form)
    assert engine.evidence().settings["kernels"] == "spectral"
    assert "`no-such-compiler` cannot be started" in engine.evidence().notes[0]


@pytest.mark.parametrize(
    ("compiler", "says"),
    [
        ("cc -fno-such-flag", "`cc` ended with status 1: .*no-such-flag"),
        (
            "cc -E -dM",
            "was built, but cannot be loaded: .+ TMPDIR",
        ),  # It writes text, not a library.
    ],
)
def test_a_failed_build_and_a_failed_load_each_give_their_reason(monkeypatch, compiler, says):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(Unavailable, match=says):
        library.library.__wrapped__()
