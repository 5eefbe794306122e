"""The native and the portable Snake block, against the plain one with real weights."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bench import Unavailable
from bench_kokoro.stages import native
from bench_kokoro.stages.padding import as_plane, mask_for
from bench_kokoro.stages.portable import PortableSnakeBlock
from engines import engine_for, error


@pytest.fixture(scope="module")
def blocks(kokoro):
    plain = [
        *kokoro.modules["synthesis"].upsampling.branches,
        kokoro.modules["upsampling"].branches[0],
    ]
    return [(block, native.NativeSnakeBlock(block), PortableSnakeBlock(block)) for block in plain]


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


def test_without_a_compiler_the_plain_kernels_run_unless_native_was_asked_for(kokoro, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    native.library.cache_clear()
    with pytest.raises(Unavailable, match="needs a C compiler"):
        engine_for("cpu[shapes=exact,kernels=native]").load(kokoro.form)
    (engine := engine_for("cpu[shapes=exact]")).load(kokoro.form)
    assert engine.evidence().settings["kernels"] == "spectral"
    assert "`no-such-compiler` cannot be started" in engine.evidence().notes[0]


@pytest.mark.parametrize(
    ("compiler", "says"),
    [
        ("cc -fno-such-flag", "`cc` ended with status 1: .*no-such-flag"),
        ("cc -E", "was built, but cannot be loaded: .+ TMPDIR"),  # It writes text, not a library.
    ],
)
def test_a_failed_build_and_a_failed_load_each_give_their_reason(monkeypatch, compiler, says):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(Unavailable, match=says):
        native.library.__wrapped__()
